#pragma once

#include <span>
#include <vector>

#include "relievo/core/image.h"
#include "relievo/fusion/view_selection.h"

namespace relievo {

// Returns a view index for each cell of a grid, or -1 for a cell without `candidates`. It minimizes
// a Markov random field by alpha-expansion (Boykov et al. 2001). A cell costs the logarithm of its
// best quality divided by the selected one. A seam costs, in each adjacent cell, `seam_costs` plus
// the color difference of its two views after `gains`, so it avoids whatever they show differently.
std::vector<int> OptimizeSeams(std::span<const ViewCandidateList> candidates,
                               std::span<const ColorVector> gains, const Image<float>& seam_costs);

}  // namespace relievo
