#pragma once

#include <span>

#include "mvs/internal/sweep_plan.h"
#include "relievo/mvs/depth.h"

namespace relievo {

// Matches each corner of `reference` by NCC to corners of the same type near its epipolar lines in
// `sources`. Returns the inverse depth at each matched corner, and 0 elsewhere. `plans[i]` belongs
// to `sources[i]`.
Image<float> MatchCorners(const GrayView& reference, std::span<const GrayView> sources,
                          std::span<const SweepPlan> plans);

}  // namespace relievo
