#pragma once

#include "relievo/io/file.h"

namespace relievo {

// Trains the network of the learned stereo cost from random initialization, and writes it to
// `output_path` as a C++ initializer list.
void TrainDescriptor(const Path& middlebury_directory, const Path& output_path, int step_count);

}  // namespace relievo
