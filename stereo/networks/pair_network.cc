#include <cmath>

#include "relievo/core/resample.h"
#include "relievo/stereo/pair_networks.h"
#include "stereo/internal/pair_matcher.h"
#include "stereo/networks/disparity_clamp.h"

namespace relievo {
namespace {

constexpr int kMaxNetworkDisparity = 152;

// `range` spans at most `kMaxNetworkDisparity`.
LabelMap MatchNetworkTiles(const GrayImage& left, const GrayImage& right, LabelRange range,
                           const InferenceFunction& network, TileLimits tile_limits) {
  // Shifting the right image by this much moves `range` into the network's range.
  const int shift_px = std::clamp(0, range.last - kMaxNetworkDisparity, range.first);
  // A shift to the left would move columns that have matches out of the right image.
  const int padding_px = std::max(0, -shift_px);
  const auto to_disparity = [=](float output) {
    return ClampDisparity(output + static_cast<float>(shift_px), range);
  };
  LabelMap result{{left.width(), left.height()}, {left.width(), left.height()}};
  for (NetworkTile tile :
       SplitIntoNetworkTiles({left.width() + padding_px, left.height()}, tile_limits)) {
    tile.x = {tile.x.offset - padding_px, tile.x.size, std::max(0, tile.x.begin - padding_px),
              tile.x.end - padding_px};
    if (tile.x.end <= 0) continue;
    const GrayImage left_crop = CropNetworkTile(left, tile);
    const GrayImage right_crop = CropNetworkTile(right, tile, shift_px);
    const std::vector<Image<float>> outputs =
        network(std::array{ToTensorView(left_crop), ToTensorView(right_crop)});
    PasteNetworkTile(outputs[0], tile, to_disparity, result.label);
    PasteNetworkTile(outputs[1], tile, ProbabilityQuantizer(), result.confidence);
  }
  return result;
}

// Returns the zero-based coordinate, in an image that is `scale` times as large and has `length_px`
// pixels, of the center of pixel `index`.
float ScalePixelCoordinate(int index, float scale, int length_px) {
  return std::clamp((static_cast<float>(index) + 0.5F) * scale - 0.5F, 0.0F,
                    static_cast<float>(length_px - 1));
}

GrayImage DownscaleGrayImage(const GrayImage& image, float scale) {
  if (scale <= 0.5F) return DownscaleGrayImage(Downsample2x(image), 2 * scale);
  const auto scale_length = [=](int length_px) {
    return static_cast<int>(std::ceil(static_cast<float>(length_px) * scale));
  };
  return RemapImage(image, scale_length(image.width()), scale_length(image.height()),
                    [&](int y, std::span<float> source_x, std::span<float> source_y) {
                      for (int x = 0; x < std::ssize(source_x); ++x) {
                        source_x[x] = ScalePixelCoordinate(x, 1 / scale, image.width());
                        source_y[x] = ScalePixelCoordinate(y, 1 / scale, image.height());
                      }
                    });
}

// Inverts a downscaling by `scale`. Interpolates bilinearly, except across discontinuities.
LabelMap UpscaleDisparities(const LabelMap& coarse, float scale, LabelRange range, int width,
                            int height) {
  constexpr float kMinDiscontinuityPx = 2;
  LabelMap fine{{width, height}, {width, height}};
  Cpu::ForEachPixel(width, height, [&](int x, int y) {
    const float u = ScalePixelCoordinate(x, scale, coarse.label.width());
    const float v = ScalePixelCoordinate(y, scale, coarse.label.height());
    const auto column = static_cast<int>(u), row = static_cast<int>(v);
    const auto nearest_x = static_cast<int>(u + 0.5F), nearest_y = static_cast<int>(v + 0.5F);
    const float nearest = coarse.label(nearest_x, nearest_y);
    const auto sample = [&](int dx, int dy) {
      const float disparity = coarse.label.AtClamped(column + dx, row + dy);
      return std::abs(disparity - nearest) < kMinDiscontinuityPx ? disparity : nearest;
    };
    const float weight_x = u - static_cast<float>(column), weight_y = v - static_cast<float>(row);
    const float disparity = std::lerp(std::lerp(sample(0, 0), sample(1, 0), weight_x),
                                      std::lerp(sample(0, 1), sample(1, 1), weight_x), weight_y);
    fine.label(x, y) = ClampDisparity(disparity / scale, range);
    fine.confidence(x, y) = coarse.confidence(nearest_x, nearest_y);
  });
  return fine;
}

LabelMap MatchLeftViewByNetwork(const GrayImage& left, const GrayImage& right, LabelRange range,
                                const InferenceFunction& network, TileLimits tile_limits) {
  const int span_px = range.last - range.first;
  if (span_px <= kMaxNetworkDisparity)
    return MatchNetworkTiles(left, right, range, network, tile_limits);
  // One disparity is reserved for rounding the minimum down.
  const float scale = (kMaxNetworkDisparity - 1.0F) / static_cast<float>(span_px);
  const auto first = static_cast<int>(std::floor(static_cast<float>(range.first) * scale));
  return UpscaleDisparities(
      MatchNetworkTiles(DownscaleGrayImage(left, scale), DownscaleGrayImage(right, scale),
                        {first, first + kMaxNetworkDisparity}, network, tile_limits),
      scale, range, left.width(), left.height());
}

GrayImage MirrorGrayImage(GrayImage image) {
  FlipHorizontally(image);
  return image;
}

}  // namespace

ModelSignature GetPairNetworkSignature() {
  return {{"left", "right"}, {"disparity", "confidence"}};
}

Disparities MatchPairByNetwork(const GrayImage& left, const GrayImage& right,
                               const PairOptions& options, const InferenceFunction& network,
                               TileLimits tile_limits) {
  const auto match = [&](const GrayImage& left_image, const GrayImage& right_image) {
    const LabelRange range = PairMatcher<Cpu>(left_image, right_image, options).range();
    LabelMap result = MatchLeftViewByNetwork(left_image, right_image, range, network, tile_limits);
    if (options.should_check_left_right && !options.should_fill_occlusions) {
      // The mirrored right image is the left image of a pair with the same disparities.
      LabelMap right_view = MatchLeftViewByNetwork(
          MirrorGrayImage(right_image), MirrorGrayImage(left_image), range, network, tile_limits);
      FlipHorizontally(right_view.label);
      ApplyLeftRightCheck(right_view, result);
    }
    return Disparities{std::move(result.label), std::move(result.confidence)};
  };
  return PreprocessAndMatchPair(left, right, options, match);
}

}  // namespace relievo
