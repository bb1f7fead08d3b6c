#include "synth/src/blur.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "relievo/core/parallel.h"

namespace relievo {
namespace {

// Convolves with the normalized kernel `get_weight(offset)`, which is 0 beyond `diameter_px` / 2
// + 1.
Image<Radiance> ConvolveRadiances(const Image<Radiance>& radiances, double diameter_px,
                                  const auto& get_weight) {
  const int radius_px = static_cast<int>(diameter_px / 2) + 1;
  std::vector<std::pair<Eigen::Vector2i, float>> taps;
  float weight_sum = 0;
  for (int y = -radius_px; y <= radius_px; ++y) {
    for (int x = -radius_px; x <= radius_px; ++x) {
      const auto weight = static_cast<float>(get_weight(Eigen::Vector2d(x, y)));
      if (weight > 0) weight_sum += taps.emplace_back(Eigen::Vector2i(x, y), weight).second;
    }
  }
  Image<Radiance> blurred(radiances.width(), radiances.height());
  ParallelFor(blurred.height(), [&](int y) {
    for (int x = 0; x < blurred.width(); ++x) {
      for (const auto& [offset, weight] : taps)
        blurred(x, y).rgb +=
            weight / weight_sum * radiances.AtClamped(x + offset.x(), y + offset.y()).rgb;
    }
  });
  return blurred;
}

}  // namespace

Image<Radiance> BlurRadiances(Image<Radiance> radiances, double defocus_diameter_px,
                              const Eigen::Vector2d& motion_px) {
  // The fraction of a pixel at `distance_px` from the center that a shape of `size_px` covers.
  const auto get_coverage = [](double distance_px, double size_px) {
    return std::clamp((size_px + 1) / 2 - std::abs(distance_px), 0.0, 1.0);
  };
  if (defocus_diameter_px > 0) {
    radiances =
        ConvolveRadiances(radiances, defocus_diameter_px, [&](const Eigen::Vector2d& offset) {
          return get_coverage(offset.norm(), defocus_diameter_px);
        });
  }
  if (const double length_px = motion_px.norm(); length_px > 0) {
    radiances = ConvolveRadiances(radiances, length_px, [&](const Eigen::Vector2d& offset) {
      return get_coverage(offset.dot(motion_px) / length_px, length_px) *
             get_coverage(offset.dot(motion_px.unitOrthogonal()), 1);
    });
  }
  return radiances;
}

}  // namespace relievo
