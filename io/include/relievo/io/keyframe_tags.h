#pragma once

#include <optional>
#include <string_view>

#include "relievo/io/exif.h"
#include "relievo/io/gnss_track.h"

// The metadata of a keyframe file. What EXIF cannot express is stored as XMP.
namespace relievo {

struct KeyframeTags {
  double timestamp_s = 0;  // Seconds since 1970.
  std::optional<GnssSample> gnss_sample;
  bool is_equirectangular = false;
};

// Writes `keyframe` to an existing image file whose raster has `size`.
void WriteKeyframeTags(const Path& path, ImageSize size, const KeyframeTags& keyframe);

// Adds the XMP properties that `WriteKeyframeTags` writes to `tags`, if `xmp_text` has them.
void ReadKeyframeTags(std::string_view xmp_text, ImageTags& tags);

}  // namespace relievo
