#pragma once

#include "relievo/mvs/sweep.h"

namespace relievo {

template <typename Backend>
struct BasicRefinedDepth {
  Image<float, Backend> inverse_depth;
  Image<float, Backend> weight;   // The curvature of the objective, proportional to 1 / variance.
  Image<float, Backend> max_ncc;  // The maximum over the source views, before the Newton step.
};
using RefinedDepth = BasicRefinedDepth<Cpu>;

// Takes one Newton step on the sum over `sources` of -log(1 - NCC). Windows are warped through
// `inverse_depth` itself, so they follow its slant and its discontinuities. No inverse depth
// changes by more than `max_update`.
template <typename Backend>
BasicRefinedDepth<Backend> RefineDepth(const BasicReferenceImage<Backend>& reference,
                                       NonDeducedSpan<BasicSourceImage<Backend>> sources,
                                       const Image<float, Backend>& inverse_depth,
                                       float max_update);

}  // namespace relievo
