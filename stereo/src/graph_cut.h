#pragma once

#include <span>

#include "stereo/src/aggregation.h"
#include "stereo/src/alpha_expansion.h"

namespace relievo {

// The matching costs of one slab (row of tiles).
struct SlabCosts {
  const SlabLayout* layout;
  const uint8_t* costs;
};

// Returns an unlabeled field whose penalties derive from the SGM penalties in `parameters`.
GridMrf CreateGridMrf(const AggregationParameters& parameters, int width, int height);

// Initializes the rows of `mrf` in `slabs`, which must be consecutive, with `sgm_labels`, and
// reduces their energy by alpha-expansion. The result does not depend on the thread count.
void MinimizeMrfEnergy(const AggregationParameters& parameters, std::span<const SlabCosts> slabs,
                       const Image<float>& sgm_labels, GridMrf& mrf);

}  // namespace relievo
