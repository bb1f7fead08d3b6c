#include "pipeline/input/input_image.h"

#include "relievo/align/radiance.h"
#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "relievo/core/resample.h"

namespace relievo {

std::vector<InputImage> ReadImageHeaders(const Path& image_directory,
                                         const std::vector<std::string>& names,
                                         FileDigestCache* digests, Progress& progress) {
  const auto image_count = static_cast<int>(names.size());
  std::vector<InputImage> images(image_count);
  progress.BeginStage("read", image_count);
  ParallelFor(image_count, [&](int i) {
    const Path path = image_directory / names[i];
    try {
      const ImageHeader header = ReadImageHeader(path);
      InputImage image{names[i],        path, header.size, {}, ReadTags(path, header.size),
                       header.has_alpha};
      if (!image.IsReflectiveBand()) {
        image.has_alpha |= header.may_have_no_data;
        image.sample_format = header.sample_format;
      } else if (header.sample_format && !header.sample_format->bit_depth) {
        throw Error("cannot read {}: a spectral band must have 8- or 16-bit unsigned samples",
                    path.string());
      }
      if (digests != nullptr) image.content_key.Add(names[i]).Add(digests->GetDigest(path));
      image.is_mirrored = image.tags.acquisition.is_mirrored && !image.tags.band;
      if (image.is_mirrored) image.tags.factory_intrinsics.reset();
      images[i] = std::move(image);
    } catch (const Error& error) {
      ReportUnreadableImage(names[i], error, progress);
    }
    progress.Advance(false);
  });
  progress.EndStage();
  std::erase_if(images, [](const InputImage& image) { return image.name.empty(); });
  return images;
}

void ToggleMirroring(InputImage& image) {
  image.is_mirrored = !image.is_mirrored;
  image.tags.factory_intrinsics.reset();
  // An EXIF orientation with a false flip says nothing about the rotation either.
  if (!image.is_mirrored) image.tags.acquisition.up_in_image = AcquisitionTags().up_in_image;
}

std::set<std::string> ListMirroredImageNames(std::span<const InputImage> images) {
  std::set<std::string> names;
  for (const InputImage& image : images) {
    if (image.is_mirrored) names.insert(image.name);
  }
  return names;
}

ColorImage DecodeImage(const InputImage& image, ImageSize size) {
  const auto resize = [&](const ColorImage& pixels) {
    return size == image.size ? pixels : ResizeByArea(pixels, size.width, size.height);
  };
  if (image.IsReflectiveBand()) {
    const GrayImage radiance = ComputeRadiance(ReadMultibandImage(image.path).bands[0],
                                               image.tags.band->radiometric_model);
    return resize(TransformImage(ToBytes(ToneMapRadiance(radiance)),
                                 [](uint8_t gray) { return Color{gray, gray, gray}; }));
  }
  ColorImage pixels =
      image.pixels ? resize(*image.pixels) : ReadColorImage(image.path, size, image.sample_range);
  if (image.is_mirrored) FlipHorizontally(pixels);
  return pixels;
}

size_t EstimateDecodingBytes(const InputImage& image, ImageSize size,
                             size_t processing_bytes_per_pixel) {
  // The decoder's buffers are freed before processing begins.
  constexpr size_t kDecoderBytesPerPixel = 20;
  return std::max(kDecoderBytesPerPixel * image.size.width * image.size.height,
                  processing_bytes_per_pixel * size.width * size.height);
}

void CheckReadableImageCount(size_t readable_count, size_t total_count) {
  if (readable_count >= 2) return;
  throw Error("only {} of the {} images could be read; at least two are required", readable_count,
              total_count);
}

void ReportUnreadableImage(const std::string& image_name, const std::exception& error,
                           Progress& progress) {
  progress.ReportSkippedImage(image_name, std::format("{}; skipping it", error.what()));
}

}  // namespace relievo
