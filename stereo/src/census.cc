#include "relievo/stereo/census.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/src/census.cc"
#include <hwy/foreach_target.h>

#include "stereo/internal/census-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

void QuantizeIntensityRow(const float* intensities, int width, int16_t* output) {
  for (int x = 0; x < width; x += kFloatLanes) {
    StoreFixedPointIntensities(LoadFloats(intensities + x), output + x, width - x);
  }
}

void ComputeCensusRow(const PaddedImage<int16_t>& image, int y, CensusImage& census) {
  const ptrdiff_t stride = image.stride();
  const int16_t* row = image.At(0, y);
  uint8_t* output_rows[kCensusPlaneCount];
  for (int plane = 0; plane < kCensusPlaneCount; ++plane)
    output_rows[plane] = census.planes[plane].At(0, y);
  for (int x = 0, width = image.width(); x < width; x += kWordLanes) {
    ComputeCensusCodes(row + x, stride, [&](int plane, Words bits) HWY_ATTR {
      StoreWords(bits, output_rows[plane] + x);
    });
  }
}

void ComputeCensusCostsKernel(const CensusImage& reference, const CensusImage& source, int x, int y,
                              int source_x, TileCosts costs) {
  static_assert(2 * kCensusTaps.size() <= kMaxCost);
  const ptrdiff_t stride = reference.planes[0].stride();
  const uint8_t* reference_codes[kCensusPlaneCount];
  const uint8_t* source_codes[kCensusPlaneCount];
  for (int plane = 0; plane < kCensusPlaneCount; ++plane) {
    reference_codes[plane] = reference.planes[plane].At(x, y);
    source_codes[plane] = source.planes[plane].At(source_x, y);
  }
  for (int row = 0; row < kTileSize; ++row) {
    for (int column = 0; column < kTileSize; column += kByteLanes) {
      Bytes xor_bits[kCensusPlaneCount];
      for (int plane = 0; plane < kCensusPlaneCount; ++plane) {
        xor_bits[plane] = LoadBytes(reference_codes[plane] + row * stride + column) ^
                          LoadBytes(source_codes[plane] + row * stride + column);
      }
      // A carry-save adder reduces 4 population counts to 3.
      const Bytes partial_sum = xor_bits[0] ^ xor_bits[1];
      const Bytes carry_count =
          hn::PopulationCount((xor_bits[0] & xor_bits[1]) | (partial_sum & xor_bits[2]));
      const Bytes hamming_distance = hn::PopulationCount(partial_sum ^ xor_bits[2]) +
                                     hn::PopulationCount(xor_bits[3]) + carry_count + carry_count;
      StoreBytes(hamming_distance + hamming_distance, costs.data + row * costs.row_stride + column);
    }
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(QuantizeIntensityRow);
HWY_EXPORT(ComputeCensusRow);
HWY_EXPORT(ComputeCensusCostsKernel);

CensusImage::CensusImage(const GrayImage& image) {
  Image<int16_t> quantized_image(image.width(), image.height());
  for (int y = 0; y < image.height(); ++y) {
    HWY_DYNAMIC_DISPATCH(QuantizeIntensityRow)(image.Row(y), image.width(), quantized_image.Row(y));
  }
  const PaddedImage<int16_t> padded_image(quantized_image, 3);
  for (auto& plane : planes) {
    plane = PaddedImage<uint8_t>::CreateFilled(image.width(), image.height(), kTileSize, 0);
  }
  for (int y = 0; y < image.height(); ++y)
    HWY_DYNAMIC_DISPATCH(ComputeCensusRow)(padded_image, y, *this);
}

void ComputeCensusCosts(const CensusImage& reference, const CensusImage& source, int x, int y,
                        int source_x, TileCosts costs) {
  HWY_DYNAMIC_DISPATCH(ComputeCensusCostsKernel)(reference, source, x, y, source_x, costs);
}

}  // namespace relievo
#endif
