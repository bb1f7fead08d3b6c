#include "align/registration/warp.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <span>

#include "relievo/align/align.h"

namespace relievo {

Eigen::Matrix3d MakeResizeTransform(double scale) {
  return Eigen::Matrix3d{{scale, 0, (scale - 1) / 2}, {0, scale, (scale - 1) / 2}, {0, 0, 1}};
}

GrayImage WarpPerspective(Pyramid<GrayImage>& moving, const Eigen::Matrix3d& moving_from_fixed,
                          int width, int height) {
  const auto transform_point = [&](double x, double y) -> Eigen::Vector2d {
    return (moving_from_fixed * Eigen::Vector3d(x, y, 1)).hnormalized();
  };
  const double sampling_step_px = (transform_point(width / 2.0 + 1, height / 2.0 + 1) -
                                   transform_point(width / 2.0, height / 2.0))
                                      .norm() /
                                  std::sqrt(2.0);
  int level = 0;
  while (sampling_step_px > 1.4 * (1 << level) &&
         std::min(moving.GetLevel(level).width(), moving.GetLevel(level).height()) > 8)
    ++level;
  const GrayImage& image = moving.GetLevel(level);
  const Eigen::Matrix3f level_from_fixed =
      (MakeResizeTransform(1.0 / (1 << level)) * moving_from_fixed).cast<float>();
  const Eigen::ArrayXf columns = Eigen::ArrayXf::LinSpaced(width, 0, static_cast<float>(width - 1));
  return RemapImage(image, width, height, [&](int y, std::span<float> xs, std::span<float> ys) {
    const auto compute_coordinate = [&](int axis) {
      return level_from_fixed(axis, 0) * columns +
             (level_from_fixed(axis, 1) * y + level_from_fixed(axis, 2));
    };
    auto source_x = Eigen::ArrayXf::Map(xs.data(), width),
         source_y = Eigen::ArrayXf::Map(ys.data(), width);
    // Points behind the camera map to infinity, which is outside the image.
    source_y = compute_coordinate(2).max(0).inverse();
    source_x = compute_coordinate(0) * source_y;
    source_y *= compute_coordinate(1);
  });
}

GrayImage WarpPerspective(const GrayImage& moving, const Eigen::Matrix3d& moving_from_fixed,
                          int width, int height) {
  Pyramid<GrayImage> pyramid(moving);
  return WarpPerspective(pyramid, moving_from_fixed, width, height);
}

}  // namespace relievo
