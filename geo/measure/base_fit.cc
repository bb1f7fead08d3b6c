#include "geo/measure/base_fit.h"

#include <Eigen/LU>
#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "geo/measure/polylines.h"
#include "relievo/core/error.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

// Ground undulates over distances like the polygon's size, so its outlines give only about this
// many independent samples.
constexpr double kIndependentOutlineSampleCount = 4;

// Evenly spaced samples of a polygon's outlines.
class OutlineSamples {
 public:
  OutlineSamples(const MeasuredShape& polygon, double cell_size_m) {
    constexpr double kMinSampleCount = 64, kMaxSampleCount = 20'000;
    double length_m = 0;
    for (const PolygonRing& ring : polygon.outlines)
      length_m += ComputeLineLengthM(ring, polygon.meters_from_map);
    const double spacing_m =
        std::clamp(cell_size_m, length_m / kMaxSampleCount, length_m / kMinSampleCount);
    for (const PolygonRing& ring : polygon.outlines) {
      const double outward_sign = ComputeSignedRingArea(ring) > 0 ? 1 : -1;
      for (const LineSample& sample : SampleLine(ring, polygon.meters_from_map, spacing_m)) {
        positions_.push_back(sample.position);
        outward_normals_.emplace_back(outward_sign * sample.right_normal);
      }
    }
  }

  const std::vector<Eigen::Vector2d>& positions() const { return positions_; }

  Eigen::Vector2d ComputeCenter() const {
    Eigen::Vector2d sum = Eigen::Vector2d::Zero();
    for (const Eigen::Vector2d& position : positions_) sum += position - positions_[0];
    return positions_[0] + sum / static_cast<double>(positions_.size());
  }

  std::vector<float> SampleOutside(const HeightField& field, double distance_m) const {
    std::vector<Eigen::Vector2d> positions = positions_;
    for (size_t i = 0; i < positions.size(); ++i) positions[i] += distance_m * outward_normals_[i];
    return SampleHeights(field, positions);
  }

 private:
  std::vector<Eigen::Vector2d> positions_, outward_normals_;
};

void CheckOutlineCoverage(std::span<const float> heights_m) {
  const size_t valid_count = SelectFiniteValues(heights_m).size();
  if (2 * valid_count >= heights_m.size()) return;
  throw Error(
      "{:.0f}% of its boundary has no height, so the base is undetermined",
      100 - 100.0 * static_cast<double>(valid_count) / static_cast<double>(heights_m.size()));
}

// Matching windows and cells round the toe of a pile, which raises it by up to half a cell. The
// ground just outside is therefore extrapolated to the outline, unless a wall or an object makes
// that differ by more than rounding can.
std::vector<float> EstimateGroundHeights(const HeightField& surface, const OutlineSamples& samples,
                                         double cell_size_m) {
  constexpr double kRoundingRadiusCells = 3;
  std::vector<float> heights_m = SampleHeights(surface, samples.positions());
  CheckOutlineCoverage(heights_m);
  const std::vector<float> near_heights_m =
      samples.SampleOutside(surface, kRoundingRadiusCells * cell_size_m);
  const std::vector<float> far_heights_m =
      samples.SampleOutside(surface, 2 * kRoundingRadiusCells * cell_size_m);
  for (size_t i = 0; i < heights_m.size(); ++i) {
    const float extrapolated_m = 2 * near_heights_m[i] - far_heights_m[i];
    if (std::abs(extrapolated_m - heights_m[i]) < 1.5 * cell_size_m) heights_m[i] = extrapolated_m;
  }
  return heights_m;
}

// Returns the heights minus the plane, without the missing ones.
std::vector<double> ComputePlaneResiduals(const BaseFit& fit,
                                          std::span<const Eigen::Vector2d> positions,
                                          std::span<const float> heights_m) {
  std::vector<double> residuals_m;
  for (size_t i = 0; i < positions.size(); ++i) {
    if (!std::isnan(heights_m[i]))
      residuals_m.push_back(heights_m[i] - fit.GetPlaneHeightM(positions[i]));
  }
  return residuals_m;
}

// Minimizes the absolute residuals and then Tukey's loss, so that a shrub, a vehicle or another
// pile on a minor part of the outline does not raise the plane. Returns the outlier limit in
// meters.
double FitRobustPlane(std::span<const Eigen::Vector2d> positions, std::span<const float> heights_m,
                      const Eigen::Matrix2d& meters_from_map, double cell_size_m, BaseFit& fit) {
  constexpr int kAbsoluteIterationCount = 30, kTukeyIterationCount = 10;
  constexpr double kTukeyLimitPerMedian = 4.685 * 1.4826, kRegularization = 1e-9;
  fit.center_height_m = ComputeMedian(SelectFiniteValues(heights_m));
  double limit_m = 0;
  for (int iteration = 0; iteration < kAbsoluteIterationCount + kTukeyIterationCount; ++iteration) {
    if (iteration == kAbsoluteIterationCount) {
      std::vector<double> residuals_m = ComputePlaneResiduals(fit, positions, heights_m);
      for (double& residual_m : residuals_m) residual_m = std::abs(residual_m);
      limit_m = std::max(kTukeyLimitPerMedian * ComputeMedian(std::move(residuals_m)), cell_size_m);
    }
    Eigen::Matrix3d normal_matrix = kRegularization * Eigen::Matrix3d::Identity();
    Eigen::Vector3d right_hand_side = Eigen::Vector3d::Zero();
    for (size_t i = 0; i < positions.size(); ++i) {
      const double residual_m = heights_m[i] - fit.GetPlaneHeightM(positions[i]);
      if (std::isnan(residual_m)) continue;
      const double weight = limit_m == 0
                                ? 1 / std::max(std::abs(residual_m) / cell_size_m, 0.1)
                                : std::pow(std::max(0.0, 1 - std::pow(residual_m / limit_m, 2)), 2);
      const Eigen::Vector2d offset_cells =
          meters_from_map * (positions[i] - fit.center) / cell_size_m;
      const Eigen::Vector3d jacobian(offset_cells.x(), offset_cells.y(), 1);
      normal_matrix += weight * jacobian * jacobian.transpose();
      right_hand_side += weight * residual_m * jacobian;
    }
    const Eigen::Vector3d step = normal_matrix.inverse() * right_hand_side;
    fit.gradient += meters_from_map.transpose() * step.head<2>() / cell_size_m;
    fit.center_height_m += step.z();
  }
  return limit_m;
}

// A dome or a bowl under the polygon leaves no residual on a round outline, but it does on a larger
// one. Returns the mean height of such a paraboloid over the polygon.
double EstimateCurvatureErrorM(const HeightField& ground, const BaseFit& fit,
                               std::span<const Eigen::Vector2d> outline,
                               const Eigen::Matrix2d& meters_from_map) {
  constexpr double kScale = 1.25;
  constexpr double kMaxSlopeChange = 0.1;  // Anything steeper is an object, not this ground.
  std::vector<Eigen::Vector2d> positions;
  for (const Eigen::Vector2d& position : outline)
    positions.emplace_back(fit.center + kScale * (position - fit.center));
  const std::vector<float> heights_m = SampleHeights(ground, positions);
  std::vector<double> residuals_m;
  for (size_t i = 0; i < positions.size(); ++i) {
    const double residual_m = heights_m[i] - fit.GetPlaneHeightM(positions[i]);
    const double distance_m = (meters_from_map * (positions[i] - outline[i])).norm();
    if (std::abs(residual_m) < kMaxSlopeChange * distance_m) residuals_m.push_back(residual_m);
  }
  if (residuals_m.empty()) return 0;
  return std::abs(ComputeMedian(std::move(residuals_m))) / (2 * (kScale * kScale - 1));
}

// Ignores pits of a few cells, which are false matches.
double FindLowestHeightM(std::span<const float> heights_m, double cell_size_m) {
  constexpr size_t kRadiusSamples = 4;
  constexpr double kMinPitDepthCells = 3;
  double min_height_m = INFINITY;
  for (size_t i = 0; i < heights_m.size(); ++i) {
    if (!(heights_m[i] < min_height_m)) continue;
    std::vector<float> neighbors_m;
    for (size_t j = 0; j <= 2 * kRadiusSamples; ++j)
      neighbors_m.push_back(
          heights_m[(i + j + heights_m.size() - kRadiusSamples) % heights_m.size()]);
    if (ComputeMedian(SelectFiniteValues(neighbors_m)) - heights_m[i] <
        kMinPitDepthCells * cell_size_m)
      min_height_m = heights_m[i];
  }
  return min_height_m;
}

double ComputeResidualRmsM(std::span<const double> residuals_m) {
  double square_sum_m2 = 0;
  for (const double residual_m : residuals_m) square_sum_m2 += residual_m * residual_m;
  return std::sqrt(square_sum_m2 / static_cast<double>(residuals_m.size()));
}

void SetBoundaryStatistics(std::vector<double> residuals_m, BaseFit& fit) {
  if (residuals_m.empty()) return;
  fit.boundary_rms_m = ComputeResidualRmsM(residuals_m);
  fit.boundary_offset_m = ComputeMedian(std::move(residuals_m));
}

BaseFit FitBasePlane(const HeightField& ground, const MeasuredShape& polygon,
                     const OutlineSamples& samples, double cell_size_m) {
  BaseFit fit{samples.ComputeCenter()};
  const std::vector<float> heights_m = EstimateGroundHeights(ground, samples, cell_size_m);
  const double limit_m =
      FitRobustPlane(samples.positions(), heights_m, polygon.meters_from_map, cell_size_m, fit);
  std::vector<double> residuals_m = ComputePlaneResiduals(fit, samples.positions(), heights_m);
  SetBoundaryStatistics(residuals_m, fit);
  // The height of an object on the outline says nothing about the ground.
  for (double& residual_m : residuals_m) residual_m = std::clamp(residual_m, -limit_m, limit_m);
  fit.stddev_m = std::hypot(
      ComputeResidualRmsM(residuals_m) / std::sqrt(kIndependentOutlineSampleCount),
      EstimateCurvatureErrorM(ground, fit, samples.positions(), polygon.meters_from_map));
  return fit;
}

}  // namespace

BaseFit FitBase(const HeightField& surface, const MeasuredShape& polygon, const BaseSurface& base,
                const SurfaceErrorModel& errors) {
  const double cell_size_m = surface.GetCellSizeM(polygon.meters_from_map);
  const OutlineSamples samples(polygon, cell_size_m);
  if (base.kind == BaseKind::kPlane) return FitBasePlane(surface, polygon, samples, cell_size_m);
  BaseFit fit{samples.ComputeCenter()};
  const std::vector<float> heights_m = SampleHeights(surface, samples.positions());
  if (base.kind == BaseKind::kLowest || base.kind == BaseKind::kHeight) {
    const bool is_lowest = base.kind == BaseKind::kLowest;
    if (is_lowest) CheckOutlineCoverage(heights_m);
    fit.center_height_m = is_lowest ? FindLowestHeightM(heights_m, cell_size_m) : base.height_m;
    fit.stddev_m = is_lowest ? cell_size_m / 2 : errors.height_offset_stddev_m;
    SetBoundaryStatistics(ComputePlaneResiduals(fit, samples.positions(), heights_m), fit);
    return fit;
  }
  std::vector<float> differences_m = SampleHeights(base.field, samples.positions());
  for (size_t i = 0; i < differences_m.size(); ++i)
    differences_m[i] = heights_m[i] - differences_m[i];
  differences_m = SelectFiniteValues(differences_m);
  SetBoundaryStatistics({differences_m.begin(), differences_m.end()}, fit);
  if (differences_m.empty()) {
    fit.stddev_m = errors.height_offset_stddev_m;
  } else if (base.kind == BaseKind::kSurvey) {
    // Both surveys should agree along the outlines, whatever accuracy their control claims.
    fit.stddev_m = std::hypot(fit.boundary_offset_m,
                              fit.boundary_rms_m / std::sqrt(kIndependentOutlineSampleCount));
  } else {
    fit.stddev_m = cell_size_m;  // The tolerance within which the DTM follows the DSM.
  }
  return fit;
}

}  // namespace relievo
