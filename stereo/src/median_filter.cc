#include "relievo/stereo/median_filter.h"

#include "relievo/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/src/median_filter.cc"
#include <hwy/foreach_target.h>

#include "stereo/internal/median_filter-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

void QuantizeLabelRow(const float* labels, int width, int16_t* output) {
  for (int x = 0; x < width; x += kFloatLanes) {
    StoreFixedPointLabels(LoadFloats(labels + x), output + x, width - x);
  }
}

void FilterLabelRow(ImageSpan<const uint8_t> guide, ImageSpan<const int16_t> labels,
                    ImageSpan<const uint8_t> confidence, int y, LabelMapView label_map) {
  for (int x = 0; x < guide.width; x += kTileSize) {
    FilterSpan<kTileSize>(guide, labels, confidence, kFilterSimilarityWeights.data(), x, y,
                          label_map);
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(QuantizeLabelRow);
HWY_EXPORT(FilterLabelRow);

void ApplyWeightedMedianFilter(const PaddedImage<uint8_t>& guide, LabelMap& label_map) {
  Image<int16_t> quantized_labels(guide.width(), guide.height());
  for (int y = 0; y < guide.height(); ++y) {
    HWY_DYNAMIC_DISPATCH(QuantizeLabelRow)(label_map.label.Row(y), guide.width(),
                                           quantized_labels.Row(y));
  }
  const PaddedImage<int16_t> labels(quantized_labels, kFilterRadius);
  const PaddedImage<uint8_t> confidence(label_map.confidence, kFilterRadius);
  ParallelFor(guide.height(), [&](int y) {
    HWY_DYNAMIC_DISPATCH(FilterLabelRow)(guide.pixels(), labels.pixels(), confidence.pixels(), y,
                                         LabelMapView(&label_map));
  });
}

}  // namespace relievo
#endif
