#include "pipeline/control/control_alignment.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "relievo/core/point_statistics.h"
#include "relievo/sfm/gcp_consensus.h"

namespace relievo {
namespace {

// Returns the offset of the correspondence that is nearest to those of the others and to zero.
Eigen::Vector3d SelectMedoidOffset(std::span<const PointCorrespondence> correspondences,
                                   const Sim3& georeference) {
  std::vector<Eigen::Vector3d> offsets_m;
  for (const PointCorrespondence& pair : correspondences)
    offsets_m.emplace_back(pair.point_in_world - georeference * pair.point_in_model);
  Eigen::Vector3d medoid = std::ranges::min(offsets_m, {}, [&](const Eigen::Vector3d& offset_m) {
    double distance_sum_m = offset_m.head<2>().norm();
    for (const Eigen::Vector3d& other_m : offsets_m)
      distance_sum_m += (other_m - offset_m).head<2>().norm();
    return distance_sum_m;
  });
  if (std::isnan(medoid.z())) medoid.z() = ComputeMedianPoint(offsets_m).z();
  return medoid.array().isNaN().select(0, medoid);
}

bool HasKnownHeight(const PointCorrespondence& pair) {
  return !std::isnan(pair.point_in_world.z());
}

}  // namespace

ControlAlignment AlignModelToControl(std::span<const PointCorrespondence> correspondences,
                                     const std::optional<Sim3>& georeference,
                                     const Eigen::Vector3d& up_in_model, double site_radius_m) {
  // A similarity from a short baseline magnifies the errors of its points across the site.
  constexpr double kMinRelativeSpread = 0.2;
  constexpr double kMaxLogScale = 0.15, kMaxHeadingRad = 15 * kRadiansPerDegree;
  constexpr double kGeoreferencedTiltStddevRad = 2 * kRadiansPerDegree;
  const size_t count = correspondences.size();
  ControlAlignment alignment{.inlier_mask = std::vector(count, true)};
  const double spread_m = count < 2 ? 0 : ComputeHorizontalRmsRadius(correspondences);
  if (count >= 2 && (!georeference || count > 3 || spread_m > kMinRelativeSpread * site_radius_m)) {
    GravityPrior gravity{up_in_model,
                         georeference ? kGeoreferencedTiltStddevRad : kWeakGravityStddevRad};
    alignment.inlier_mask = FindGcpInlierMask(correspondences, gravity);
    std::vector<PointCorrespondence> inliers;
    for (size_t i = 0; i < count; ++i) {
      if (alignment.inlier_mask[i]) inliers.push_back(correspondences[i]);
    }
    if (std::ranges::count_if(inliers, HasKnownHeight) < 2)
      gravity.stddev_rad = kFixedGravityStddevRad;
    const Sim3 similarity = EstimateSim3(inliers, gravity);
    if (georeference) {
      const Sim3 correction = similarity * georeference->Inverse();
      alignment.contradicts_georeference = !(std::abs(std::log(correction.scale)) < kMaxLogScale &&
                                             std::abs(correction.GetHeadingRad()) < kMaxHeadingRad);
    }
    // Three points that agree with each other overrule the georeference.
    const bool is_confirmed =
        count >= 3 && ComputeRmse(similarity, inliers) < 3 * kRelativeDeformation * spread_m;
    if (similarity.translation.allFinite() && similarity.scale > 0 &&
        (is_confirmed || !alignment.contradicts_georeference)) {
      alignment.fit = ControlFit::kSimilarity;
      alignment.frame_from_model = similarity;
      return alignment;
    }
  }
  if (!georeference) return alignment;
  alignment.fit = count == 0 ? ControlFit::kGeoreference : ControlFit::kOffset;
  alignment.frame_from_model = *georeference;
  if (count > 0)
    alignment.frame_from_model.translation += SelectMedoidOffset(correspondences, *georeference);
  return alignment;
}

bool AreControlAxesSwapped(std::span<const PointCorrespondence> correspondences,
                           const Eigen::Vector3d& up_in_model) {
  constexpr double kMinRelativeRmse = 0.05, kMinRmseRatio = 4;
  if (correspondences.size() < 3) return false;
  std::vector<PointCorrespondence> horizontal = RemoveHeights(correspondences);
  const auto compute_rmse = [&] {
    return ComputeRmse(EstimateLeveledSim3(horizontal, up_in_model), horizontal);
  };
  const double rmse_m = compute_rmse();
  for (PointCorrespondence& pair : horizontal)
    std::swap(pair.point_in_world.x(), pair.point_in_world.y());
  return rmse_m > std::max(kMinRelativeRmse * ComputeHorizontalRmsRadius(horizontal),
                           kMinRmseRatio * compute_rmse());
}

}  // namespace relievo
