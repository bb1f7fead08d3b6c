#include "relievo/stereo/descriptor_cost.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/src/descriptor_cost.cc"
#include <hwy/foreach_target.h>

#include "stereo/internal/descriptor_cost-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

void ComputeDescriptorCostsKernel(const DenseDescriptors& reference, const DenseDescriptors& source,
                                  int x, int y, int source_x, TileCosts costs) {
  constexpr int kRowsPerBatch = 2;
  constexpr int kVectorsPerRow = kTileSize / kWordLanes;
  const auto load_as_words = [](const int8_t* input) HWY_ATTR {
    return hn::PromoteTo(kWordTag, hn::LoadU(hn::Rebind<int8_t, WordTag>(), input));
  };
  const ptrdiff_t stride = reference[0].stride();
  for (int first_row = 0; first_row < kTileSize; first_row += kRowsPerBatch) {
    Words dot_products[kRowsPerBatch * kVectorsPerRow];
    for (Words& dot_product : dot_products) dot_product = SplatWord(0);
    for (size_t channel = 0; channel < reference.size(); ++channel) {
      const int8_t* reference_values = reference[channel].At(x, y + first_row);
      const int8_t* source_values = source[channel].At(source_x, y + first_row);
      for (int i = 0; i < kRowsPerBatch * kVectorsPerRow; ++i) {
        const ptrdiff_t offset = i / kVectorsPerRow * stride + i % kVectorsPerRow * kWordLanes;
        dot_products[i] +=
            load_as_words(reference_values + offset) * load_as_words(source_values + offset);
      }
    }
    for (int i = 0; i < kRowsPerBatch * kVectorsPerRow; ++i) {
      StoreWords(ComputeDescriptorCost(dot_products[i]),
                 costs.data + (first_row + i / kVectorsPerRow) * costs.row_stride +
                     i % kVectorsPerRow * kWordLanes);
    }
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(ComputeDescriptorCostsKernel);

void ComputeDescriptorCosts(const DenseDescriptors& reference, const DenseDescriptors& source,
                            int x, int y, int source_x, TileCosts costs) {
  HWY_DYNAMIC_DISPATCH(ComputeDescriptorCostsKernel)(reference, source, x, y, source_x, costs);
}

}  // namespace relievo
#endif
