#pragma once

#include <array>

#include "relievo/stereo/engine.h"
#include "stereo/src/slab.h"

namespace relievo {

// The cost volumes of one slab (row of tiles), each in the layout of `SlabLayout`.
struct SlabVolumes {
  const uint8_t* matching_costs = nullptr;
  // Indexed by octant (see `GetPathDirection`); null for a path that was not aggregated.
  std::array<const uint8_t*, 8> path_costs{};
};

// Writes the label, confidence and second-best label of each pixel in `layout.tiles`. If
// `fixed_labels` is not null, its labels are only refined to subpixel precision.
void SelectLabels(const CostSource& cost_source, const SlabLayout& layout,
                  const SlabVolumes& volumes, const EngineOptions& options,
                  const MatchingPriors& priors, const Image<int>* fixed_labels,
                  LabelMap& label_map);

}  // namespace relievo
