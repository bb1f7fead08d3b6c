#include "pipeline/in_memory/images.h"

#include <atomic>

#include "pipeline/input/input_set.h"
#include "pipeline/input/sample_ranges.h"

namespace relievo {
namespace {

// A GPU keeps images by their content key. A serial number avoids hashing the content.
CacheKey CreateUniqueContentKey() {
  static std::atomic<size_t> image_count = 0;
  return CacheKey().Add(static_cast<double>(image_count++));
}

}  // namespace

std::vector<InputImage> ReadImageDirectory(const Path& directory,
                                           const std::optional<Path>& mask_directory,
                                           Progress& progress) {
  std::vector<InputImage> images =
      ReadInputImages({directory, mask_directory}, std::nullopt, progress).images;
  FileDigestCache digests;
  AssignSampleRanges(images, {}, digests, progress);
  for (InputImage& image : images) image.content_key = CreateUniqueContentKey();
  return images;
}

InputImage CreateInMemoryImage(const std::string& name, ColorImage pixels, ColorImage mask,
                               std::optional<double> focal_length_px) {
  InputImage image{.name = name,
                   .path = name,
                   .size = {pixels.width(), pixels.height()},
                   .content_key = CreateUniqueContentKey(),
                   .tags = {.camera = {.focal_length_px = focal_length_px}}};
  image.pixels = std::make_shared<const ColorImage>(std::move(pixels));
  if (!mask.empty()) image.mask_pixels = std::make_shared<const ColorImage>(std::move(mask));
  return image;
}

}  // namespace relievo
