#include "sfm/mapping/wide_lens_search.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <ranges>

#include "relievo/core/parallel.h"
#include "sfm/mapping/focal_length_estimation.h"

namespace relievo {
namespace {

// A bearing with its derivative with respect to the pixel, so that errors of different lenses are
// comparable.
struct LinearizedBearing {
  Eigen::Vector3d bearing;
  Eigen::Matrix<double, 3, 2> jacobian;
};

LinearizedBearing LinearizeBearing(const CameraIntrinsics& intrinsics,
                                   const FeatureKeypoint& keypoint) {
  const auto compute_bearing = [&](double dx, double dy) -> Eigen::Vector3d {
    return ComputeBearing(intrinsics, {keypoint.x + dx, keypoint.y + dy})
        .value_or(Eigen::Vector3d::Zero());
  };
  LinearizedBearing result{compute_bearing(0, 0)};
  result.jacobian << compute_bearing(1, 0) - result.bearing, compute_bearing(0, 1) - result.bearing;
  return result;
}

// Returns the mean robust Sampson error, from 0 to 1, of a sample of all matches of `pair` after a
// linear fit of the epipolar constraint on their bearings.
double ComputeEpipolarFitCost(const ViewGraph& view_graph, const ViewGraphPair& pair,
                              const Calibration& calibration) {
  constexpr size_t kMaxSampleCount = 150;
  struct Sample {
    LinearizedBearing first, second;
    double weight;
  };
  const ViewGraphImage &image1 = view_graph.images[pair.image_index1],
                       &image2 = view_graph.images[pair.image_index2];
  const CameraIntrinsics intrinsics1 = calibration.GetIntrinsics(image1),
                         intrinsics2 = calibration.GetIntrinsics(image2);
  const size_t inlier_count = pair.geometry.inlier_matches.size();
  const size_t stride = 1 + (inlier_count + pair.geometry.outlier_matches.size()) / kMaxSampleCount;
  std::vector<Sample> samples;
  for (const FeatureMatch match : pair.geometry.GetAllMatches() | std::views::stride(stride)) {
    samples.push_back({LinearizeBearing(intrinsics1, image1.keypoints[match.index1]),
                       LinearizeBearing(intrinsics2, image2.keypoints[match.index2]),
                       samples.size() * stride < inlier_count ? 1.0 : 0.0});
  }
  // Graduated non-convexity, starting from the inliers of uncalibrated verification.
  double cost = 0;
  for (const double scale_px : {8, 8, 4, 4, 2, 2, 1, 1}) {
    using Matrix9d = Eigen::Matrix<double, 9, 9>;
    Matrix9d scatter = Matrix9d::Zero();
    for (const Sample& sample : samples) {
      const Eigen::Vector<double, 9> row =
          Eigen::Matrix3d(sample.second.bearing * sample.first.bearing.transpose()).reshaped();
      scatter.noalias() += sample.weight * row * row.transpose();
    }
    const Eigen::Matrix3d matrix =
        Eigen::SelfAdjointEigenSolver<Matrix9d>(scatter).eigenvectors().col(0).reshaped(3, 3);
    cost = 0;
    for (auto& [first, second, weight] : samples) {
      const Eigen::Vector3d line2 = matrix * first.bearing,
                            line1 = matrix.transpose() * second.bearing;
      const double gradient2 = (second.jacobian.transpose() * line2).squaredNorm() +
                               (first.jacobian.transpose() * line1).squaredNorm();
      const double error2 = std::pow(second.bearing.dot(line2) / scale_px, 2) / gradient2;
      const double inlier_weight = std::isfinite(error2) ? 1 / (1 + error2) : 0;
      weight = inlier_weight * inlier_weight;
      cost += 1 - inlier_weight;
    }
  }
  return cost / static_cast<double>(samples.size());
}

// Returns a sample of the stronger half of the pairs within one camera.
std::vector<const ViewGraphPair*> SamplePairs(const ViewGraph& view_graph, int camera_index) {
  constexpr size_t kMaxPairCount = 12;
  std::vector<const ViewGraphPair*> pairs;
  for (const ViewGraphPair& pair : view_graph.pairs) {
    if (!pair.geometry.inlier_matches.empty() &&
        view_graph.images[pair.image_index1].camera_index == camera_index &&
        view_graph.images[pair.image_index2].camera_index == camera_index)
      pairs.push_back(&pair);
  }
  std::ranges::stable_sort(pairs, std::greater(), [](const ViewGraphPair* pair) {
    return pair->geometry.inlier_matches.size();
  });
  pairs.resize((pairs.size() + 1) / 2);
  return {std::from_range, pairs | std::views::stride(1 + pairs.size() / kMaxPairCount)};
}

Calibration CreateCalibration(Projection projection, double focal_length_px) {
  return {.projection = projection,
          .parameters = {focal_length_px},
          .prior_focal_length_px = focal_length_px};
}

}  // namespace

Calibration CreateEquirectangularCalibration(const ViewGraphImage& image) {
  Calibration calibration =
      CreateCalibration(Projection::kEquirectangular, image.width / (2 * std::numbers::pi));
  calibration.parameters[Calibration::kAspectRatio] = 2.0 * image.height / image.width - 1;
  return calibration;
}

std::optional<Calibration> SearchWideLens(const ViewGraph& view_graph, int camera_index) {
  // Below this angle at the image corner, a polynomial models the distortion of a fisheye well.
  constexpr double kMinCornerAngleDeg = 40;
  const std::vector<const ViewGraphPair*> pairs = SamplePairs(view_graph, camera_index);
  if (pairs.empty()) return std::nullopt;
  const ViewGraphImage& image = view_graph.images[pairs[0]->image_index1];
  const auto create_fisheye = [&](double corner_angle_deg) {
    return CreateCalibration(
        Projection::kEquidistant,
        std::hypot(image.width, image.height) / (2 * corner_angle_deg * kRadiansPerDegree));
  };
  std::vector<Calibration> candidates;
  if (view_graph.cameras[camera_index].projection != Projection::kEquidistant) {
    candidates = {CreateCalibration(Projection::kPerspective, GetDefaultFocalLength(image)),
                  create_fisheye(kMinCornerAngleDeg / 2), create_fisheye(kMinCornerAngleDeg * 0.8)};
  }
  const size_t narrow_candidate_count = candidates.size();
  if (narrow_candidate_count > 0 && std::abs(image.width - 2 * image.height) <= 2)
    candidates.push_back(CreateEquirectangularCalibration(image));
  // A circular fisheye does not reach the corners, whose nominal angle may approach 180 degrees.
  for (int step = 0; step <= 14; ++step)
    candidates.push_back(create_fisheye(kMinCornerAngleDeg * std::pow(1.12, step)));
  std::vector<double> costs(candidates.size());
  ParallelFor(static_cast<int>(candidates.size()), [&](int i) {
    for (const ViewGraphPair* pair : pairs)
      costs[i] += ComputeEpipolarFitCost(view_graph, *pair, candidates[i]);
  });
  const auto best_index = static_cast<size_t>(std::ranges::min_element(costs) - costs.begin());
  constexpr double kMaxCostRatio = 0.95;
  if (narrow_candidate_count > 0 &&
      (best_index < narrow_candidate_count || costs[best_index] > kMaxCostRatio * costs[0]))
    return std::nullopt;
  return candidates[best_index];
}

}  // namespace relievo
