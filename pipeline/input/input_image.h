#pragma once

#include <memory>
#include <set>
#include <vector>

#include "pipeline/runtime/file_digests.h"
#include "relievo/core/progress.h"
#include "relievo/io/exif.h"

namespace relievo {

// An image file and its header, or an image in memory.
struct InputImage {
  bool IsMasked() const { return has_alpha || !mask_path.empty() || mask_pixels; }
  bool IsReflectiveBand() const { return tags.band && !tags.band->label.IsThermal(); }

  std::string name;  // Relative to the image directory.
  Path path;
  ImageSize size;
  CacheKey content_key;  // A hash of the name, the content of both files, and `sample_range`.
  ImageTags tags;
  bool has_alpha = false;    // Transparent and no-data pixels are masked.
  bool is_mirrored = false;  // It is flipped on reading; see core/mirrored_cameras.h.
  Path mask_path;            // Empty if it has no mask file.
  std::optional<SampleFormat> sample_format;  // Set if it needs a `sample_range`.
  std::optional<SampleRange> sample_range;    // Shared by the images of its sensor.
  // Set for an image in memory, whose `path` is only its name. The mask is black or white.
  std::shared_ptr<const ColorImage> pixels, mask_pixels;
};

// Reads the headers of the files `names`, and reports and skips those that are unreadable. If
// `digests` is null, `content_key` stays empty and no pixel data is read.
std::vector<InputImage> ReadImageHeaders(const Path& image_directory,
                                         const std::vector<std::string>& names,
                                         FileDigestCache* digests, Progress& progress);

// Inverts `image.is_mirrored`, and discards the tags that this contradicts.
void ToggleMirroring(InputImage& image);

std::set<std::string> ListMirroredImageNames(std::span<const InputImage> images);

// Decodes the image, downscaled to `size`. A reflective band is tone-mapped to gray.
ColorImage DecodeImage(const InputImage& image, ImageSize size);

// Returns the peak memory of decoding `image` and then processing it at `size`.
size_t EstimateDecodingBytes(const InputImage& image, ImageSize size,
                             size_t processing_bytes_per_pixel = 0);

// Throws if `readable_count` is less than 2.
void CheckReadableImageCount(size_t readable_count, size_t total_count);

void ReportUnreadableImage(const std::string& image_name, const std::exception& error,
                           Progress& progress);

}  // namespace relievo
