#pragma once

#include <array>
#include <span>
#include <string>

#include "relievo/io/file.h"

namespace relievo {

// Renders the model at `glb_path` from the undistorted camera of each of `image_names`, and writes
// `output_directory`/STEM.png. A `width_px` of 0 selects the camera's width.
void RenderModelFile(const Path& glb_path, const Path& model_directory,
                     std::span<const std::string> image_names, int width_px,
                     std::array<int, 3> background_rgb, const Path& output_directory);

}  // namespace relievo
