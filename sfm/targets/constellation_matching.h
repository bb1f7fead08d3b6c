#pragma once

#include <optional>

#include "sfm/targets/constellation_model.h"

namespace relievo {

struct ConstellationMatch {
  TargetIndices target_indices;  // Only those with a posterior probability of at least 95%.
  // Set if any point has a target.
  std::optional<Sim3> world_from_targets;
  bool is_ambiguous = false;  // The points fit the targets, but in several ways.
};

// Searches for the probable assignments of the points to the targets.
ConstellationMatch MatchConstellation(const Constellation& constellation);

}  // namespace relievo
