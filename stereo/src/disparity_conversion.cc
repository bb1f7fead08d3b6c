#include "relievo/stereo/disparity_conversion.h"

#include <algorithm>
#include <cmath>

#include "relievo/core/error.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

// Returns the derivative of `disparity` along (`dx`, `dy`): the mean of the forward and backward
// differences that do not cross a discontinuity.
double ComputeDisparityDerivative(const Image<float>& disparity, int x, int y, int dx, int dy) {
  constexpr int kStepPx = 2;
  double slope_sum = 0, slope_count = 1e-9;
  for (const int step : {-kStepPx, kStepPx}) {
    if (!disparity.Contains(x + step * dx, y + step * dy)) continue;
    const double slope =
        (disparity(x + step * dx, y + step * dy) - disparity(x, y)) / static_cast<double>(step);
    if (!(std::abs(slope) < 1)) continue;
    slope_sum += slope;
    ++slope_count;
  }
  return slope_sum / slope_count;
}

}  // namespace

ColorImage ColorizeDisparities(const Image<float>& disparity) {
  const std::vector<float> finite_values = SelectFiniteValues(disparity);
  const float min_value = finite_values.empty() ? 0 : ComputeQuantile(finite_values, 0.001);
  const float max_value = finite_values.empty() ? 0 : ComputeQuantile(finite_values, 0.999);
  return TransformImage(disparity, [&](float value) {
    if (!std::isfinite(value)) return Color{};
    const float colormap_position =
        0.25F +
        3.5F * std::clamp((value - min_value) / std::max(max_value - min_value, 1.0F), 0.0F, 1.0F);
    const auto compute_channel = [&](float peak_position) {
      return static_cast<uint8_t>(
          255 * std::clamp(1.5F - std::abs(colormap_position - peak_position), 0.0F, 1.0F));
    };
    return Color{compute_channel(3), compute_channel(2), compute_channel(1)};
  });
}

std::vector<CloudPoint> TriangulateDisparities(const Disparities& disparities,
                                               const ColorImage& colors,
                                               const StereoCalibration& calibration) {
  const Image<float>& disparity = disparities.disparity;
  if (colors.width() != disparity.width() || colors.height() != disparity.height()) {
    throw Error("the color image ({}x{}) and the disparity map ({}x{}) differ in size",
                colors.width(), colors.height(), disparity.width(), disparity.height());
  }
  std::vector<CloudPoint> points;
  for (int y = 0; y < disparity.height(); ++y) {
    for (int x = 0; x < disparity.width(); ++x) {
      const double corrected_disparity = disparity(x, y) + calibration.disparity_offset_px;
      if (!std::isfinite(corrected_disparity) || corrected_disparity <= 0) continue;
      const std::array ray = calibration.GetRay(x, y);
      const double gradient_x =
          calibration.focal_length_px * ComputeDisparityDerivative(disparity, x, y, 1, 0);
      const double gradient_y =
          calibration.focal_length_px * ComputeDisparityDerivative(disparity, x, y, 0, 1);
      const std::array inward_normal = {
          gradient_x, gradient_y, corrected_disparity - gradient_x * ray[0] - gradient_y * ray[1]};
      const double norm = std::hypot(inward_normal[0], inward_normal[1], inward_normal[2]);
      CloudPoint& point = points.emplace_back();
      for (int i = 0; i < 3; ++i) {
        point.position[i] = static_cast<float>(ray[i] * calibration.baseline *
                                               calibration.focal_length_px / corrected_disparity);
        point.normal[i] = static_cast<float>(-inward_normal[i] / norm);
      }
      point.color = {colors(x, y).r, colors(x, y).g, colors(x, y).b};
      point.confidence = disparities.confidence(x, y);
    }
  }
  return points;
}

}  // namespace relievo
