#pragma once

#include <optional>

#include "relievo/sfm/georeference.h"
#include "relievo/sfm/sim3.h"
#include "sfm/priors/gnss_alignment.h"

namespace relievo {

struct GeoAlignment {
  // Returns the transform from the frame of the GNSS positions and attitudes to the world.
  Sim3 ComputeWorldFromGnss() const {
    return gnss ? world_from_model * gnss->gnss_from_model.Inverse() : Sim3();
  }

  Sim3 world_from_model;
  bool is_aerial = false;
  std::optional<GnssAlignment> gnss;  // Unset unless the GNSS positions determine the scale.
  GeoreferenceSummary summary;        // Without the GNSS residuals and the uncertainty.
};

// Estimates the similarity transform from `model` to the world frame of `survey`, from GCPs or else
// GNSS positions. If only scale bars are available, estimates only the scale. `applied_transform`
// is the result of an earlier call, if it has been applied to `model`.
GeoAlignment EstimateGeoAlignment(const Survey& survey, const SparseModel& model,
                                  const std::optional<Sim3>& applied_transform = std::nullopt);

}  // namespace relievo
