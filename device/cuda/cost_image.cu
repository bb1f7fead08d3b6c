#include "device/cuda/scalar_highway.h"
// scalar_highway.h must precede the `-inl.h` headers.
#include "device/cuda/rectified_costs.h"
#include "relievo/stereo/median_filter.h"
#include "relievo/stereo/window_cost.h"
#include "stereo/internal/census-inl.h"

namespace relievo::gpu {
namespace {

// Writes the padded guide image and the census codes in one pass over `image`.
struct CensusKernel {
  static constexpr int kRowCount = 16;
  static constexpr int kThreadCount = 256;
  static constexpr int kCensusRadius = 3;
  static constexpr int kStride = kWarpSize + 2 * kCensusRadius;

  ImageSpan<const float> image;
  ImageSpan<uint8_t> guide;  // Includes the padding.
  ImageSpan<uint32_t> census;

  __device__ void operator()() const {
    __shared__ int16_t intensities[(kRowCount + 2 * kCensusRadius) * kStride];
    const int block_x = GetBlockColumn() * kWarpSize - kFilterRadius;
    const int block_y = GetBlockRow() * kRowCount - kFilterRadius;
#pragma unroll
    for (int i = GetThreadIndex(); i < (kRowCount + 2 * kCensusRadius) * kStride;
         i += kThreadCount) {
      StoreFixedPointIntensities(Splat(image.AtClamped(block_x - kCensusRadius + i % kStride,
                                                       block_y - kCensusRadius + i / kStride)),
                                 &intensities[i], 1);
    }
    __syncthreads();
    for (int row = GetWarpIndex(); row < kRowCount; row += kThreadCount / kWarpSize) {
      const int x = block_x + GetLaneIndex(), y = block_y + row;
      if (guide.Contains(x + kFilterRadius, y + kFilterRadius)) {
        StoreFloats(Splat(image.AtClamped(x, y)), guide.At(x + kFilterRadius, y + kFilterRadius));
      }
      if (!census.Contains(x, y)) continue;
      uint32_t code = 0;
      ComputeCensusCodes(
          &intensities[(row + kCensusRadius) * kStride + GetLaneIndex() + kCensusRadius], kStride,
          [&](int /*plane*/, Words bits) { code = code * 256 + bits.raw; });
      census(x, y) = code;
    }
  }
};

// Converts planar descriptors, which the CPU computes, to interleaved layout and uploads them.
Image<int32_t, Gpu> UploadDescriptors(const DenseDescriptors& planes) {
  const int words_per_pixel = static_cast<int>(planes.size() + 3) / 4;
  Image<int32_t> interleaved(planes[0].width() * words_per_pixel, planes[0].height(), 0);
  ParallelFor(interleaved.height(), [&](int y) {
    auto* row = reinterpret_cast<int8_t*>(interleaved.Row(y));
    for (size_t channel = 0; channel < planes.size(); ++channel) {
      for (int x = 0; x < planes[channel].width(); ++x)
        row[4 * words_per_pixel * x + channel] = *planes[channel].At(x, y);
    }
  });
  return Gpu::FromHost(interleaved);
}

}  // namespace
}  // namespace relievo::gpu

namespace relievo {

GpuCostImage::GpuCostImage(const Image<float, Gpu>& image, CostKind kind,
                           const DescriptorFunction& describe) {
  using namespace gpu;
  if (kind == CostKind::kCensus) {
    guide = {image.width(), image.height(), kFilterRadius};
    census = {image.width(), image.height()};
    const ImageSpan<uint8_t> padded_guide = guide.padded_pixels();
    LaunchKernel(CensusKernel{image.pixels(), padded_guide, census.pixels()},
                 CountTiles(padded_guide.width),
                 (padded_guide.height + CensusKernel::kRowCount - 1) / CensusKernel::kRowCount);
    return;
  }
  guide = {ToBytes(image), kFilterRadius};
  if (kind == CostKind::kLearned) {
    descriptors = UploadDescriptors(describe(Gpu::ToHost(image)));
  } else {
    gray = {image, kWindowRadius};
  }
}

}  // namespace relievo
