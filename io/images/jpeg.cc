#include <cstdio>
// jpeglib.h requires FILE and size_t to be declared.
#include <jpeglib.h>
// jerror.h requires jpeglib.h.
#include <jerror.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>

#include "io/images/codecs.h"
#include "io/images/color_profile.h"
#include "relievo/core/error.h"
#include "relievo/io/jpeg_region.h"

namespace relievo {
namespace {

// Replaces the file name in error messages when there is no file.
constexpr const char* kInMemoryJpegName = "in-memory JPEG";

// After corrupt data, the decoder loses synchronization. It then either reaches the next marker too
// early, which libjpeg reports, or leaves entropy-coded data unread. Cameras instead pad with a
// constant, or with a few bytes.
void CheckUnreadScanData(const std::string& path, std::string_view bytes) {
  constexpr int kMaxTransitionCount = 32;
  int transition_count = 0;
  for (size_t i = 1; i < bytes.size(); ++i) transition_count += bytes[i] != bytes[i - 1] ? 1 : 0;
  if (transition_count <= kMaxTransitionCount) return;
  throw Error("{}: corrupt JPEG data: {} bytes of a scan remain after its last pixel", path,
              bytes.size());
}

// Owns a libjpeg compression or decompression struct, and throws its errors with the file name.
template <typename Info>
class JpegContext {
 public:
  explicit JpegContext(const Path& path) : path_(path.string()) {
    info.err = jpeg_std_error(&error_manager_);
    info.client_data = &path_;
    error_manager_.error_exit = ThrowError;
    error_manager_.emit_message = [](j_common_ptr common, int level) {
      if (level < 0 && common->err->msg_code == JWRN_EXTRANEOUS_DATA) CheckExtraneousData(common);
      // Many cameras trigger these warnings although the pixel data is intact.
      constexpr std::array kIgnoredWarnings = {JWRN_EXTRANEOUS_DATA, JWRN_NOT_SEQUENTIAL,
                                               JWRN_JFIF_MAJOR, JWRN_ADOBE_XFORM, JWRN_BOGUS_ICC};
      if (level < 0 && !std::ranges::contains(kIgnoredWarnings, common->err->msg_code))
        ThrowError(common);
    };
  }
  JpegContext(const JpegContext&) = delete;
  JpegContext& operator=(const JpegContext&) = delete;
  ~JpegContext() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&info)); }

  const std::string& path() const { return path_; }

  Info info{};

 private:
  static void CheckExtraneousData(j_common_ptr common) {
    const jpeg_decompress_struct& decoder = *reinterpret_cast<j_decompress_ptr>(common);
    if (decoder.input_scan_number == 0) return;  // Scans are read only from memory.
    // libjpeg sums the padding of many restart intervals. Each of them resynchronizes the decoder.
    if (decoder.restart_interval != 0) return;
    const auto* end = reinterpret_cast<const char*>(decoder.src->next_input_byte);
    CheckUnreadScanData(*static_cast<const std::string*>(common->client_data),
                        {end - common->err->msg_parm.i[0], end});
  }

  static void ThrowError(j_common_ptr common) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    common->err->format_message(common, message.data());
    throw Error("{}: {}", *static_cast<const std::string*>(common->client_data), message.data());
  }

  std::string path_;
  jpeg_error_mgr error_manager_{};
};

class JpegDecoder {
 public:
  JpegDecoder(const Path& path, const std::function<void(j_decompress_ptr)>& set_source)
      : context_(path) {
    jpeg_create_decompress(&info_);
    set_source(&info_);
    jpeg_save_markers(&info_, JPEG_APP0 + 2, UINT16_MAX);
    jpeg_read_header(&info_, TRUE);
    size_ = ValidateImageSize(path, static_cast<int>(info_.image_width),
                              static_cast<int>(info_.image_height));
  }
  JpegDecoder(const Path& path, const std::string& bytes)
      : JpegDecoder(path, [&](j_decompress_ptr info) {
          jpeg_mem_src(info, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
        }) {}

  ColorImage Decode(int downsample_factor) {
    const ColorProfile profile(ReadIccProfile(), is_cmyk()
                                                     ? ColorProfile::PixelFormat::kInvertedCmyk8
                                                     : ColorProfile::PixelFormat::kRgbx8);
    info_.scale_denom = downsample_factor * info_.scale_num;
    info_.out_color_space = is_cmyk() ? JCS_CMYK : JCS_EXT_RGBX;
    const auto* scan_begin = reinterpret_cast<const char*>(info_.src->next_input_byte);
    jpeg_start_decompress(&info_);
    ColorImage image(static_cast<int>(info_.output_width), static_cast<int>(info_.output_height));
    for (int y = 0; y < image.height(); ++y) {
      auto* row = reinterpret_cast<JSAMPLE*>(image.Row(y));
      jpeg_read_scanlines(&info_, &row, 1);
    }
    CheckForZeroedSector({scan_begin, reinterpret_cast<const char*>(info_.src->next_input_byte)});
    CheckEndOfScan();
    profile.ConvertToSrgb(image);
    if (!is_cmyk() || profile) return image;
    // Without a profile, RGB is inverted CMY times inverted K, which is in the fourth byte.
    return TransformImage(image, [](Color cmyk) {
      const auto multiply_by_k = [&](uint8_t value) {
        return static_cast<uint8_t>((value * cmyk.padding + 127) / 255);
      };
      return Color{multiply_by_k(cmyk.r), multiply_by_k(cmyk.g), multiply_by_k(cmyk.b)};
    });
  }

  // Skips the inverse DCT outside `region`, and all rows below it. Requires `!is_cmyk()`.
  ColorImage DecodeRegion(int downsample_factor, const Eigen::AlignedBox2i& region) {
    const ColorProfile profile(ReadIccProfile(), ColorProfile::PixelFormat::kRgbx8);
    info_.scale_denom = downsample_factor * info_.scale_num;
    info_.out_color_space = JCS_EXT_RGBX;
    jpeg_start_decompress(&info_);
    // libjpeg widens the range of columns to whole blocks.
    JDIMENSION first_column = region.min().x(), column_count = region.sizes().x();
    jpeg_crop_scanline(&info_, &first_column, &column_count);
    jpeg_skip_scanlines(&info_, region.min().y());
    ColorImage row(static_cast<int>(column_count), 1),
        image(region.sizes().x(), region.sizes().y());
    for (int y = 0; y < image.height(); ++y) {
      auto* samples = reinterpret_cast<JSAMPLE*>(row.begin());
      jpeg_read_scanlines(&info_, &samples, 1);
      std::copy_n(row.begin() + (region.min().x() - first_column), image.width(), image.Row(y));
    }
    profile.ConvertToSrgb(image);
    return image;
  }

  bool is_cmyk() const { return info_.num_components == 4; }
  ImageSize size() const { return size_; }
  // The bytes that libjpeg has read from its source but not yet parsed.
  size_t buffered_bytes() const { return info_.src->bytes_in_buffer; }

 private:
  // Replaces `jpeg_finish_decompress`, which rejects trailers. Unread bytes belong to the scan only
  // if the first marker after them ends the image.
  void CheckEndOfScan() const {
    if (info_.unread_marker != 0 || jpeg_input_complete(&info_) != FALSE) return;
    const std::string_view bytes(reinterpret_cast<const char*>(info_.src->next_input_byte),
                                 buffered_bytes());
    for (size_t i = 0; i + 1 < bytes.size(); ++i) {
      const auto marker = static_cast<uint8_t>(bytes[i + 1]);
      if (bytes[i] != '\xFF' || marker == 0 || marker == 0xFF) continue;
      if (marker == JPEG_EOI) CheckUnreadScanData(context_.path(), bytes.substr(0, i));
      return;
    }
  }

  // Zeros decode without an error, and may yield as many blocks as the data that they replaced.
  // They are valid only if they code the end of a block, as optimized tables do for uniform
  // regions.
  void CheckForZeroedSector(std::string_view scan) const {
    constexpr std::array<char, 256> kZeros{};
    if (info_.progressive_mode != FALSE || info_.arith_code != FALSE) return;
    const JHUFF_TBL* ac_table = info_.ac_huff_tbl_ptrs[info_.cur_comp_info[0]->ac_tbl_no];
    if (ac_table->huffval[0] != 0 &&
        memmem(scan.data(), scan.size(), kZeros.data(), kZeros.size()) != nullptr)
      throw Error("{}: corrupt JPEG data: part of a scan is overwritten with zeros",
                  context_.path());
  }

  std::string ReadIccProfile() {
    JOCTET* bytes = nullptr;
    unsigned byte_count = 0;
    if (jpeg_read_icc_profile(&info_, &bytes, &byte_count) == FALSE) return "";
    const std::unique_ptr<JOCTET, void (*)(void*)> owner(bytes, std::free);
    return {bytes, bytes + byte_count};
  }

  JpegContext<jpeg_decompress_struct> context_;
  jpeg_decompress_struct& info_ = context_.info;
  ImageSize size_;
};

// In entropy-coded data, 0xFF is always followed by a stuffed zero or a restart marker. An end
// marker or appended data contains other sequences.
bool IsEntropyCodedData(std::string_view bytes) {
  bool has_escape = false;
  for (size_t i = 0; (i = bytes.find('\xFF', i)) < bytes.size() - 1; i += 2) {
    if (bytes[i + 1] != 0 && (bytes[i + 1] & 0xF8) != JPEG_RST0) return false;
    has_escape = true;
  }
  return has_escape;
}

ImageHeader ReadJpegHeader(const Path& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (!file) throw Error("cannot read {}", path.string());
  const JpegDecoder decoder(path, [&](j_decompress_ptr info) { jpeg_stdio_src(info, file.get()); });
  constexpr size_t kTailBytes = 1 << 14;
  constexpr std::string_view kEndOfImageMarker = "\xFF\xD9";
  const size_t payload_bytes = file_size(path) - std::ftell(file.get()) + decoder.buffered_bytes();
  const std::string tail = ReadFileTail(path, std::min(kTailBytes, payload_bytes));
  if (payload_bytes <= kTailBytes ? !tail.contains(kEndOfImageMarker) : IsEntropyCodedData(tail))
    throw Error("{} is truncated", path.string());
  return {decoder.size()};
}

ColorImage ReadJpeg(const Path& path, std::optional<ImageSize> min_size,
                    std::optional<SampleRange> /*sample_range*/) {
  const std::string bytes = ReadFile(path);
  JpegDecoder decoder(path, bytes);
  const auto [width, height] = decoder.size();
  int downsample_factor = 1;
  for (int factor = 2; min_size && factor <= 8; factor *= 2) {
    if (width % factor == 0 && height % factor == 0 && width / factor >= min_size->width &&
        height / factor >= min_size->height) {
      downsample_factor = factor;
    }
  }
  return decoder.Decode(downsample_factor);
}

}  // namespace

const Codec kJpegCodec = {ReadJpegHeader, ReadJpeg};

std::string EncodeJpeg(const ColorImage& image, int quality) {
  JpegContext<jpeg_compress_struct> context(kInMemoryJpegName);
  jpeg_compress_struct& info = context.info;
  jpeg_create_compress(&info);
  uint8_t* bytes = nullptr;
  unsigned long byte_count = 0;
  jpeg_mem_dest(&info, &bytes, &byte_count);
  info.image_width = image.width();
  info.image_height = image.height();
  info.input_components = sizeof(Color);
  info.in_color_space = JCS_EXT_RGBX;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, quality, TRUE);
  jpeg_start_compress(&info, TRUE);
  for (int y = 0; y < image.height(); ++y) {
    auto* row = reinterpret_cast<JSAMPLE*>(const_cast<Color*>(image.Row(y)));
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  const std::unique_ptr<uint8_t, void (*)(void*)> owner(bytes, std::free);
  return {bytes, bytes + byte_count};
}

void WriteJpeg(const Path& path, const ColorImage& image, int quality) {
  WriteFile(path, EncodeJpeg(image, quality));
}

std::optional<ColorImage> ReadJpegRegion(const Path& path, int pyramid_level,
                                         const Eigen::AlignedBox2i& region) {
  if (&DetectCodec(path) != &kJpegCodec) return std::nullopt;
  const std::string bytes = ReadFile(path);
  JpegDecoder decoder(path, bytes);
  CheckImageRegion(decoder.size(), pyramid_level, region);
  if (decoder.is_cmyk()) return std::nullopt;
  return decoder.DecodeRegion(1 << pyramid_level, region);
}

void CheckImageRegion(ImageSize size, int pyramid_level, const Eigen::AlignedBox2i& region) {
  if (pyramid_level < 0 || pyramid_level > kMaxJpegPyramidLevel)
    throw Error("pyramid level {} is not between 0 and {}", pyramid_level, kMaxJpegPyramidLevel);
  const int factor = 1 << pyramid_level;
  const Eigen::Array2i level_size = (Eigen::Array2i(size.width, size.height) + factor - 1) / factor;
  if (region.min().minCoeff() >= 0 && region.sizes().minCoeff() > 0 &&
      (region.max().array() <= level_size).all())
    return;
  throw Error(
      "the region from ({}, {}) to ({}, {}) is empty or outside the {}x{} pixels of level {}",
      region.min().x(), region.min().y(), region.max().x(), region.max().y(), level_size.x(),
      level_size.y(), pyramid_level);
}

ImageSize DecodeJpegSize(const std::string& bytes) {
  return JpegDecoder(kInMemoryJpegName, bytes).size();
}

ColorImage DecodeJpeg(const std::string& bytes, int pyramid_level) {
  return JpegDecoder(kInMemoryJpegName, bytes)
      .Decode(1 << std::min(pyramid_level, kMaxJpegPyramidLevel));
}

}  // namespace relievo
