#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "relievo/core/band.h"
#include "relievo/core/image.h"
#include "relievo/core/image_size.h"
#include "relievo/io/file.h"
#include "relievo/io/sample_range.h"

// Image files: JPEG, PNG, TIFF, HEIC and camera RAW. Readers return the stored raster and ignore
// the EXIF orientation; only HEIC's container rotation and crop are applied. Colors are converted
// to sRGB.

namespace relievo {

// Larger images are rejected before pixel memory is allocated.
inline constexpr int64_t kMaxImagePixelCount = 400'000'000;
inline constexpr size_t kMaxImageCount = 100'000;

// Sorted paths, relative to the listed directory.
struct Listing {
  std::vector<std::string> photos, videos;
  // RAW and HEIC files that have a converted copy, and additional links to a listed file.
  std::vector<std::string> duplicates;
};

// Lists the images and videos in `directory` recursively. Skips hidden entries, and subdirectories
// for which `should_descend` returns false. Throws if there are more than `kMaxImageCount` images.
Listing ListPhotos(const Path& directory, const std::function<bool(const Path&)>& should_descend);
bool HasVideoExtension(const Path& path);

struct ImageHeader {
  ImageSize size;
  bool has_alpha = false;
  bool may_have_no_data = false;  // It has floating-point samples, or declares a no-data value.
  // Unset if the file defines its conversion to 8 bits, as by a color profile.
  std::optional<SampleFormat> sample_format;
};

// Inspects the start and end of the file without decoding it. Throws if they show truncation.
ImageHeader ReadImageHeader(const Path& path);
inline ImageSize ReadImageSize(const Path& path) { return ReadImageHeader(path).size; }

// No-data pixels are transparent. Throws unless the header has `has_alpha` or `may_have_no_data`.
Image<uint8_t> ReadAlphaChannel(const Path& path);

// Subsamples an image whose header has a `sample_format`. Returns nullopt if no sample is valid.
std::optional<SampleStatistics> ReadSampleStatistics(const Path& path);

// Decodes the image, downsampled to `size` if that is set. `sample_range` applies if the header has
// a `sample_format`; by default it is selected from this image alone.
ColorImage ReadColorImage(const Path& path, std::optional<ImageSize> size = {},
                          std::optional<SampleRange> sample_range = {});

// Returns luma in [0, 255], preserving the precision of 16-bit files. Like
// `ReadMultibandImage`, it throws for signed and floating-point samples.
GrayImage ReadGrey(const Path& path);

// The bands of an image, with unscaled sample values.
struct MultibandImage {
  std::vector<GrayImage> bands;
  int bit_depth = 8;              // 8 or 16 for integers, 32 for floats.
  std::vector<BandLabel> labels;  // Empty, or one per band.
  std::map<std::string, std::string> metadata;
};
// `raw_range` is the `sample_range` of a RAW file, and is ignored for other formats.
MultibandImage ReadMultibandImage(const Path& path, std::optional<SampleRange> raw_range = {});
// The no-data value is NaN for floats. For integers it is 0, and NaN is stored as 0.
void WriteTiff(const Path& path, const MultibandImage& image);

std::string EncodeJpeg(const ColorImage& image, int quality);
// Decodes at 1 / 2^min(`pyramid_level`, 3) of the full size, rounded up.
ColorImage DecodeJpeg(const std::string& bytes, int pyramid_level);
ImageSize DecodeJpegSize(const std::string& bytes);

void WriteJpeg(const Path& path, const ColorImage& image, int quality);
void WritePng(const Path& path, const ColorImage& image);
void WritePng(const Path& path, const Image<uint8_t>& image);

}  // namespace relievo
