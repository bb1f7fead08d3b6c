#include "pipeline/input/masks.h"

#include "relievo/core/error.h"
#include "relievo/core/resample.h"

namespace relievo {
namespace {

// Some cameras label their infrared channel as alpha, and some programs write an alpha of all 0.
bool IsBinaryAlphaMask(const Image<uint8_t>& alpha) {
  const auto opaque_count =
      std::ranges::count_if(alpha, [](uint8_t value) { return value >= 250; });
  const auto translucent_count =
      std::ranges::count_if(alpha, [](uint8_t value) { return value > 5 && value < 250; });
  return opaque_count > 2 * translucent_count;
}

}  // namespace

Path FindMaskFile(const Path& mask_directory, const Path& image_directory,
                  const std::string& image_name) {
  const std::string stem = Path(image_name).replace_extension().string();
  std::error_code not_found;
  for (const std::string& mask_stem : {image_name, stem + "_mask", stem + ".mask", stem}) {
    // In the image directory, a file with the same stem is another image.
    if (mask_stem == stem && equivalent(mask_directory, image_directory, not_found)) continue;
    for (const char* extension :
         {".png", ".PNG", ".jpg", ".JPG", ".jpeg", ".JPEG", ".tif", ".TIF", ".tiff", ".TIFF"}) {
      if (Path path = mask_directory / (mask_stem + extension); is_regular_file(path, not_found))
        return path;
    }
  }
  return {};
}

void AttachMasks(const Path& mask_directory, const Path& image_directory, FileDigestCache* digests,
                 std::span<InputImage> images) {
  for (InputImage& image : images) {
    image.mask_path = FindMaskFile(mask_directory, image_directory, image.name);
    if (image.mask_path.empty()) continue;
    if (const ImageSize size = ReadImageSize(image.mask_path); size != image.size) {
      throw Error("the mask {} is {}x{} pixels, but its image is {}x{}", image.mask_path.string(),
                  size.width, size.height, image.size.width, image.size.height);
    }
    if (digests != nullptr) image.content_key.Add(digests->GetDigest(image.mask_path));
  }
  if (std::ranges::all_of(images,
                          [](const InputImage& image) { return image.mask_path.empty(); })) {
    throw Error("{0} contains no mask for any image; the mask of {1} would be {1}.png",
                mask_directory.string(), images[0].name);
  }
}

ColorImage DecodeMask(const InputImage& image, ImageSize size) {
  constexpr Color kWhite{255, 255, 255, 0};
  ColorImage mask = image.mask_pixels ? *image.mask_pixels
                                      : ColorImage(image.size.width, image.size.height, kWhite);
  if (!image.mask_path.empty()) {
    std::vector<GrayImage> channels = ReadMultibandImage(image.mask_path).bands;
    GrayImage& max_channel = channels[0];
    for (size_t i = 1; channels.size() >= 3 && i < 3; ++i)
      std::ranges::transform(max_channel, channels[i], max_channel.begin(), std::ranges::max);
    // The threshold is relative because some tools write 1 for valid pixels, and positive because
    // JPEG compression adds ringing.
    const float threshold = std::ranges::max(max_channel) / 8;
    mask = TransformImage(max_channel,
                          [&](float value) { return value > threshold ? kWhite : Color{}; });
  }
  if (const Image<uint8_t> alpha =
          image.has_alpha ? ReadAlphaChannel(image.path) : Image<uint8_t>();
      IsBinaryAlphaMask(alpha)) {
    std::ranges::transform(alpha, mask, mask.begin(), [](uint8_t opacity, Color color) {
      return opacity < 128 ? Color{} : color;
    });
  }
  if (image.is_mirrored) FlipHorizontally(mask);
  return size == image.size ? mask : ResizeByArea(mask, size.width, size.height);
}

Image<uint8_t> BinarizeMask(const ColorImage& mask) {
  return TransformImage(mask, [](Color color) -> uint8_t { return color.g >= 250 ? 1 : 0; });
}

}  // namespace relievo
