#pragma once

#include <expected>
#include <span>
#include <string>

#include "sfm/mapping/reconstruction.h"

namespace relievo {

// Estimates the camera centers of the registered images and the positions of `tracks` from the
// viewing rays, with constant rotations. Also scales the rigs to the model. If the solver fails,
// returns its message and leaves the poses unchanged.
[[nodiscard]] std::expected<void, std::string> RunGlobalPositioning(std::span<Track> tracks,
                                                                    Reconstruction& reconstruction);

}  // namespace relievo
