#pragma once

#include "relievo/io/file.h"

namespace relievo {

// Writes the file that `ReadBenchmarkInputs` reads, from a rectified pair and from the images in
// `image_directory`. The COLMAP model in `model_directory` must have points.
void WriteBenchmarkInputs(const Path& left_path, const Path& right_path,
                          const Path& image_directory, const Path& model_directory,
                          const Path& output_path);

}  // namespace relievo
