#include "relievo/sfm/gcp_consensus.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <set>

#include "relievo/core/hash.h"

namespace relievo {
namespace {

// Selects the GCPs that agree with each other and, as a tiebreak, with the expected vertical.
class GcpConsensus {
 public:
  GcpConsensus(std::span<const PointCorrespondence> gcps, const GravityPrior& gravity)
      : gcps_(gcps), gravity_(gravity) {}

  std::vector<bool> FindInlierMask() const {
    constexpr uint32_t kTrialCount = 300;
    const size_t count = gcps_.size();
    // Candidates: all GCPs, all but one, and those that agree with a minimal sample.
    std::set<std::vector<bool>> candidates = {std::vector(count, true)};
    for (size_t i = 0; i < count; ++i) {
      std::vector mask(count, true);
      mask[i] = false;
      candidates.insert(mask);
    }
    for (uint32_t trial = 0; trial < kTrialCount; ++trial) {
      std::vector mask(count, false);
      for (uint32_t i = 0; i < 3; ++i) mask[HashUint32(3 * trial + i + 1) % count] = true;
      if (std::ranges::count(mask, true) < 3) continue;
      const Sim3 world_from_model = FitSubset(mask);
      for (size_t i = 0; i < count; ++i)
        mask[i] = ComputeNormalizedError(world_from_model, i) < kMaxNormalizedError;
      candidates.insert(mask);
    }
    return std::ranges::min(candidates, {},
                            [&](const std::vector<bool>& mask) { return ComputeCost(mask); });
  }

 private:
  static constexpr double kMaxNormalizedError = 6;

  Sim3 FitSubset(const std::vector<bool>& mask) const {
    std::vector<PointCorrespondence> subset;
    for (size_t i = 0; i < mask.size(); ++i) {
      if (mask[i]) subset.push_back(gcps_[i]);
    }
    return EstimateSim3(subset, {gravity_.up_in_model, kWeakGravityStddevRad});
  }

  double ComputeNormalizedError(const Sim3& world_from_model, size_t index) const {
    return ComputeResidual(world_from_model, gcps_[index]).norm() / gcps_[index].stddev_m;
  }

  // Returns the negative log likelihood that exactly the GCPs in `mask` are inliers.
  double ComputeCost(const std::vector<bool>& mask) const {
    constexpr double kMinTiltToleranceRad = 1.5 * kRadiansPerDegree, kMaxVarianceFactor = 64;
    const auto inlier_count = static_cast<size_t>(std::ranges::count(mask, true));
    if (inlier_count < 3 || 2 * inlier_count <= mask.size()) return INFINITY;
    const Sim3 world_from_model = FitSubset(mask);
    const double tilt = ComputeVectorAngle(world_from_model.GetUpInModel(), gravity_.up_in_model) /
                        std::max(gravity_.stddev_rad, kMinTiltToleranceRad);
    double chi_square = 0, coordinate_count = 0;
    for (size_t i = 0; i < mask.size(); ++i) {
      if (!mask[i]) continue;
      chi_square += std::pow(ComputeNormalizedError(world_from_model, i), 2);
      coordinate_count += std::isnan(gcps_[i].point_in_world.z()) ? 2 : 3;
    }
    // All GCPs may be less accurate than stated, as those of a handheld receiver are. A similarity
    // takes 7 degrees of freedom, and the prior on the variance factor adds 3.
    const double degrees_of_freedom = coordinate_count - 4;
    const double variance_factor =
        std::clamp(chi_square / degrees_of_freedom, 1.0, kMaxVarianceFactor);
    // The prior odds against inflation keep it from excusing a single wrong GCP.
    constexpr double kInflationCost = 20;
    const double inflated_chi_square = chi_square / variance_factor +
                                       degrees_of_freedom * std::log(variance_factor) +
                                       kInflationCost;
    const double outlier_cost =
        static_cast<double>(mask.size() - inlier_count) * std::pow(kMaxNormalizedError, 2);
    const double cost = 3 * std::log1p(tilt * tilt) +
                        (std::min(chi_square, inflated_chi_square) + outlier_cost) / 2;
    return std::isnan(cost) ? INFINITY : cost;
  }

  std::span<const PointCorrespondence> gcps_;
  GravityPrior gravity_;
};

}  // namespace

std::vector<bool> FindGcpInlierMask(std::span<const PointCorrespondence> gcps,
                                    const GravityPrior& gravity) {
  return gcps.size() > 3 ? GcpConsensus(gcps, gravity).FindInlierMask()
                         : std::vector(gcps.size(), true);
}

}  // namespace relievo
