#include "python/bindings/module.h"
#include "relievo/align/align.h"
#include "relievo/core/luma.h"

// Stereo matching and alignment of two images.
namespace relievo {
namespace {

// Its last axis has 1 or 3 samples of uint8, uint16, or float32 in [0, 255].
using SampleArray = nb::ndarray<nb::numpy, nb::ro, nb::ndim<3>, nb::c_contig, nb::device::cpu>;
using HomographyMatrix = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;

// Converts as the readers of PNG and TIFF files do, so that the results equal the command line's.
GrayImage ToLumaImage(const SampleArray& array) {
  GrayImage image(static_cast<int>(array.shape(1)), static_cast<int>(array.shape(0)));
  const auto convert = [&]<typename Sample>(Sample /*type*/, float scale) {
    if (array.dtype() != nb::dtype<Sample>()) return;
    ConvertToLuma(static_cast<const Sample*>(array.data()), static_cast<int>(array.shape(2)), scale,
                  image);
  };
  convert(uint8_t(), 1);
  convert(uint16_t(), 255.F / 65535);
  convert(float(), 1);
  return image;
}

std::array<GrayImage, 2> ToLumaImages(const SampleArray& array1, const SampleArray& array2) {
  std::array<GrayImage, 2> images;
  ParallelFor(2, [&](int i) { images[i] = ToLumaImage(i == 0 ? array1 : array2); });
  return images;
}

auto MatchPairArrays(const Call& call, const SampleArray& left, const SampleArray& right) {
  constexpr size_t kMaxUncheckedBytes = 500'000'000;  // Reading the system's limit takes time.
  Disparities result = call.Run([&](const StageCall&) {
    const StereoOptions& options = call.stereo_options;
    const size_t byte_count = EstimatePairMemoryBytes(
        {static_cast<int>(left.shape(1)), static_cast<int>(left.shape(0))}, options);
    if (call.options.memory_bytes || byte_count > kMaxUncheckedBytes)
      CheckMemoryLimit(call.options.memory_bytes, byte_count, "matching this pair");
    const std::array<GrayImage, 2> images = ToLumaImages(left, right);
    return ComputeDisparities(GetSharedBackend(SelectPairDevice(call.options.device, options)),
                              images[0], images[1], options);
  });
  return std::pair(MoveToArray(std::move(result.disparity)),
                   MoveToArray(std::move(result.confidence)));
}

auto AlignArrays(const Call& call, const SampleArray& fixed, const SampleArray& moving,
                 uint32_t seed) {
  const AlignmentResult result = call.Run([&](const StageCall&) {
    const std::array<GrayImage, 2> images = ToLumaImages(fixed, moving);
    return AlignImages(images[0], images[1], {.seed = seed});
  });
  std::array<double, 9> homography;
  HomographyMatrix::Map(homography.data()) = result.moving_from_fixed;
  return std::tuple(homography, result.inlier_ratio, result.is_aligned);
}

ByteArray WarpArray(const Call& call, const PixelArray<float>& moving,
                    const std::array<double, 9>& homography, int width, int height) {
  return MoveToArray(call.Run([&](const StageCall&) {
    return WarpPerspective(ToImage<float>(moving), HomographyMatrix(homography.data()), width,
                           height);
  }));
}

}  // namespace

void DefinePairBindings(nb::module_& module) {
  module.def("match_pair", MatchPairArrays);
  module.def("align_images", AlignArrays);
  module.def("warp_perspective", WarpArray);
}

}  // namespace relievo
