#pragma once

#include <Eigen/Core>
#include <numbers>
#include <optional>
#include <vector>

#include "relievo/sfm/sim3.h"

// The probabilistic model by which surveyed points are assigned to targets: each point is either
// one of the targets after a common similarity transform, or unrelated and uniform over the site.
namespace relievo {

struct ConstellationPoint {
  bool IsMarked() const { return hint_probability == 1; }

  Eigen::Vector3d position_m;  // z is NaN if the height is unknown.
  // Other evidence says with `hint_probability` that the point is this target; -1 is none of them.
  int hinted_target_index = -1;
  double hint_probability = 0;
};

struct ConstellationTarget {
  Eigen::Vector3d position;  // With z approximately up.
  double score;
};

// States that the targets are in the frame of the points, up to the errors of GNSS. Nothing is
// assumed about the vertical offset.
struct ConstellationPrior {
  double offset_stddev_m;
  double relative_stddev;  // Of the scale, and of the heading in radians.
  double site_area_m2;
};

struct Constellation {
  std::vector<ConstellationPoint> points;
  std::vector<ConstellationTarget> targets;  // The most promising first.
  std::optional<ConstellationPrior> prior;
  double min_stddev_m;  // Of the points' coordinates.
};

// The target index of each point, or -1.
using TargetIndices = std::vector<int>;

class ConstellationModel {
 public:
  // `constellation` must have points and targets, and outlive the model.
  explicit ConstellationModel(const Constellation& constellation);

  const Constellation& constellation() const { return constellation_; }
  // The RMS distance of the points from their center, or that of the site if they are few.
  double radius_m() const { return radius_m_; }
  // The hypotheses for the standard deviation of the residuals, in descending order. They cover the
  // deformation of the unadjusted model, and coordinates from a handheld receiver.
  const std::vector<double>& stddevs_m() const { return stddevs_m_; }

  // Returns how much likelier a residual is if the point is the target than if it is unrelated.
  double ComputeMatchRatio(int point_index, int target_index, double squared_residual_m2,
                           double stddev_m) const {
    return GetMatchPrior(point_index, target_index, target_priors_[target_index]) * area_m2_ *
           ComputePlanarDensity(squared_residual_m2, stddev_m * stddev_m);
  }
  // Heights count less, since doming affects them most.
  double ComputeSquaredResidual(int point_index, const Eigen::Vector3d& target_in_world) const;

  // Returns nullopt if too few points have a target.
  std::optional<Sim3> FitTransform(const TargetIndices& target_indices) const;
  // Returns the log marginal likelihood of `target_indices`, relative to that of unrelated points.
  double ComputeLogEvidence(const TargetIndices& target_indices) const;

  // Student's t in two dimensions, with 4 degrees of freedom.
  static double ComputePlanarDensity(double squared_norm, double variance) {
    const double base = 1 + squared_norm / (4 * variance);
    return 1 / (2 * std::numbers::pi * variance * base * base * base);
  }

 private:
  double GetMatchPrior(int point_index, int target_index, double target_prior) const {
    const ConstellationPoint& point = constellation_.points[point_index];
    return (1 - point.hint_probability) * target_prior +
           (target_index == point.hinted_target_index ? point.hint_probability : 0);
  }
  std::vector<PointCorrespondence> ListCorrespondences(const TargetIndices& target_indices) const;
  double ComputeLogAssignmentPrior(const TargetIndices& target_indices) const;
  double ComputeOccamFactor(const Sim3& world_from_targets,
                            const std::vector<PointCorrespondence>& correspondences,
                            double stddev_m) const;

  const Constellation& constellation_;
  std::vector<double> target_priors_;  // The probability that a given point is each target.
  double area_m2_, radius_m_;
  std::vector<double> stddevs_m_;
};

}  // namespace relievo
