#include "io/images/color_profile.h"

#include <lcms2.h>

#include <array>
#include <cstdint>

#include "relievo/core/parallel.h"

namespace relievo {

ColorProfile::ColorProfile(std::string_view icc_profile, PixelFormat pixel_format) {
  using ProfileHandle = std::unique_ptr<void, decltype(&cmsCloseProfile)>;
  if (icc_profile.empty()) return;
  const ProfileHandle source_profile(cmsOpenProfileFromMem(icc_profile.data(), icc_profile.size()),
                                     cmsCloseProfile);
  if (!source_profile) return;
  const ProfileHandle srgb_profile(cmsCreate_sRGBProfile(), cmsCloseProfile);
  const bool is_gray = cmsGetColorSpace(source_profile.get()) == cmsSigGrayData;
  const bool is_cmyk = pixel_format == PixelFormat::kInvertedCmyk8;
  const bool is_16_bit = pixel_format == PixelFormat::kRgb16;
  const cmsUInt32Number source_format = is_cmyk ? TYPE_CMYK_8_REV
                                        : is_16_bit
                                            ? (is_gray ? TYPE_GRAY_16 | EXTRA_SH(2) : TYPE_RGB_16)
                                            : (is_gray ? TYPE_GRAY_8 | EXTRA_SH(3) : TYPE_RGBA_8);
  // NOCACHE makes the transform thread-safe. NOOPTIMIZE keeps the tone curves out of the lookup
  // table, which would lose the shadow precision of a linear profile.
  void* transform = cmsCreateTransform(
      source_profile.get(), source_format, srgb_profile.get(), TYPE_RGBA_8,
      INTENT_RELATIVE_COLORIMETRIC,
      cmsFLAGS_NOCACHE | cmsFLAGS_BLACKPOINTCOMPENSATION | (is_16_bit ? cmsFLAGS_NOOPTIMIZE : 0));
  if (transform == nullptr) return;
  transform_.reset(transform, cmsDeleteTransform);
  if (is_cmyk) return;

  // Discard a transform that leaves these test colors unchanged: the profile is sRGB.
  bool has_effect = false;
  for (const Color input :
       {Color{30, 30, 30}, {128, 128, 128}, {200, 60, 40}, {50, 180, 90}, {60, 70, 210}}) {
    const auto to_uint16 = [](uint8_t value) { return static_cast<uint16_t>(257 * value); };
    const std::array input16 = {to_uint16(input.r), to_uint16(input.g), to_uint16(input.b)};
    Color output{};
    ConvertToSrgb(is_16_bit ? static_cast<const void*>(input16.data()) : &input, {&output, 1});
    has_effect = has_effect || ComputeColorDistance(
                                   output, is_gray ? Color{input.r, input.r, input.r} : input) > 1;
  }
  if (!has_effect) transform_.reset();
}

void ColorProfile::ConvertToSrgb(const void* source, std::span<Color> destination) const {
  cmsDoTransform(transform_.get(), source, destination.data(), destination.size());
}

void ColorProfile::ConvertToSrgb(ColorImage& image) const {
  if (!transform_) return;
  ParallelFor(image.height(),
              [&](int y) { ConvertToSrgb(image.Row(y), std::span(image.Row(y), image.width())); });
}

}  // namespace relievo
