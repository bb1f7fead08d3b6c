#include "tools/viewer/image_regions.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "pipeline/input/input_image.h"
#include "relievo/core/error.h"
#include "relievo/core/resample.h"
#include "relievo/io/jpeg_region.h"
#include "relievo/io/photo.h"

namespace relievo {

std::string ImageRegionReader::EncodeRegion(const std::string& image_name, ImageSize expected_size,
                                            int pyramid_level, const Eigen::AlignedBox2i& region) {
  constexpr int kJpegQuality = 95;
  const Path path = session_.ResolveImagePath(image_name);
  if (const ImageSize size = ReadImageSize(path); size != expected_size) {
    throw Error("{} is {}x{} pixels, but its camera is {}x{}", image_name, size.width, size.height,
                expected_size.width, expected_size.height);
  }
  CheckImageRegion(expected_size, pyramid_level, region);
  decoder_slots_.acquire();
  const std::unique_ptr<std::counting_semaphore<>, decltype([](auto* slots) { slots->release(); })>
      slot(&decoder_slots_);
  std::optional<ColorImage> pixels = ReadJpegRegion(path, pyramid_level, region);
  if (!pixels) pixels = CropDecodedImage(path, expected_size, pyramid_level, region);
  return EncodeJpeg(*pixels, kJpegQuality);
}

ColorImage ImageRegionReader::CropDecodedImage(const Path& path, ImageSize size, int pyramid_level,
                                               const Eigen::AlignedBox2i& region) {
  constexpr size_t kMaxCachedPixelCount = 32'000'000;
  const auto lock = session_.LockLargeAllocation();
  if (const auto cached = std::ranges::find(decoded_images_, path, &DecodedImage::path);
      cached != decoded_images_.end()) {
    decoded_images_.splice(decoded_images_.begin(), decoded_images_, cached);
  } else {
    size_t pixel_count = static_cast<size_t>(size.width) * size.height;
    decoded_images_.remove_if([&](const DecodedImage& image) {
      return (pixel_count += image.pixels.size()) > kMaxCachedPixelCount;
    });
    Progress silent_progress;
    std::vector<InputImage> inputs =
        ReadImageHeaders(path.parent_path(), {path.filename()}, nullptr, silent_progress);
    if (inputs.empty()) throw Error("cannot read {}", path.string());
    inputs[0].is_mirrored = false;
    decoded_images_.push_front({path, DecodeImage(inputs[0], size)});
  }
  const ColorImage& source = decoded_images_.front().pixels;
  const int factor = 1 << pyramid_level;
  ColorImage crop(factor * region.sizes().x(), factor * region.sizes().y());
  for (int y = 0; y < crop.height(); ++y) {
    for (int x = 0; x < crop.width(); ++x)
      crop(x, y) = source.AtClamped(factor * region.min().x() + x, factor * region.min().y() + y);
  }
  return factor == 1 ? crop : ResizeByArea(crop, region.sizes().x(), region.sizes().y());
}

}  // namespace relievo
