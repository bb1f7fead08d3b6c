#pragma once

#include <optional>

#include "relievo/core/progress.h"
#include "relievo/io/file.h"

namespace relievo {

// Writes the model as `destination`/tileset.json and the cloud below `destination`/cloud. Without a
// model, the cloud takes its path.
void ExportTilesets(const Path& output_directory, const Path& destination,
                    std::optional<size_t> memory_limit_bytes, Progress& progress);

}  // namespace relievo
