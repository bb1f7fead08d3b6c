#pragma once

#include "relievo/stereo/classifiers.h"
#include "tools/lab/boosting.h"

namespace relievo {

// Trains an SVM with the hinge loss on `samples`, which must be shuffled, and calibrates its scores
// on a held-out tenth of them.
AdditiveSvm TrainSvm(const SampleSet& samples, uint32_t seed);

// Writes `svm` as a C++ initializer list.
void WriteSvm(const Path& path, const AdditiveSvm& svm);

}  // namespace relievo
