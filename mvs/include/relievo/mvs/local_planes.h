#pragma once

#include "relievo/core/depth_map.h"
#include "relievo/core/view.h"

namespace relievo {

// One plane per pixel. The inverse depth of a 3D plane is linear in the pixel coordinates, so a
// plane is its value at the pixel and its change per pixel in x and y.
template <typename Backend>
struct BasicLocalPlanes {
  Image<float, Backend> inverse_depth;
  Image<float, Backend> slope_x;
  Image<float, Backend> slope_y;
};
using LocalPlanes = BasicLocalPlanes<Cpu>;

// Fits each plane by weighted least squares to 5x5 samples at intervals of `spacing_px`. A sample
// at a distance of d pixels is an inlier if it is within `tolerance` * (1 + d / 2) of the plane
// through the center sample that is parallel to `slant_surface`, which needs a margin of 1 px.
template <typename Backend>
BasicLocalPlanes<Backend> FitLocalPlanes(const Image<float, Backend>& inverse_depth,
                                         const Image<float, Backend>& weight,
                                         const PaddedImage<float, Backend>& slant_surface,
                                         float tolerance, int spacing_px);

// Returns the normals of `planes` in the frame of `camera`, oriented toward it.
template <typename Backend>
Image<PackedNormal, Backend> ComputeNormals(const BasicLocalPlanes<Backend>& planes,
                                            const PinholeCamera& camera);

}  // namespace relievo
