#include "device/cuda/scalar_highway.h"
// scalar_highway.h must precede the `-inl.h` headers.
#include "device/cuda/engine.h"
#include "stereo/internal/median_filter-inl.h"

namespace relievo {

void ApplyWeightedMedianFilter(const PaddedImage<uint8_t, Gpu>& guide,
                               BasicLabelMap<Gpu>& label_map) {
  using namespace gpu;
  const LabelMapView view(&label_map);
  PaddedImage<int16_t, Gpu> labels(guide.width(), guide.height(), kFilterRadius);
  PaddedImage<uint8_t, Gpu> confidence(guide.width(), guide.height(), kFilterRadius);
  const ImageSpan<int16_t> padded_labels = labels.padded_pixels();
  const ImageSpan<uint8_t> padded_confidence = confidence.padded_pixels();
  Gpu::ForEachPixel(padded_labels.width, padded_labels.height, [=] __device__(int x, int y) {
    StoreFixedPointLabels(Splat(view.label.AtClamped(x - kFilterRadius, y - kFilterRadius)),
                          padded_labels.At(x, y), 1);
    padded_confidence(x, y) = view.confidence.AtClamped(x - kFilterRadius, y - kFilterRadius);
  });
  const auto* similarity_table =
      static_cast<const uint8_t*>(Stream::GetCurrent().GetOrUploadConstant(
          kFilterSimilarityWeights.data(), kFilterSimilarityWeights.size()));
  const ImageSpan<const uint8_t> guide_pixels = guide.pixels(),
                                 confidence_pixels = confidence.pixels();
  const ImageSpan<const int16_t> label_pixels = labels.pixels();
  Gpu::ForEachPixel(guide_pixels.width, guide_pixels.height, [=] __device__(int x, int y) {
    FilterSpan<1>(guide_pixels, label_pixels, confidence_pixels, similarity_table, x, y, view);
  });
}

}  // namespace relievo
