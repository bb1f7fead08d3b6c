#pragma once

#include <span>

#include "relievo/io/file.h"

namespace relievo {

// Each of `case_directories` contains fixed.png and moving.png. Trains a descriptor on the first
// four pairs, aligns the others with it, and writes homography.txt for each aligned pair. Returns
// the mean time per pair in seconds, including image decoding and excluding training.
double BenchmarkAlignment(std::span<const Path> case_directories);

}  // namespace relievo
