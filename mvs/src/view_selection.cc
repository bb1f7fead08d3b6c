#include "relievo/mvs/view_selection.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "mvs/src/nearby_views.h"
#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

constexpr size_t kMinSharedPointCount = 4;

double ComputeAngleRad(const Eigen::Vector3d& a, const Eigen::Vector3d& b) {
  return std::atan2(a.cross(b).norm(), a.dot(b));
}

// A small triangulation angle constrains depth poorly; a large one distorts the matching windows.
double ComputeAngleWeight(double angle_rad) {
  constexpr double kOptimumRad = 10 * kRadiansPerDegree;
  constexpr double kStddevRad = 18 * kRadiansPerDegree;
  if (angle_rad < kOptimumRad) return std::pow(angle_rad / kOptimumRad, 1.5);
  return std::exp(-0.5 * std::pow((angle_rad - kOptimumRad) / kStddevRad, 2));
}

double ComputeScaleWeight(double gsd_ratio) {
  constexpr double kMaxUnpenalizedRatio = 1.25;
  return std::min(1.0, std::pow(kMaxUnpenalizedRatio / std::max(gsd_ratio, 1 / gsd_ratio), 3));
}

struct SharedPoint {
  size_t index;
  double weight;
};

// Greedy weighted set cover. `candidates` maps a view index to the points that the view shares with
// the reference view.
std::vector<int> SelectByCoverage(std::map<int, std::vector<SharedPoint>> candidates,
                                  size_t point_count, int max_source_count) {
  std::erase_if(candidates,
                [](const auto& entry) { return entry.second.size() < kMinSharedPointCount; });
  std::vector<double> uncovered_fractions(point_count, 1);
  std::vector<int> selected_indices;
  while (std::ssize(selected_indices) < max_source_count) {
    int best_index = -1;
    double best_gain = 0;
    for (const auto& [view_index, shared_points] : candidates) {
      double gain = 0;
      for (const SharedPoint& point : shared_points) {
        gain += point.weight * uncovered_fractions[point.index];
      }
      if (gain > best_gain) std::tie(best_index, best_gain) = std::pair(view_index, gain);
    }
    if (best_index < 0) break;
    for (const SharedPoint& point : candidates[best_index]) {
      uncovered_fractions[point.index] *= 1 - 0.5 * point.weight;
    }
    candidates.erase(best_index);
    selected_indices.push_back(best_index);
  }
  return selected_indices;
}

ViewSelection SelectSourcesForView(std::span<const View> views,
                                   std::span<const Eigen::Vector3d> centers, int reference_index,
                                   std::span<const TiePoint* const> observed_points,
                                   int max_source_count) {
  const View& reference = views[reference_index];
  std::vector<float> inverse_depths;
  std::map<int, std::vector<SharedPoint>> candidates;
  for (const TiePoint* point : observed_points) {
    const double depth = (reference.cam_from_world * point->position).z();
    if (!(depth > 0)) continue;
    for (const int source_index : point->view_indices) {
      const View& source = views[source_index];
      const double source_depth = (source.cam_from_world * point->position).z();
      const double angle_rad = ComputeAngleRad(centers[reference_index] - point->position,
                                               centers[source_index] - point->position);
      if (!(source_depth > 0) || angle_rad < 0.5 * kRadiansPerDegree ||
          angle_rad > 70 * kRadiansPerDegree) {
        continue;
      }
      const double gsd_ratio = depth / reference.camera.fx / (source_depth / source.camera.fx);
      candidates[source_index].push_back(
          {inverse_depths.size(), ComputeAngleWeight(angle_rad) * ComputeScaleWeight(gsd_ratio)});
    }
    inverse_depths.push_back(static_cast<float>(1 / depth));
  }
  if (inverse_depths.empty()) return {};
  // The foreground, such as the ground below the camera, often has no tie points.
  constexpr float kForegroundFactor = 2;
  return {
      SelectByCoverage(std::move(candidates), inverse_depths.size(), max_source_count),
      {ComputeMedian(inverse_depths), kForegroundFactor * ComputeQuantile(inverse_depths, 0.98)}};
}

}  // namespace

std::vector<TiePoint> ExtractTiePoints(const SparseModel& model, std::span<const View> views,
                                       std::span<const uint32_t> image_ids) {
  std::map<uint32_t, std::vector<int>> view_indices_by_image_id;
  for (int i = 0; i < std::ssize(image_ids); ++i)
    view_indices_by_image_id[image_ids[i]].push_back(i);
  std::vector<TiePoint> tie_points;
  for (const auto& [point_id, point] : model.points) {
    TiePoint tie_point{point.position};
    int image_count = 0;
    for (const TrackElement& element : point.track) {
      const auto entry = view_indices_by_image_id.find(element.image_id);
      if (entry == view_indices_by_image_id.end()) continue;
      const size_t previous_view_count = tie_point.view_indices.size();
      for (const int view_index : entry->second) {
        const View& view = views[view_index];
        if ((entry->second.size() == 1 ||
             view.camera.IsInFrustum(view.cam_from_world * point.position)) &&
            !std::ranges::contains(tie_point.view_indices, view_index))
          tie_point.view_indices.push_back(view_index);
      }
      if (tie_point.view_indices.size() > previous_view_count) ++image_count;
    }
    if (image_count >= 2) tie_points.push_back(std::move(tie_point));
  }
  return tie_points;
}

std::vector<ViewSelection> SelectSourceViews(std::span<const View> views,
                                             std::span<const TiePoint> tie_points,
                                             int max_source_count) {
  std::vector<Eigen::Vector3d> centers;
  for (const View& view : views) centers.push_back(view.cam_from_world.Center());
  std::vector<std::vector<const TiePoint*>> points_by_view(views.size());
  for (const TiePoint& point : tie_points) {
    for (const int view_index : point.view_indices) points_by_view.at(view_index).push_back(&point);
  }
  std::vector<ViewSelection> selections(views.size());
  ParallelFor(static_cast<int>(views.size()), [&](int i) {
    selections[i] = SelectSourcesForView(views, centers, i, points_by_view[i], max_source_count);
  });
  return selections;
}

ViewSelection SelectSourceViewsByPose(std::span<const View> views, int reference_index) {
  const Eigen::Vector3d center = views[reference_index].cam_from_world.Center();
  const auto compute_baseline = [&](int view_index) {
    return (views[view_index].cam_from_world.Center() - center).norm();
  };
  const auto compute_axis_cosine = [&](int view_index) {
    return (views[view_index].cam_from_world.rotation *
            (views[reference_index].cam_from_world.rotation.conjugate() * Eigen::Vector3d::UnitZ()))
        .z();
  };
  // Centers that are closer than this belong to views of one image.
  double min_baseline = 0;
  for (int i = 0; i < std::ssize(views); ++i)
    min_baseline = std::max(min_baseline, 1e-7 * compute_baseline(i));
  // Of the views of each other image, only the one with the most similar direction is a candidate.
  std::vector<int> nearby_indices;
  for (const int view_index : FindNearbyViews(views, views[reference_index], 64)) {
    if (compute_baseline(view_index) <= min_baseline) continue;
    const auto sibling = std::ranges::find_if(nearby_indices, [&](int other_index) {
      return (views[other_index].cam_from_world.Center() -
              views[view_index].cam_from_world.Center())
                 .norm() <= min_baseline;
    });
    if (sibling == nearby_indices.end()) {
      nearby_indices.push_back(view_index);
    } else if (compute_axis_cosine(view_index) > compute_axis_cosine(*sibling)) {
      *sibling = view_index;
    }
  }
  // The nearest views may be video frames with a very short baseline, so farther ones are included.
  ViewSelection selection;
  for (const size_t rank : {0, 1, 3, 9}) {
    if (rank < nearby_indices.size()) selection.source_indices.push_back(nearby_indices[rank]);
  }
  if (selection.source_indices.empty()) return {};
  const auto inverse_baseline =
      static_cast<float>(1 / compute_baseline(selection.source_indices[0]));
  selection.inverse_depth_range = {inverse_baseline / 10, inverse_baseline};
  return selection;
}

std::span<const int> GetMatchedSourceIndices(const ViewSelection& selection) {
  return std::span(selection.source_indices)
      .first(std::min(selection.source_indices.size(), kMatchedSourceCount));
}

void CheckViewsOverlap(std::span<const ViewSelection> selections) {
  const auto has_source = [](const ViewSelection& selection) {
    return !selection.source_indices.empty();
  };
  if (std::ranges::any_of(selections, has_source)) return;
  throw Error(
      "the images do not overlap: no two cameras observe the same surface from different "
      "positions");
}

}  // namespace relievo
