#pragma once

#include <functional>

#include "relievo/core/camera.h"
#include "relievo/core/image.h"
#include "relievo/core/view.h"

namespace relievo {

// Returns the largest pinhole camera without blank pixels that has the focal length of `camera`
// resized to `width` x `height`. It is limited to twice that size and to 60 degrees off axis.
PinholeCamera ComputeUndistortedCamera(const Camera& camera, int width, int height);

// Warps `image`, taken by `camera` and at any scale, to the camera of `ComputeUndistortedCamera`.
ColorImage UndistortImage(ColorImage image, const Camera& camera);
// Warps `image` to `undistorted_camera`, which has the same pose and focal length.
ColorImage UndistortImage(const ColorImage& image, const Camera& camera,
                          const PinholeCamera& undistorted_camera);

// Returns the position in the source image, where the center of the top-left pixel is (0.5, 0.5),
// of output pixel (`x`, `y`). It is also called for `x` equal to the output width.
using PixelMapper = std::function<Eigen::Vector2d(int x, int y)>;

// Warps `image` by a smooth mapping, which is evaluated only at every eighth pixel.
ColorImage WarpImageSmoothly(const ColorImage& image, int width, int height,
                             const PixelMapper& map_pixel);

// Returns the largest crop of `camera` that is centered on its principal point.
PinholeCamera CropToCenterPrincipalPoint(const PinholeCamera& camera);

Camera ToCamera(const PinholeCamera& camera);

}  // namespace relievo
