#pragma once

#include "pipeline/input/input_image.h"

namespace relievo {

// Reads the headers of the images that a reconstruction of `directory` would use.
std::vector<InputImage> ReadImageDirectory(const Path& directory,
                                           const std::optional<Path>& mask_directory,
                                           Progress& progress);

// `mask` is empty, or black where `pixels` is to be ignored and white elsewhere.
InputImage CreateInMemoryImage(const std::string& name, ColorImage pixels, ColorImage mask,
                               std::optional<double> focal_length_px);

}  // namespace relievo
