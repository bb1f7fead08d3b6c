#pragma once

#include <optional>

#include "relievo/core/view_source.h"
#include "relievo/mvs/view_selection.h"

namespace relievo {

// Measures how well the confident depths of overlapping views agree, which tests the poses and the
// calibration on pixels that bundle adjustment did not use. A pixel is transferred to another view
// by its own depth, and back by that view's depth; the error is its displacement.
//
// Returns the median error for each view of `raw_depth`, in pixels, over a sample of the pixels of
// its source views; nullopt if too few of them are visible in it.
std::vector<std::optional<double>> MeasureDepthDisagreement(
    const ViewSource& raw_depth, std::span<const ViewSelection> selections,
    size_t memory_budget_bytes);

}  // namespace relievo
