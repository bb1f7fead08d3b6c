#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "relievo/core/resample.h"
#include "relievo/core/view_source.h"

namespace relievo {

// Three rectified cameras at x = 0, 1 and -1, with images defined by a function.
class SlantedPlaneScene final : public ViewSource {
 public:
  static constexpr int kWidth = 240;
  static constexpr int kHeight = 160;
  static constexpr float kFocalLengthPx = 200;

  using IntensityFunction = std::function<float(float x, float y, float camera_x)>;

  // Returns the disparity of a ground plane in row `y`, for a baseline of 1.
  static float ComputeDisparityPx(float y) { return 20 + 0.125F * y; }

  // Returns a smooth texture with values in [-3, 3].
  static float ComputeTexture(float x, float y) {
    return std::sin(0.9F * x + std::sin(0.7F * y)) + std::sin(0.5F * x - 0.8F * y) +
           std::sin(0.31F * x + 0.23F * y);
  }

  explicit SlantedPlaneScene(IntensityFunction compute_intensity)
      : compute_intensity_(std::move(compute_intensity)) {
    for (const double camera_x : {0, 1, -1}) {
      views_.push_back(
          {{kWidth, kHeight, kFocalLengthPx, kFocalLengthPx, kWidth / 2.0, kHeight / 2.0},
           {.translation = {-camera_x, 0, 0}}});
    }
  }

  std::span<const View> GetViews() const override { return views_; }
  DepthMap ReadDepthMap(int /*view_index*/) const override { return {}; }
  ColorImage ReadColorImage(int view_index) const override {
    return TransformImage(ToBytes(RenderGrayImage(view_index)),
                          [](uint8_t gray) { return Color{gray, gray, gray, 0}; });
  }

  GrayImage RenderGrayImage(int view_index) const {
    const auto camera_x = static_cast<float>(-views_[view_index].cam_from_world.translation.x());
    GrayImage image(kWidth, kHeight);
    for (int y = 0; y < kHeight; ++y) {
      for (int x = 0; x < kWidth; ++x) {
        image(x, y) = compute_intensity_(static_cast<float>(x), static_cast<float>(y), camera_x);
      }
    }
    return image;
  }

 private:
  IntensityFunction compute_intensity_;
  std::vector<View> views_;
};

}  // namespace relievo
