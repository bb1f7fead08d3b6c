#pragma once

#include "relievo/stereo/classifiers.h"
#include "tools/lab/boosting.h"

namespace relievo {

// Trains a perceptron with 2 hidden layers and the cross-entropy loss on `samples`, which must be
// shuffled. Its first layer includes the standardization of the features.
Perceptron TrainMlp(const SampleSet& samples, uint32_t seed);

// Writes `mlp` as a C++ initializer list.
void WriteMlp(const Path& path, const Perceptron& mlp);

}  // namespace relievo
