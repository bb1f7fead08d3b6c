#pragma once

#include "pipeline/input/input_image.h"

namespace relievo {

// Returns the mask file of `image_name` by the naming conventions of COLMAP, OpenDroneMap and
// OpenMVS, or an empty path.
Path FindMaskFile(const Path& mask_directory, const Path& image_directory,
                  const std::string& image_name);

// Sets the `mask_path` of each image that has a mask. Throws if none has, or if a size differs.
void AttachMasks(const Path& mask_directory, const Path& image_directory, FileDigestCache* digests,
                 std::span<InputImage> images);

// Combines the mask file and the alpha channel, downscaled to `size`. A pixel is white only if no
// masked pixel contributes to it.
ColorImage DecodeMask(const InputImage& image, ImageSize size);

// Returns 1 where `mask`, which may have been resampled, is white, and 0 elsewhere.
Image<uint8_t> BinarizeMask(const ColorImage& mask);

}  // namespace relievo
