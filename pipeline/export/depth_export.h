#pragma once

#include "pipeline/runtime/output_directory.h"
#include "pipeline/stages/cached_views.h"

namespace relievo {

// The peak memory for exporting one view.
inline constexpr size_t kDepthExportBytesPerPixel = 48;
inline constexpr int kDepthExportJpegQuality = 95;

// Returns unit normals in the camera frame, or zero where there is no depth.
Image<std::array<float, 3>> UnpackNormals(const DepthMap& depth_map);

// Returns the depth, normal, confidence and color images of `views`, and their pinhole cameras,
// with names that start with `prefix`. The artifacts refer to `views`.
ArtifactBatch CreateDepthArtifacts(const CachedViews& views, const std::string& prefix);

}  // namespace relievo
