#pragma once

#include <vector>

#include "relievo/sfm/view_graph.h"

// Focal lengths that bring the fundamental matrices closest to essential matrices (Mendonca and
// Cipolla 1999), for perspective cameras. `focal_lengths_px` has the current value of each camera.
namespace relievo {

// Returns the focal length of a typical lens for `image`.
double GetDefaultFocalLength(const ViewGraphImage& image);

// Returns `focal_lengths_px` with one new value for each of `camera_groups` that has a nonplanar
// pair. A group lists the indices of cameras with the same image size.
std::vector<double> EstimateFocalLengths(const ViewGraph& view_graph,
                                         std::vector<double> focal_lengths_px,
                                         std::span<const std::vector<int>> camera_groups);

// Returns, per image, the logarithm of the ratio of its focal length to that of its camera.
std::vector<double> EstimateImageZooms(const ViewGraph& view_graph,
                                       std::span<const double> focal_lengths_px);

}  // namespace relievo
