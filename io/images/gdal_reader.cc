#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "io/images/codecs.h"
#include "io/images/color_profile.h"
#include "io/system/gdal_scope.h"
#include "relievo/core/error.h"
#include "relievo/core/luma.h"
#include "relievo/core/resample.h"

namespace relievo {
namespace {

// Reads a PNG or TIFF file.
class GdalImageReader {
 public:
  explicit GdalImageReader(const Path& path) : path_(path) {
    constexpr std::array<const char*, 3> kDrivers = {"PNG", "GTiff", nullptr};
    // An absolute path cannot be mistaken for a GDAL driver prefix.
    dataset_.reset(GDALDataset::Open(absolute(path).c_str(), GDAL_OF_RASTER, kDrivers.data()));
    if (!dataset_ || dataset_->GetRasterCount() == 0) {
      const std::string_view cause = CPLGetLastErrorMsg();
      throw Error("cannot read {}: it is not a valid JPEG, PNG, TIFF or HEIC image{}",
                  path.string(), cause.empty() ? "" : std::format(" ({})", cause));
    }
    size_ = ValidateImageSize(path, dataset_->GetRasterXSize(), dataset_->GetRasterYSize());
    constexpr int kMaxChannelCount = 16;
    if (dataset_->GetRasterCount() > kMaxChannelCount)
      throw Error("cannot read {}: it has {} channels; the limit is {}", path.string(),
                  dataset_->GetRasterCount(), kMaxChannelCount);
    data_type_ = dataset_->GetRasterBand(1)->GetRasterDataType();
    if (GDALDataTypeIsComplex(data_type_) != 0)
      throw Error("cannot read {}: its pixels are complex numbers", path.string());
    int has_no_data_value = 0;
    const double no_data_value = dataset_->GetRasterBand(1)->GetNoDataValue(&has_no_data_value);
    constexpr double kMaxFloat = std::numeric_limits<float>::max();
    if (has_no_data_value != 0 && data_type_ != GDT_Byte)
      no_data_value_ = static_cast<float>(std::clamp(no_data_value, -kMaxFloat, kMaxFloat));
  }

  bool HasUnsignedSamples() const { return data_type_ == GDT_Byte || data_type_ == GDT_UInt16; }

  void CheckUnsignedSamples() const {
    if (HasUnsignedSamples()) return;
    throw Error("cannot read {}: its pixels are {}, not 8- or 16-bit unsigned integers",
                path_.string(), GDALGetDataTypeName(data_type_));
  }

  std::optional<SampleFormat> GetSampleFormat() {
    const bool is_gray = dataset_->GetRasterCount() < 3;
    if (!HasUnsignedSamples()) return SampleFormat{.is_gray = is_gray};
    if (data_type_ == GDT_Byte || dataset_->GetRasterBand(1)->GetColorTable() != nullptr ||
        !ReadIccProfile().empty())
      return std::nullopt;
    return SampleFormat{.is_gray = is_gray, .bit_depth = GetDeclaredBitDepth()};
  }

  bool MayHaveNoData() const { return no_data_value_ || GDALDataTypeIsFloating(data_type_) != 0; }

  bool IsNoData(const float* rgb) const {
    // Writers use -9999 and the largest floats without declaring them.
    const auto is_valid = [](float value) { return value > -9999 && value < 1e30F; };
    return std::count(rgb, rgb + 3, no_data_value_) == 3 ||
           (GDALDataTypeIsFloating(data_type_) != 0 && !std::all_of(rgb, rgb + 3, is_valid));
  }

  ImageSize size() const { return size_; }

  // Returns null if the file has no alpha band.
  GDALRasterBand* FindAlphaBand() {
    GDALRasterBand* last_band = dataset_->GetRasterBand(dataset_->GetRasterCount());
    // GDAL synthesizes an opaque alpha band when it converts CMYK to RGB.
    const bool is_converted =
        dataset_->GetMetadataItem("SOURCE_COLOR_SPACE", "IMAGE_STRUCTURE") != nullptr;
    return last_band->GetColorInterpretation() == GCI_AlphaBand && !is_converted ? last_band
                                                                                 : nullptr;
  }

  // Returns the alpha of each palette entry, or an empty vector if all entries are opaque.
  std::vector<uint8_t> GetPaletteAlphas() {
    const GDALColorTable* palette = dataset_->GetRasterBand(1)->GetColorTable();
    std::vector<uint8_t> alphas;
    for (int i = 0; palette != nullptr && i < palette->GetColorEntryCount(); ++i)
      alphas.push_back(palette->GetColorEntry(i)->c4);
    if (std::ranges::count(alphas, 255) == std::ssize(alphas)) alphas.clear();
    return alphas;
  }

  Image<uint8_t> ReadAlpha() {
    if (const std::vector<uint8_t> alphas = GetPaletteAlphas(); !alphas.empty()) {
      return TransformImage(ReadBand(*dataset_->GetRasterBand(1)), [&](float palette_index) {
        return alphas[std::min(static_cast<size_t>(palette_index), alphas.size() - 1)];
      });
    }
    if (FindAlphaBand() == nullptr) return ReadValidityMask();
    const float scale = 255 / GetNominalRange(GetDeclaredBitDepth()).white;
    return ToBytes(
        TransformImage(ReadBand(*FindAlphaBand()), [&](float value) { return scale * value; }));
  }

  std::string ReadIccProfile() {
    const char* base64 = dataset_->GetMetadataItem("SOURCE_ICC_PROFILE", "COLOR_PROFILE");
    return base64 == nullptr ? "" : DecodeBase64(base64);
  }

  // Looks for a PNG's IEND chunk, or reads a TIFF's last pixel, which needs no other rows.
  void CheckNotTruncated() {
    constexpr size_t kTailBytes = 1 << 14;
    constexpr std::string_view kPngEndChunk = "IEND\xAE\x42\x60\x82";
    uint8_t last_pixel = 0;
    const bool is_truncated = dataset_->GetDriverName() == std::string_view("PNG")
                                  ? !ReadFileTail(path_, kTailBytes).contains(kPngEndChunk) &&
                                        !ReadFile(path_).contains(kPngEndChunk)
                                  : dataset_->GetRasterBand(1)->RasterIO(
                                        GF_Read, size_.width - 1, size_.height - 1, 1, 1,
                                        &last_pixel, 1, 1, GDT_Byte, 0, 0, nullptr) != CE_None;
    if (is_truncated) throw Error("{} is truncated", path_.string());
  }

  GrayImage ReadBand(GDALRasterBand& band) {
    GrayImage image(size_.width, size_.height);
    if (band.RasterIO(GF_Read, 0, 0, size_.width, size_.height, image.begin(), size_.width,
                      size_.height, GDT_Float32, 0, 0, nullptr) != CE_None)
      throw Error("cannot read {}: it is truncated or corrupt", path_.string());
    return image;
  }

  int GetDeclaredBitDepth() {
    GDALRasterBand& first_band = *dataset_->GetRasterBand(1);
    const char* nbits = first_band.GetMetadataItem("NBITS", "IMAGE_STRUCTURE");
    return nbits ? std::stoi(nbits) : GDALGetDataTypeSizeBits(first_band.GetRasterDataType());
  }

  std::optional<SampleStatistics> ReadStatistics() {
    const ImageSize grid_size{std::min(size_.width, kStatisticsGridSize),
                              std::min(size_.height, kStatisticsGridSize)};
    std::vector<float> rgb(size_t{3} * grid_size.width * grid_size.height);
    ReadRgbRows(0, size_.height, grid_size, rgb.data());
    std::vector<float> samples;
    for (size_t i = 0; i < rgb.size(); i += 3) {
      const float value = std::max({rgb[i], rgb[i + 1], rgb[i + 2]});
      // Blank borders are often 0 without a declared no-data value.
      if (value != 0 && !IsNoData(&rgb[i])) samples.push_back(value);
    }
    return ComputeSampleStatistics(std::move(samples));
  }

  // Returns the range of the values of `ForEachRgbRow`.
  SampleRange GetNominalRgbRange() {
    const bool has_palette = dataset_->GetRasterBand(1)->GetColorTable() != nullptr;
    return GetNominalRange(has_palette ? 8 : GetDeclaredBitDepth());
  }

  // Calls `callback(y, rgb)` with each row as interleaved, unscaled RGB.
  void ForEachRgbRow(const std::function<void(int, const float*)>& callback) {
    const GDALColorTable* palette = dataset_->GetRasterBand(1)->GetColorTable();
    constexpr int kStripHeight = 32;
    const size_t row_stride = size_t{3} * size_.width;
    std::vector<float> strip(row_stride * std::min(size_.height, kStripHeight));
    for (int y = 0; y < size_.height; ++y) {
      const int row_count = std::min(kStripHeight, size_.height - y);
      if (y % kStripHeight == 0) ReadRgbRows(y, row_count, {size_.width, row_count}, strip.data());
      float* rgb = &strip[y % kStripHeight * row_stride];
      for (size_t i = 0; palette && i < row_stride; i += 3) {
        GDALColorEntry entry{};
        palette->GetColorEntryAsRGB(static_cast<int>(rgb[i]), &entry);
        std::ranges::copy(std::array{entry.c1, entry.c2, entry.c3}, &rgb[i]);
      }
      callback(y, rgb);
    }
  }

  std::optional<MultibandImage> ReadBands() {
    CheckUnsignedSamples();
    if (dataset_->GetRasterBand(1)->GetColorTable() != nullptr) return std::nullopt;
    MultibandImage image{.bit_depth = GetDeclaredBitDepth() > 8 ? 16 : 8};
    for (GDALRasterBand* band : dataset_->GetBands()) image.bands.push_back(ReadBand(*band));
    return image;
  }

 private:
  // Reads `row_count` rows from `first_row`, subsampled to `output_size`, as interleaved RGB.
  void ReadRgbRows(int first_row, int row_count, ImageSize output_size, float* rgb) {
    std::array<int, 3> band_numbers = {1, 1, 1};
    if (dataset_->GetRasterCount() >= 3) band_numbers = {1, 2, 3};
    constexpr GSpacing kPixelBytes = 3 * sizeof(float);
    if (dataset_->RasterIO(GF_Read, 0, first_row, size_.width, row_count, rgb, output_size.width,
                           output_size.height, GDT_Float32, 3, band_numbers.data(), kPixelBytes,
                           kPixelBytes * output_size.width, sizeof(float), nullptr) != CE_None)
      throw Error("cannot read {}: it is truncated or corrupt", path_.string());
  }

  Image<uint8_t> ReadValidityMask() {
    if (!MayHaveNoData()) throw Error("{} has no alpha channel", path_.string());
    Image<uint8_t> mask(size_.width, size_.height);
    ForEachRgbRow([&](int y, const float* rgb) {
      for (int x = 0; x < size_.width; ++x, rgb += 3) mask(x, y) = IsNoData(rgb) ? 0 : 255;
    });
    return mask;
  }

  GdalScope scope_;
  Path path_;
  GDALDatasetUniquePtr dataset_;
  ImageSize size_;
  GDALDataType data_type_ = GDT_Unknown;
  std::optional<float> no_data_value_;
};

ImageHeader ReadHeaderWithGdal(const Path& path) {
  GdalImageReader reader(path);
  reader.CheckNotTruncated();
  return {.size = reader.size(),
          .has_alpha = reader.FindAlphaBand() != nullptr || !reader.GetPaletteAlphas().empty(),
          .may_have_no_data = reader.MayHaveNoData(),
          .sample_format = reader.GetSampleFormat()};
}

float EncodeSrgb(float linear) {
  return linear < 0.0031308F ? 12.92F * linear : 1.055F * std::pow(linear, 1 / 2.4F) - 0.055F;
}

// Maps `range` to [0, 255], and no-data pixels to black. `transfer` converts values from 0 to 1.
template <typename Transfer>
ColorImage ReadQuantizedRgb(GdalImageReader& reader, SampleRange range, Transfer transfer) {
  const float scale = 1 / (range.white - range.black);
  const auto quantize = [&](float value) {
    const float fraction = std::clamp((value - range.black) * scale, 0.0F, 1.0F);
    return static_cast<uint8_t>(std::min(255 * transfer(fraction) + 0.5F, 255.0F));
  };
  const bool may_have_no_data = reader.MayHaveNoData();
  ColorImage image(reader.size().width, reader.size().height);
  reader.ForEachRgbRow([&](int y, const float* rgb) {
    for (int x = 0; x < image.width(); ++x, rgb += 3) {
      image(x, y) = may_have_no_data && reader.IsNoData(rgb)
                        ? Color{}
                        : Color{quantize(rgb[0]), quantize(rgb[1]), quantize(rgb[2])};
    }
  });
  return image;
}

// Applies `profile` before quantizing to 8 bits.
ColorImage ReadRgb16WithProfile(GdalImageReader& reader, const ColorProfile& profile) {
  ColorImage image(reader.size().width, reader.size().height);
  const float scale = UINT16_MAX / reader.GetNominalRgbRange().white;
  std::vector<uint16_t> rgb16(size_t{3} * image.width());
  reader.ForEachRgbRow([&](int y, const float* rgb) {
    for (size_t i = 0; i < rgb16.size(); ++i)
      rgb16[i] = static_cast<uint16_t>(std::min<float>(scale * rgb[i], UINT16_MAX));
    profile.ConvertToSrgb(rgb16.data(), std::span(image.Row(y), image.width()));
  });
  return image;
}

ColorImage ReadColorWithGdal(const Path& path, std::optional<ImageSize> /*min_size*/,
                             std::optional<SampleRange> sample_range) {
  GdalImageReader reader(path);
  if (const std::optional<SampleFormat> format = reader.GetSampleFormat()) {
    if (!sample_range) {
      const std::optional<SampleStatistics> statistics = reader.ReadStatistics();
      sample_range = statistics ? SelectSampleRange(*format, {&*statistics, 1}) : SampleRange();
    }
    // By convention, floating-point RGB is linear.
    const bool is_linear = !format->is_gray && !format->bit_depth;
    return is_linear ? ReadQuantizedRgb(reader, *sample_range, EncodeSrgb)
                     : ReadQuantizedRgb(reader, *sample_range, std::identity());
  }
  const bool is_high_bit_depth = reader.GetDeclaredBitDepth() > 8;
  const ColorProfile profile(reader.ReadIccProfile(), is_high_bit_depth
                                                          ? ColorProfile::PixelFormat::kRgb16
                                                          : ColorProfile::PixelFormat::kRgbx8);
  if (profile && is_high_bit_depth) return ReadRgb16WithProfile(reader, profile);
  ColorImage image = ReadQuantizedRgb(reader, reader.GetNominalRgbRange(), std::identity());
  profile.ConvertToSrgb(image);
  return image;
}

Image<uint8_t> ReadAlphaWithGdal(const Path& path) { return GdalImageReader(path).ReadAlpha(); }

std::optional<SampleStatistics> ReadStatisticsWithGdal(const Path& path) {
  return GdalImageReader(path).ReadStatistics();
}

}  // namespace

const Codec kGdalCodec = {ReadHeaderWithGdal, ReadColorWithGdal, ReadAlphaWithGdal,
                          ReadStatisticsWithGdal};

GrayImage ReadGrayWithGdal(const Path& path) {
  GdalImageReader reader(path);
  reader.CheckUnsignedSamples();
  GrayImage image(reader.size().width, reader.size().height);
  const float scale = 255 / reader.GetNominalRgbRange().white;
  reader.ForEachRgbRow([&](int y, const float* rgb) {
    ConvertToLuma(rgb, 3, scale, std::span(image.Row(y), image.width()));
  });
  return image;
}

std::optional<MultibandImage> ReadBandsWithGdal(const Path& path) {
  return GdalImageReader(path).ReadBands();
}

}  // namespace relievo
