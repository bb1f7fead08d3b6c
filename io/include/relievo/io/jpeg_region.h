#pragma once

#include <Eigen/Geometry>
#include <optional>

#include "relievo/core/image.h"
#include "relievo/core/image_size.h"
#include "relievo/io/file.h"

// A region is a half-open range of the pixels of a pyramid level, whose size is 1 / 2^level of the
// image's, rounded up.
namespace relievo {

inline constexpr int kMaxJpegPyramidLevel = 3;

// Throws unless `region` is a nonempty part of that level of an image of `size`.
void CheckImageRegion(ImageSize size, int pyramid_level, const Eigen::AlignedBox2i& region);

// Decodes only `region`. Returns nullopt unless the file is an RGB or grayscale JPEG.
std::optional<ColorImage> ReadJpegRegion(const Path& path, int pyramid_level,
                                         const Eigen::AlignedBox2i& region);

}  // namespace relievo
