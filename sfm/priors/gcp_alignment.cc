#include "sfm/priors/gcp_alignment.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "relievo/core/error.h"
#include "relievo/core/statistics.h"
#include "relievo/sfm/gcp_consensus.h"
#include "sfm/priors/handedness.h"

namespace relievo {
namespace {

using Correspondences = std::vector<PointCorrespondence>;

// Returns the median ratio of distances in the world to those in the model, which ignores outliers.
double EstimateScaleFromDistances(const Correspondences& gcps) {
  std::vector<double> ratios;
  for (size_t i = 0; i < gcps.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const Eigen::Array3d offset_m = gcps[i].point_in_world - gcps[j].point_in_world;
      ratios.push_back(offset_m.isNaN().select(0, offset_m).matrix().norm() /
                       ((gcps[i].point_in_model - gcps[j].point_in_model).norm() + 1e-12));
    }
  }
  return ComputeMedian(std::move(ratios));
}

void CheckGcpConsistency(const Correspondences& gcps, bool has_nominal_heights,
                         const Sim3& world_from_model) {
  const double rmse_m =
      ComputeRmse(world_from_model, has_nominal_heights ? RemoveHeights(gcps) : gcps);
  const double max_rmse_m = 0.2 * ComputeHorizontalRmsRadius(gcps);
  if (rmse_m <= max_rmse_m) return;
  throw Error(
      "the GCP coordinates are inconsistent with their image observations: the RMSE is {:.3g} m "
      "(limit {:.3g} m). Check for swapped labels and mistyped coordinates",
      rmse_m, max_rmse_m);
}

}  // namespace

GcpAlignment AlignToGcps(const Survey& survey, const SparseModel& model,
                         std::span<const TriangulatedMarker> markers,
                         const Eigen::Vector3d& gravity_up,
                         const std::optional<GnssAlignment>& gnss) {
  Correspondences all_gcps;
  std::vector<uint32_t> marker_indices;
  std::vector<Eigen::Vector3d> points;
  for (uint32_t i = 0; i < markers.size(); ++i) {
    if (survey.markers[i].role != Marker::Role::kGcp || !markers[i].position) continue;
    all_gcps.push_back({points.emplace_back(*markers[i].position), survey.markers[i].position});
    marker_indices.push_back(i);
  }
  const bool can_use_one_gcp = gnss && !survey.has_local_gcp_frame;
  if (all_gcps.size() < (can_use_one_gcp ? 1 : 2)) {
    throw Error(
        "{} GCP(s) have inlier observations in 2 registered images, but {} required. GCP pixel "
        "coordinates must refer to the stored images, not to resized or rotated copies",
        all_gcps.size(),
        can_use_one_gcp ? "at least 1 is" : "without GPS in the same frame at least 2 are");
  }
  GcpAlignment alignment;
  Correspondences gcps = all_gcps;
  if (all_gcps.size() == 1) {
    alignment = {gnss->gnss_from_model, gnss->vertical.error_bound_rad};
    alignment.world_from_model.translation -= ComputeResidual(gnss->gnss_from_model, gcps[0]);
    return alignment;
  }
  const double scale = EstimateScaleFromDistances(all_gcps);
  const double radius_m = scale * ComputePointScatter(points).stddevs.norm();
  for (PointCorrespondence& gcp : all_gcps)
    gcp.stddev_m = std::max(survey.gcp_stddev_m.x(), kRelativeDeformation * radius_m);
  const VerticalPrior prior(survey, model, gravity_up, scale);
  const VerticalEstimate expected = gnss ? gnss->vertical : EstimateVertical(prior, {});
  const std::vector<bool> inlier_mask =
      FindGcpInlierMask(survey.has_nominal_gcp_heights ? RemoveHeights(all_gcps) : all_gcps,
                        {expected.up_in_model, expected.error_bound_rad});
  gcps.clear();
  for (size_t i = 0; i < all_gcps.size(); ++i) {
    if (inlier_mask[i]) {
      gcps.push_back(all_gcps[i]);
    } else {
      alignment.outlier_indices.push_back(marker_indices[i]);
    }
  }
  if (gcps.size() >= 3) {
    const GravityPrior gravity{expected.up_in_model, kWeakGravityStddevRad};
    alignment.tilt.may_be_mirrored = CheckHandedness(gcps, prior, gravity, "GCP coordinates");
    CheckGcpConsistency(gcps, survey.has_nominal_gcp_heights, EstimateSim3(gcps, gravity));
  }

  // Bundle adjustment removes most of the deformation, so the heights count for more here.
  VerticalMeasurements measurements{
      .gcps = gcps,
      .gcp_height_stddev_m =
          std::max(survey.gcp_stddev_m.y(), kRelativeDeformation * radius_m / 2)};
  Correspondences gnss_correspondences;
  if (gnss) {
    gnss_correspondences = gnss->track.GetCorrespondences();
    measurements.gnss = gnss_correspondences;
    measurements.altitudes = &gnss->altitudes;
    measurements.gnss_only_up = gnss->vertical.up_in_model;
  }
  const VerticalEstimate vertical = EstimateVertical(prior, measurements);
  alignment.tilt_error_bound_rad = vertical.error_bound_rad;
  Sim3& world_from_model = alignment.world_from_model =
      EstimateSim3(gcps, {vertical.up_in_model, 0.3 * kRadiansPerDegree});
  alignment.tilt.angle_rad = ComputeVectorAngle(vertical.up_in_model, expected.up_in_model);
  alignment.tilt.error_bound_rad = expected.error_bound_rad;
  const auto has_no_height = [](const PointCorrespondence& gcp) {
    return std::isnan(gcp.point_in_world.z());
  };
  if (gnss && std::ranges::all_of(gcps, has_no_height)) {
    const Eigen::Vector3d& point = gcps[0].point_in_model;
    world_from_model.translation.z() +=
        (gnss->gnss_from_model * point - world_from_model * point).z();
  }
  return alignment;
}

}  // namespace relievo
