#pragma once

#include <Eigen/Geometry>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/tiles/tile_frame.h"
#include "relievo/core/progress.h"
#include "relievo/core/surface.h"

namespace relievo {

struct TilesetJob {
  Path source;
  TileFrame frame;
  size_t memory_budget_bytes;
  Path scratch_directory;
  // Writes a file of the tileset. Must be thread-safe.
  std::function<void(const std::string& relative_path, std::string_view bytes)> write_file;
  Progress& progress;
};

struct TilesetNode {
  std::string content_path;    // Empty if the tile has no content.
  Eigen::AlignedBox3f bounds;  // Of the content alone.
  double geometric_error = 0;
  std::vector<TilesetNode> children;
};

// Writes the content of a tile, unless `model` is empty, and returns a node without children.
TilesetNode WriteTileContent(const TilesetJob& job, std::string_view name,
                             const TexturedModel& model);

// These write the contents of all tiles, and return the root. `WriteModelTiles` takes a GLB file or
// a PLY mesh, whose geometry must fit in `memory_limit_bytes`; see `CheckMemoryLimit`.
TilesetNode WriteCloudTiles(const TilesetJob& job);
TilesetNode WriteModelTiles(const TilesetJob& job, std::optional<size_t> memory_limit_bytes);

inline constexpr const char* kTilesetName = "tileset.json";

// `refinement` is ADD or REPLACE. The geometric errors are multiplied by `error_scale`.
void WriteTilesetJson(const TilesetJob& job, const TilesetNode& root, std::string_view refinement,
                      double error_scale);

}  // namespace relievo
