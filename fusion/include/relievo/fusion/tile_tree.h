#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "relievo/core/surface.h"

namespace relievo {

// A hierarchical partition of the faces of a mesh into spatially compact tiles.
class TileTree {
 public:
  struct Tile {
    size_t begin_face, end_face;  // A range in the tree's face order.
    int depth;
    std::vector<int> child_indices;  // None, or two to four.
    double texel_count = 0;          // The area of its faces in the original textures.
  };

  // `get_texel_count` returns the area of a face in its texture, and must be thread-safe.
  TileTree(const Mesh& mesh, const std::function<float(uint32_t face)>& get_texel_count);

  // In breadth-first order, starting with the root.
  const std::vector<Tile>& tiles() const { return tiles_; }
  // Returns ascending indices if `tile` is a leaf.
  std::span<const uint32_t> GetFaces(const Tile& tile) const {
    return std::span(face_order_).subspan(tile.begin_face, tile.end_face - tile.begin_face);
  }
  // Returns whether a face outside `tile` has a vertex at `position`.
  bool IsOnBorder(const Tile& tile, const std::array<float, 3>& position) const;

 private:
  void PartitionFaces(const Mesh& mesh, const std::function<float(uint32_t)>& get_texel_count);
  void FindBorders(const Mesh& mesh);

  std::vector<Tile> tiles_;
  std::vector<uint32_t> face_order_;
  // For each vertex on the boundary of a leaf, the range that contains all its leaves.
  std::map<std::array<float, 3>, std::pair<size_t, size_t>> face_range_by_position_;
};

}  // namespace relievo
