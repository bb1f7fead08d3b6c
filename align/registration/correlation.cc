#include "align/registration/correlation.h"

#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "align/registration/correlation.cc"
#include <hwy/foreach_target.h>

#include "relievo/core/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

void ComputeCorrelationScores(const DescriptorMap& fixed, const DescriptorMap& moving, int left,
                              int top, int block_size_px, Image<float>& scores) {
  // Unaligned loads are the bottleneck, so each load is reused for several rows of `scores`.
  constexpr int kRowsPerPass = 5;
  const int search_radius_px = scores.width() / 2, row_count = block_size_px + kRowsPerPass - 1;
  std::vector<float> packed_block(fixed.size() * row_count * block_size_px * kRowsPerPass);
  for (size_t channel = 0; channel < fixed.size(); ++channel) {
    for (int y = 0; y < block_size_px; ++y) {
      const float* source_row = fixed[channel].At(left, top + y);
      for (int k = 0; k < kRowsPerPass; ++k) {
        float* packed_row =
            &packed_block[(channel * row_count + y + k) * block_size_px * kRowsPerPass + k];
        for (int x = 0; x < block_size_px; ++x) packed_row[x * kRowsPerPass] = source_row[x];
      }
    }
  }
  for (int dy = 0; dy < scores.height(); dy += kRowsPerPass) {
    for (int dx = 0; dx < scores.width(); dx += kFloatLanes) {
      Floats sums[2 * kRowsPerPass];
      for (Floats& sum : sums) sum = Splat(0);
      const float* fixed_values = packed_block.data();
      for (const PaddedImage<float>& moving_channel : moving) {
        for (int y = top; y < top + row_count; ++y) {
          const float* moving_row =
              moving_channel.At(left + dx - search_radius_px, y + dy - search_radius_px);
          for (int x = 0; x < block_size_px; x += 2, fixed_values += 2 * kRowsPerPass) {
            const Floats moving_values[2] = {LoadFloats(moving_row + x),
                                             LoadFloats(moving_row + x + 1)};
#pragma GCC unroll 10
            for (int i = 0; i < 2 * kRowsPerPass; ++i)
              sums[i] =
                  hn::MulAdd(Splat(fixed_values[i]), moving_values[i / kRowsPerPass], sums[i]);
          }
        }
      }
#pragma GCC unroll 5
      for (int k = 0; k < kRowsPerPass; ++k) {
        if (dy + k < scores.height())
          StoreFloats(sums[k] + sums[kRowsPerPass + k], &scores(dx, dy + k), scores.width() - dx);
      }
    }
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(ComputeCorrelationScores);

Image<float> CorrelateBlock(const DescriptorMap& fixed, const DescriptorMap& moving, int left,
                            int top, int block_size_px, int search_radius_px) {
  Image<float> scores(2 * search_radius_px + 1, 2 * search_radius_px + 1);
  HWY_DYNAMIC_DISPATCH(ComputeCorrelationScores)(fixed, moving, left, top, block_size_px, scores);
  return scores;
}

}  // namespace relievo
#endif
