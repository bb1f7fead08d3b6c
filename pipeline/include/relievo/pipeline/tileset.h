#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

#include "relievo/core/progress.h"

// The results of an output directory as 3D Tiles 1.1, for the viewer.
//
// The tilesets are in the local frame: output coordinates minus the run's offset, times
// `MapFrame::meters_per_unit`. That is map space if the run is georeferenced, and otherwise the
// model frame, whose axes are not rotated. They have no `transform`.
//
// A tile has a `boundingVolume.box` that is axis-aligned and contains its descendants, a
// `geometricError` that is 0 for a leaf, and usually a `content.uri`. The root has the `refine`.
// A content is a GLB file with one node, of one or more unlit primitives. Its positions are in the
// local frame, and the node rotates z to y, which a client undoes as 3D Tiles specifies. `COLOR_0`
// is linear, as glTF specifies.
namespace relievo {

enum class TilesetContent {
  // Points with colors. The refinement is ADD, and a tile's error is its point spacing.
  kCloud,
  // The textured model, or else the mesh with vertex colors. The refinement is REPLACE.
  kModel,
};

// Returns the file that the tileset is converted from, or nullopt if there is none.
std::optional<std::filesystem::path> FindTilesetSource(
    const std::filesystem::path& output_directory, TilesetContent content);

// Writes the tiles, and last `tileset.json`, into the existing, empty directory `destination`,
// which also holds temporary files meanwhile. The result does not depend on `memory_budget_bytes`,
// which excludes the base process. Honors the current `CancellationScope`.
void WriteLocalTileset(const std::filesystem::path& output_directory, TilesetContent content,
                       const std::filesystem::path& destination, size_t memory_budget_bytes,
                       Progress& progress);

// Returns a GLB file like a tile of the cloud, with a sample of at most 150,000 points. It reads a
// bounded part of the cloud, so its duration does not depend on the cloud's size.
std::string CreateCloudPreviewGlb(const std::filesystem::path& output_directory);

}  // namespace relievo
