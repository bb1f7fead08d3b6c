#include <cmath>

#include "relievo/stereo/pair_networks.h"
#include "stereo/internal/pair_matcher.h"
#include "stereo/networks/disparity_clamp.h"

namespace relievo {
namespace {

Disparities RefineNetworkTiles(const GrayImage& left, const LabelMap& filled, LabelRange range,
                               const InferenceFunction& refiner, TileLimits tile_limits) {
  const auto to_probability = [](uint8_t value) {
    return static_cast<float>(value) * (1.0F / 255);
  };
  const auto to_disparity = [range](float output) { return ClampDisparity(output, range); };
  Disparities result{{left.width(), left.height()}, {left.width(), left.height()}};
  for (const NetworkTile& tile :
       SplitIntoNetworkTiles({left.width(), left.height()}, tile_limits)) {
    const GrayImage image = CropNetworkTile(left, tile);
    const Image<float> disparity = CropNetworkTile(filled.label, tile);
    const Image<float> confidence = CropNetworkTile(filled.confidence, tile, 0, to_probability);
    const std::vector<Image<float>> outputs =
        refiner(std::array{ToTensorView(image), ToTensorView(disparity), ToTensorView(confidence)});
    PasteNetworkTile(outputs[0], tile, to_disparity, result.disparity);
    PasteNetworkTile(outputs[1], tile, ProbabilityQuantizer(), result.confidence);
  }
  return result;
}

}  // namespace

ModelSignature GetRefinerSignature() {
  return {{"image", "disparity", "confidence"}, {"refined_disparity", "refined_confidence"}};
}

Disparities RefineDisparities(const GrayImage& left, const GrayImage& right,
                              const PairOptions& options, Disparities disparities,
                              const InferenceFunction& refiner, TileLimits tile_limits) {
  const auto refine = [&](const GrayImage& left_image, const GrayImage& /*right_image*/) {
    LabelRange range = GetRequestedRange(left.width(), options);
    if (!options.max_disparity) range.last = left.width();
    LabelMap filled{std::move(disparities.disparity), std::move(disparities.confidence)};
    if (options.should_fill_occlusions)
      return RefineNetworkTiles(left_image, filled, range, refiner, tile_limits);
    const Image<bool> is_invalid =
        TransformImage(filled.label, [](float disparity) { return disparity == INFINITY; });
    FillOcclusions(ClampDisparity(0, range), filled);
    Disparities result = RefineNetworkTiles(left_image, filled, range, refiner, tile_limits);
    for (size_t i = 0; i < is_invalid.size(); ++i) {
      if (!is_invalid[i]) continue;
      result.disparity[i] = INFINITY;
      result.confidence[i] = 0;
    }
    return result;
  };
  return PreprocessAndMatchPair(left, right, options, refine);
}

}  // namespace relievo
