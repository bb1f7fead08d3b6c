#pragma once

#include "io/metadata/xmp_packet.h"
#include "relievo/io/exif.h"

namespace relievo {

inline constexpr double kMinCorrectedRtkFlag = 32;  // DJI's lower values mean no corrections.
inline constexpr double kRtkStddevInflation = 2;    // Receivers underestimate their error.

// Adds the GNSS position, gimbal orientation and factory calibration in `xmp` to `tags`.
// `resize_scale` is the ratio of `size` to the image size that the camera recorded.
void ReadDroneTags(const XmpPacket& xmp, ImageSize size, double resize_scale, ImageTags& tags);

// Sets `acquisition.gnss`, or `has_invalid_gnss` if the coordinates are out of range or both zero.
// Does nothing if either coordinate is NaN.
void SetGnssPosition(double longitude_deg, double latitude_deg, double height_m,
                     AcquisitionTags& acquisition);

}  // namespace relievo
