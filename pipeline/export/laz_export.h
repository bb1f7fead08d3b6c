#pragma once

#include "relievo/io/file.h"
#include "relievo/pipeline/export.h"

namespace relievo {

// Converts cloud.las or, if there is none, cloud.ply to `Format::kLaz` or `Format::kCopc`.
// `ply_fallback_offset` is that of `PlyReader`.
void ExportCompressedCloud(const Path& output_directory, const Eigen::Vector3d& ply_fallback_offset,
                           Format format, const Path& destination,
                           std::optional<size_t> memory_limit_bytes, Progress& progress);

}  // namespace relievo
