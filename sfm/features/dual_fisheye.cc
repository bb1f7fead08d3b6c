#include "relievo/sfm/dual_fisheye.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "relievo/core/statistics.h"

namespace relievo {

bool IsDualFisheye(const ColorImage& image) {
  // Relative to the radius of the circle that is inscribed in each half of the image.
  constexpr double kInnerRadius = 0.85, kOuterRadius = 1.25;
  // Flare and flat color profiles raise the level of the background.
  constexpr int kMaxBlackLevel = 64, kMinContrast = 32, kAngleCount = 120;
  constexpr double kMinAspectRatio = 1.75, kMaxAspectRatio = 2.1;
  const double width = image.width(), height = image.height();
  if (width < kMinAspectRatio * height || width > kMaxAspectRatio * height) return false;
  const double radius_px = std::min(width / 4, height / 2);
  // Returns a quantile of the brightness on both circles of `relative_radius`.
  const auto compute_level = [&](double relative_radius, double quantile) {
    std::vector<int> levels;
    for (int i = 0; i < kAngleCount; ++i) {
      const double angle_rad = 2 * M_PI * i / kAngleCount;
      const double x = width / 4 + relative_radius * radius_px * std::cos(angle_rad);
      const double y = height / 2 + relative_radius * radius_px * std::sin(angle_rad);
      if (x < 0 || x >= width / 2 || y < 0 || y >= height) continue;
      for (const double offset_px : {0.0, width / 2}) {
        const Color color = image(static_cast<int>(x + offset_px), static_cast<int>(y));
        levels.push_back(std::max({color.r, color.g, color.b}));
      }
    }
    return ComputeQuantile(levels, quantile);
  };
  const int black_level = compute_level(kOuterRadius, 0.95);
  return black_level <= kMaxBlackLevel &&
         compute_level(kInnerRadius, 0.25) >= black_level + std::max(black_level, kMinContrast);
}

}  // namespace relievo
