#pragma once

#include <span>
#include <vector>

#include "relievo/sfm/features.h"
#include "sfm/features/scale_space.h"

// In both functions, `level` is the scale-space level in which all of `extrema` were detected.

namespace relievo {

// Appends each extremum to `oriented_extrema` with its dominant gradient orientation, and once more
// if the orientation histogram has a second peak above 80% of the first.
void AssignOrientations(const GrayImage& level, std::span<const DogExtremum> extrema,
                        std::vector<DogExtremum>& oriented_extrema);

// Appends one RootSIFT descriptor per extremum to `descriptors`.
void ComputeSiftDescriptors(const GrayImage& level, std::span<const DogExtremum> extrema,
                            std::vector<FeatureDescriptor>& descriptors);

}  // namespace relievo
