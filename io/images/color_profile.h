#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "relievo/core/image.h"

namespace relievo {

// Converts pixels from an embedded ICC profile to sRGB.
class ColorProfile {
 public:
  // The source format. A grayscale profile uses only the first channel.
  enum class PixelFormat {
    kRgbx8,         // `Color`.
    kRgb16,         // Three 16-bit values.
    kInvertedCmyk8  // As stored in JPEG files.
  };

  ColorProfile(std::string_view icc_profile, PixelFormat pixel_format);

  // False if the profile is missing, invalid, incompatible with the format, or equivalent to sRGB.
  explicit operator bool() const { return transform_ != nullptr; }
  // Requires that `*this` is true. `source` may alias `destination`.
  void ConvertToSrgb(const void* source, std::span<Color> destination) const;
  // Converts `image` in place. Does nothing if `*this` is false.
  void ConvertToSrgb(ColorImage& image) const;

 private:
  std::shared_ptr<void> transform_;
};

}  // namespace relievo
