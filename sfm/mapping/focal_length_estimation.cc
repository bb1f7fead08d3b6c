#include "sfm/mapping/focal_length_estimation.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "relievo/core/statistics.h"
#include "relievo/core/view.h"

namespace relievo {
namespace {

constexpr double kLogFocalLengthStep = 0.04;

bool DeterminesFundamentalMatrix(const ViewGraphPair& pair) {
  return !pair.geometry.is_planar_or_panoramic && !pair.geometry.inlier_matches.empty();
}

// Returns (s1^2 - s2^2) / (s1^2 + s2^2) for the two nonzero singular values of the essential matrix
// that the focal lengths imply, which is 0 for a valid one.
double ComputeSingularValueGap(const ViewGraph& view_graph, const ViewGraphPair& pair,
                               double focal_length1_px, double focal_length2_px) {
  const auto get_calibration_matrix = [&](int image_index, double focal_px) {
    const ViewGraphImage& image = view_graph.images[image_index];
    return PinholeCamera{0, 0, focal_px, focal_px, image.width / 2.0, image.height / 2.0}
        .GetCalibrationMatrix();
  };
  const Eigen::Matrix3d essential_matrix =
      get_calibration_matrix(pair.image_index2, focal_length2_px).transpose() *
      pair.geometry.fundamental_matrix *
      get_calibration_matrix(pair.image_index1, focal_length1_px);
  const Eigen::Matrix3d gram = essential_matrix * essential_matrix.transpose();
  return std::sqrt(std::max(0.0, 2 * gram.squaredNorm() / (gram.trace() * gram.trace()) - 1));
}

// Returns the multiple of `kLogFocalLengthStep` from `min_step` to `max_step` with the lowest cost.
double MinimizeOverLogRatios(int min_step, int max_step, const auto& compute_cost) {
  std::pair<double, double> best_cost_and_ratio(INFINITY, 0);
  for (int step = min_step; step <= max_step; ++step) {
    const double log_ratio = kLogFocalLengthStep * step;
    best_cost_and_ratio = std::min(best_cost_and_ratio, {compute_cost(log_ratio), log_ratio});
  }
  return best_cost_and_ratio.second;
}

}  // namespace

double GetDefaultFocalLength(const ViewGraphImage& image) {
  return 1.1 * std::max(image.width, image.height);
}

std::vector<double> EstimateFocalLengths(const ViewGraph& view_graph,
                                         std::vector<double> focal_lengths_px,
                                         std::span<const std::vector<int>> camera_groups) {
  std::vector<double> default_focal_lengths_px(focal_lengths_px.size());
  for (const ViewGraphImage& image : view_graph.images)
    default_focal_lengths_px[image.camera_index] = GetDefaultFocalLength(image);
  std::vector<std::vector<const ViewGraphPair*>> nonplanar_pairs(focal_lengths_px.size());
  for (const ViewGraphPair& pair : view_graph.pairs) {
    if (!DeterminesFundamentalMatrix(pair)) continue;
    for (const int image_index : {pair.image_index1, pair.image_index2})
      nonplanar_pairs[view_graph.images[image_index].camera_index].push_back(&pair);
  }
  const auto get_focal_length = [&](int image_index) {
    return focal_lengths_px[view_graph.images[image_index].camera_index];
  };
  // Coordinate descent over the groups.
  for (int iteration = 0; iteration < 3; ++iteration) {
    for (const std::vector<int>& group : camera_groups) {
      std::vector<const ViewGraphPair*> pairs;
      for (const int camera_index : group) pairs.append_range(nonplanar_pairs[camera_index]);
      if (pairs.empty()) continue;
      const auto set_focal_length = [&](double log_ratio) {
        for (const int i : group)
          focal_lengths_px[i] = default_focal_lengths_px[i] * std::exp(log_ratio);
      };
      const auto compute_cost = [&](double log_ratio) {
        set_focal_length(log_ratio);
        double cost = 0, weight_sum = 0;
        for (const ViewGraphPair* pair : pairs) {
          const double weight = std::sqrt(pair->geometry.inlier_matches.size());
          const double gap =
              ComputeSingularValueGap(view_graph, *pair, get_focal_length(pair->image_index1),
                                      get_focal_length(pair->image_index2));
          // The gap caused by noise is proportional to the focal length, so it is normalized.
          cost += weight * std::log(0.01 + gap * std::exp(-log_ratio));
          weight_sum += weight;
        }
        // The regularizer handles critical motions, such as an orbit or a pure translation.
        return cost / weight_sum + 0.2 * log_ratio * log_ratio;
      };
      set_focal_length(MinimizeOverLogRatios(-35, 45, compute_cost));
    }
  }
  return focal_lengths_px;
}

std::vector<double> EstimateImageZooms(const ViewGraph& view_graph,
                                       std::span<const double> focal_lengths_px) {
  // A pair determines the ratio of its focal lengths even where it leaves their mean ambiguous.
  struct ZoomDifference {
    int neighbor_index;
    double difference, weight;
  };
  std::vector<std::vector<ZoomDifference>> differences(view_graph.images.size());
  for (const ViewGraphPair& pair : view_graph.pairs) {
    if (!DeterminesFundamentalMatrix(pair)) continue;
    const double difference = MinimizeOverLogRatios(-30, 30, [&](double log_ratio) {
      return ComputeSingularValueGap(
          view_graph, pair,
          focal_lengths_px[view_graph.images[pair.image_index1].camera_index] *
              std::exp(log_ratio / 2),
          focal_lengths_px[view_graph.images[pair.image_index2].camera_index] *
              std::exp(-log_ratio / 2));
    });
    const auto weight = static_cast<double>(pair.geometry.inlier_matches.size());
    differences[pair.image_index1].push_back({pair.image_index2, difference, weight});
    differences[pair.image_index2].push_back({pair.image_index1, -difference, weight});
  }
  // Gauss-Seidel iterations on a Huber loss.
  std::vector<double> zooms(view_graph.images.size());
  for (int iteration = 0; iteration < 200; ++iteration) {
    for (const auto& [zoom, neighbors] : std::views::zip(zooms, differences)) {
      double step_sum = 0, weight_sum = 1e-9;
      for (const auto [neighbor_index, difference, weight] : neighbors) {
        const double step = zooms[neighbor_index] + difference - zoom;
        const double robust_weight = weight / std::max(std::abs(step), 2 * kLogFocalLengthStep);
        step_sum += robust_weight * step;
        weight_sum += robust_weight;
      }
      zoom += step_sum / weight_sum;
    }
  }
  const double median_zoom = ComputeMedian(zooms);
  for (double& zoom : zooms) zoom -= median_zoom;
  return zooms;
}

}  // namespace relievo
