#pragma once

#include <array>

#include "relievo/core/image.h"
#include "relievo/io/file.h"

namespace relievo {

// Reads a single-channel PFM file. The sign of the header's scale selects the byte order; its
// magnitude is ignored, as Middlebury's files require.
Image<float> ReadPfm(const Path& path);
void WritePfm(const Path& path, const Image<float>& image);
void WritePfm(const Path& path, const Image<std::array<float, 3>>& image);

}  // namespace relievo
