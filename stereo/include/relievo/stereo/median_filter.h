#pragma once

#include <array>

#include "relievo/stereo/label_map.h"

namespace relievo {

inline constexpr int kFilterRadius = 6;

// Offsets (dx, dy) of the filter's samples. They are point-symmetric, so that the median preserves
// a slanted plane.
inline constexpr std::array<std::array<int, 2>, 25> kFilterTaps = {{
    {0, 0},   {-1, -1}, {1, -1}, {-1, 1},  {1, 1},  {-2, 0}, {2, 0},   {0, -2}, {0, 2},
    {-3, -2}, {3, 2},   {2, -3}, {-2, 3},  {-4, 1}, {4, -1}, {-1, -4}, {1, 4},  {-6, 0},
    {6, 0},   {0, -6},  {0, 6},  {-4, -4}, {4, -4}, {-4, 4}, {4, 4},
}};

// Indexed by intensity difference / 2.
alignas(16) inline constexpr std::array<uint8_t, 16> kFilterSimilarityWeights = {
    64, 60, 52, 43, 35, 28, 22, 17, 13, 10, 8, 6, 5, 4, 3, 2};

// SGM-Forest's post-filter. Computes the median of each pixel's neighbors, weighted by confidence
// and by intensity similarity in `guide`, and replaces the label with the weighted mean of the
// neighbors within 1 label of that median. `guide` must be padded by `kFilterRadius`.
void ApplyWeightedMedianFilter(const PaddedImage<uint8_t>& guide, LabelMap& label_map);

}  // namespace relievo
