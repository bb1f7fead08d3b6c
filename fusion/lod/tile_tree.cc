#include "relievo/fusion/tile_tree.h"

#include <algorithm>
#include <mutex>

#include "fusion/lod/welding.h"
#include "fusion/mesh/topology.h"
#include "relievo/core/parallel.h"

namespace relievo {
namespace {

struct TileFace {
  std::array<float, 3> centroid;
  float texel_count;
  uint32_t index;
};

double SumTexelCounts(std::span<const TileFace> faces) {
  double texel_count = 0;
  for (const TileFace& face : faces) texel_count += face.texel_count;
  return texel_count;
}

// Splits `faces` at the median of their longest axis, at most `max_depth` times, while they exceed
// the size of a leaf.
std::vector<std::span<TileFace>> BisectTileFaces(std::span<TileFace> faces, int max_depth) {
  constexpr size_t kMaxLeafFaceCount = 1 << 15, kMaxLeafTexelCount = 1 << 20;
  if (max_depth == 0 || faces.size() == 1 ||
      (faces.size() <= kMaxLeafFaceCount && SumTexelCounts(faces) <= kMaxLeafTexelCount))
    return {faces};
  Eigen::AlignedBox3f bounds;
  for (const TileFace& face : faces) bounds.extend(Eigen::Vector3f(face.centroid.data()));
  int axis = 0;
  bounds.sizes().maxCoeff(&axis);
  const size_t half_count = faces.size() / 2;
  std::ranges::nth_element(faces, faces.begin() + half_count, {},
                           [&](const TileFace& face) { return face.centroid[axis]; });
  std::vector<std::span<TileFace>> parts = BisectTileFaces(faces.first(half_count), max_depth - 1);
  parts.append_range(BisectTileFaces(faces.subspan(half_count), max_depth - 1));
  return parts;
}

}  // namespace

TileTree::TileTree(const Mesh& mesh, const std::function<float(uint32_t)>& get_texel_count) {
  PartitionFaces(mesh, get_texel_count);
  FindBorders(mesh);
}

void TileTree::PartitionFaces(const Mesh& mesh,
                              const std::function<float(uint32_t)>& get_texel_count) {
  std::vector<TileFace> faces(mesh.faces.size());
  ParallelForBatched(faces.size(), [&](uint32_t i) {
    const Eigen::Vector3f centroid = mesh.ComputeCentroid(mesh.faces[i]);
    faces[i] = {{centroid.x(), centroid.y(), centroid.z()}, get_texel_count(i), i};
  });
  tiles_ = {{0, faces.size(), 0}};
  for (size_t level_begin = 0; level_begin < tiles_.size();) {
    std::vector<std::vector<std::span<TileFace>>> parts_by_tile(tiles_.size() - level_begin);
    ParallelFor(static_cast<int>(parts_by_tile.size()), [&](int i) {
      Tile& tile = tiles_[level_begin + i];
      const auto tile_faces =
          std::span(faces).subspan(tile.begin_face, tile.end_face - tile.begin_face);
      tile.texel_count = SumTexelCounts(tile_faces);
      parts_by_tile[i] = BisectTileFaces(tile_faces, 2);
      if (parts_by_tile[i].size() > 1) return;
      parts_by_tile[i].clear();
      std::ranges::sort(tile_faces, {}, &TileFace::index);
    });
    for (const auto& parts : parts_by_tile) {
      for (const std::span<TileFace> part : parts) {
        const size_t begin_face = part.data() - faces.data();
        tiles_[level_begin].child_indices.push_back(static_cast<int>(tiles_.size()));
        tiles_.push_back({begin_face, begin_face + part.size(), tiles_[level_begin].depth + 1});
      }
      ++level_begin;
    }
  }
  face_order_.resize(faces.size());
  std::ranges::transform(faces, face_order_.begin(), &TileFace::index);
}

void TileTree::FindBorders(const Mesh& mesh) {
  std::mutex mutex;
  ParallelFor(static_cast<int>(tiles_.size()), [&](int tile_index) {
    const Tile& tile = tiles_[tile_index];
    if (!tile.child_indices.empty()) return;
    std::vector<uint32_t> original_indices;
    const Mesh leaf = WeldVertices(ExtractSubmesh(mesh, GetFaces(tile), original_indices));
    const std::vector<uint32_t> boundary_corners = CornerTable(leaf).FindBoundaryCorners();
    const std::scoped_lock lock(mutex);
    for (size_t vertex = 0; vertex < boundary_corners.size(); ++vertex) {
      if (boundary_corners[vertex] == CornerTable::kInvalidIndex) continue;
      auto& [begin_face, end_face] =
          face_range_by_position_.try_emplace(leaf.positions[vertex], SIZE_MAX, 0).first->second;
      begin_face = std::min(begin_face, tile.begin_face);
      end_face = std::max(end_face, tile.end_face);
    }
  });
}

bool TileTree::IsOnBorder(const Tile& tile, const std::array<float, 3>& position) const {
  const auto entry = face_range_by_position_.find(position);
  return entry != face_range_by_position_.end() &&
         (entry->second.first < tile.begin_face || entry->second.second > tile.end_face);
}

}  // namespace relievo
