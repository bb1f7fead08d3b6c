#pragma once

#include "relievo/mvs/merge.h"

namespace relievo {

inline constexpr int kSlantCellSizePx = 4;

// Returns a smooth inverse depth surface, one value per cell of `kSlantCellSizePx`, that has the
// slopes of `depth` without its discontinuities. Sweeping offsets from it instead of
// fronto-parallel planes keeps windows undistorted, and SGM does not penalize the slant.
// `inverse_depth_step` is the inverse depth per label of a typical pair.
template <typename Backend>
Image<float, Backend> ComputeSlantSurface(const BasicMergedDepth<Backend>& depth,
                                          float inverse_depth_step);

}  // namespace relievo
