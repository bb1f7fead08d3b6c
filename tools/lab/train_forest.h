#pragma once

#include "relievo/io/file.h"

namespace relievo {

// Trains the forest that scores label candidates, and writes it and its confidence calibration to
// candidates.inc and confidence.inc in `weights_directory`.
void TrainForest(const Path& middlebury_directory, const Path& weights_directory);

}  // namespace relievo
