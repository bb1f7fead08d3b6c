#pragma once

#include <vector>

#include "relievo/align/multispectral_dataset.h"

namespace relievo {

// Selects up to four captures for `EstimateRigModel`, with about eight image pairs in total. They
// are evenly spaced among the scene captures that have the most images, and point into `dataset`.
std::vector<const Capture*> SelectTrainingCaptures(const MultispectralDataset& dataset);

}  // namespace relievo
