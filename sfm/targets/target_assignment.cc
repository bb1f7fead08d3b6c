#include <algorithm>
#include <cmath>
#include <ranges>

#include "relievo/core/statistics.h"
#include "relievo/core/text.h"
#include "relievo/sfm/targets.h"
#include "sfm/gravity/point_scatter.h"
#include "sfm/priors/gnss_alignment.h"
#include "sfm/priors/view_geometry.h"
#include "sfm/targets/constellation_matching.h"
#include "sfm/targets/target_tracks.h"

namespace relievo {
namespace {

// Returns the number at the end of `label`, or -1.
int ParseLabelNumber(std::string_view label) {
  return ParseNumber<int>(label.substr(label.find_last_not_of("0123456789") + 1)).value_or(-1);
}

ConstellationPrior CreateGnssPrior(const GnssAlignment& gnss, const SparseModel& model) {
  // Also for RTK, whose base station or datum may differ from those of the points.
  constexpr double kOffsetStddevM = 3, kMinRelativeStddev = 0.005;
  const double scale = gnss.gnss_from_model.scale;
  // The rectangle that the cameras fill, plus a footprint of about their distance.
  const Eigen::Vector3d sides_m =
      scale * (std::sqrt(12) * ComputeCameraScatter(model).stddevs.array() +
               ComputeViewGeometry(model).median_depth);
  return {kOffsetStddevM, std::max(kMinRelativeStddev, gnss.relative_scale_stddev),
          sides_m[1] * sides_m[2]};
}

class TargetAssigner {
 public:
  TargetAssigner(const Survey& survey, const SparseModel& model, std::span<const TargetView> views)
      : survey_(survey),
        views_(views),
        tracks_(TriangulateTargets(views, kMaxClutterCount + 2 * survey.markers.size())) {
    const std::optional<GnssAlignment> gnss =
        AlignToGnss(survey, model, Eigen::Vector3d::UnitZ(), /*is_upright=*/false);
    if (gnss) level_from_model_ = gnss->gnss_from_model;
    if (gnss && !survey.has_local_gcp_frame) constellation_.prior = CreateGnssPrior(*gnss, model);
    constellation_.min_stddev_m = survey.gcp_stddev_m.x();
    for (const TargetTrack& track : tracks_)
      constellation_.targets.push_back({level_from_model_ * track.position, track.score});
    const std::vector<TriangulatedMarker> triangulated = TriangulateMarkers(model, survey.markers);
    for (size_t i = 0; i < survey.markers.size(); ++i) {
      if (survey.markers[i].role == Marker::Role::kScaleBarEnd) continue;
      marker_indices_.push_back(i);
      constellation_.points.push_back(CreatePoint(survey.markers[i], triangulated[i], model));
    }
  }

  TargetAssignment Assign() const {
    const ConstellationMatch match = ExtendByAppearance(MatchConstellation(constellation_));
    TargetAssignment assignment{std::vector<AssignedTarget>(survey_.markers.size()),
                                constellation_.prior.has_value()};
    for (const auto& [point, matched_index, marker_index] :
         std::views::zip(constellation_.points, match.target_indices, marker_indices_)) {
      // A user's mark identifies the target even if the coordinates are wrong.
      const int index = point.IsMarked() ? point.hinted_target_index : matched_index;
      AssignedTarget& target = assignment.targets[marker_index];
      if (index >= 0 && index < std::ssize(tracks_)) {
        target = ProjectTrack(tracks_[index]);
      } else if (match.world_from_targets) {
        target.is_in_view = IsInView(point.position_m, match);
      }
    }
    if (!match.world_from_targets) assignment.failure_reason = DescribeFailure(match);
    return assignment;
  }

 private:
  static constexpr size_t kMaxClutterCount = 300;

  // Returns the index of the best track that agrees with the `marker`'s observations, or -1.
  int FindMarkedTrack(const Marker& marker, const TriangulatedMarker& triangulated,
                      const SparseModel& model) const {
    const auto agrees = [&](const TargetTrack& track) {
      int agreeing_count = 0, disagreeing_count = 0;
      for (const auto& [mark, is_inlier] :
           std::views::zip(marker.observations, triangulated.inlier_mask)) {
        const auto view = std::ranges::find(views_, mark.image_name, [&](const TargetView& v) {
          return std::string_view(model.images.at(v.image_id).name);
        });
        if (view == views_.end() || (triangulated.position && !is_inlier)) continue;
        const std::optional<Eigen::Vector2d> pixel = view->Project(track.position);
        const double tolerance_px =
            view->tolerance_px + track.radius / view->ComputePixelSize(track.position) / 4;
        ++(pixel && (*pixel - mark.pixel).norm() < tolerance_px ? agreeing_count
                                                                : disagreeing_count);
      }
      return agreeing_count > disagreeing_count;
    };
    const auto track = std::ranges::find_if(tracks_, agrees);
    return track == tracks_.end() ? -1 : static_cast<int>(track - tracks_.begin());
  }

  // Appends a target for a marker whose observations are of something else than a detected one.
  ConstellationPoint CreatePoint(const Marker& marker, const TriangulatedMarker& triangulated,
                                 const SparseModel& model) {
    ConstellationPoint point{marker.position};
    if (survey_.has_nominal_gcp_heights) point.position_m.z() = NAN;
    if (!marker.observations.empty()) {
      point.hint_probability = 1;
      point.hinted_target_index = FindMarkedTrack(marker, triangulated, model);
      if (point.hinted_target_index < 0 && triangulated.position) {
        std::vector<ConstellationTarget>& targets = constellation_.targets;
        point.hinted_target_index = static_cast<int>(targets.size());
        targets.push_back({level_from_model_ * *triangulated.position, 1e-6});
      }
    } else if (const int number = ParseLabelNumber(marker.label);
               number >= 0 && std::ranges::count(tracks_, number, &TargetTrack::code) == 1) {
      point.hint_probability = 0.7;
      point.hinted_target_index = static_cast<int>(
          std::ranges::find(tracks_, number, &TargetTrack::code) - tracks_.begin());
    }
    return point;
  }

  // A survey's targets are usually alike, so those that resemble the assigned ones are likelier.
  ConstellationMatch ExtendByAppearance(ConstellationMatch match) const {
    constexpr double kMaxRadiusRatio = 1.3, kDissimilarScoreFactor = 0.5, kMaxScoreGain = 2;
    constexpr size_t kMinSimilarCount = 3;
    if (!match.world_from_targets || !std::ranges::contains(match.target_indices, -1)) return match;
    Constellation constellation = constellation_;
    for (const auto& [track, target] : std::views::zip(tracks_, constellation.targets)) {
      std::vector<double> similar_scores;
      for (const int index : match.target_indices) {
        if (index < 0 || index >= std::ssize(tracks_)) continue;
        const TargetTrack& assigned = tracks_[index];
        if (assigned.kind == track.kind &&
            std::abs(std::log(assigned.radius / track.radius)) < std::log(kMaxRadiusRatio))
          similar_scores.push_back(assigned.score);
      }
      // A target at the edge of the flight has a low score only because few images show it.
      target.score =
          similar_scores.size() < kMinSimilarCount
              ? kDissimilarScoreFactor * track.score
              : std::min(kMaxScoreGain * track.score, ComputeMedian(std::move(similar_scores)));
    }
    ConstellationMatch extended = MatchConstellation(constellation);
    const auto is_kept = [](int old_index, int new_index) {
      return old_index < 0 || old_index == new_index;
    };
    return std::ranges::equal(match.target_indices, extended.target_indices, is_kept) ? extended
                                                                                      : match;
  }

  AssignedTarget ProjectTrack(const TargetTrack& track) const {
    AssignedTarget target;
    for (const auto [view_index, detection_index] : track.observations)
      target.detections[views_[view_index].image_id] =
          views_[view_index].detections[detection_index];
    for (const TargetView& view : views_) {
      const std::optional<Eigen::Vector2d> pixel = view.Project(track.position);
      if (!pixel || target.detections.contains(view.image_id)) continue;
      const auto radius_px =
          static_cast<float>(track.radius / view.ComputePixelSize(track.position));
      target.predictions[view.image_id] = {{*pixel, radius_px, 0, track.kind, track.code},
                                           view.tolerance_px};
    }
    return target;
  }

  bool IsInView(Eigen::Vector3d position_m, const ConstellationMatch& match) const {
    if (std::isnan(position_m.z())) {
      std::vector<double> heights_m;
      for (const int index : match.target_indices) {
        if (index >= 0)
          heights_m.push_back(
              (*match.world_from_targets * constellation_.targets[index].position).z());
      }
      position_m.z() = ComputeMedian(std::move(heights_m));
    }
    const Eigen::Vector3d position =
        (*match.world_from_targets * level_from_model_).Inverse() * position_m;
    return std::ranges::count_if(views_, [&](const TargetView& view) {
             return view.Project(position).has_value();
           }) >= 2;
  }

  std::string DescribeFailure(const ConstellationMatch& match) const {
    std::string reason =
        match.is_ambiguous
            ? "the points fit the targets in several ways, as a symmetric layout does"
            : "the layout of the points does not match any targets with certainty";
    if (!constellation_.prior)
      reason +=
          "; approximate image positions (--geo), or the marks of two distant points, may resolve "
          "that";
    return reason;
  }

  const Survey& survey_;
  std::span<const TargetView> views_;
  std::vector<TargetTrack> tracks_;  // The first targets of `constellation_`.
  Sim3 level_from_model_;            // To the frame of those targets.
  Constellation constellation_{};
  std::vector<size_t> marker_indices_;  // One for each point of `constellation_`.
};

}  // namespace

TargetAssignment AssignTargets(
    const Survey& survey, const SparseModel& model,
    const std::map<uint32_t, std::vector<TargetDetection>>& detections_by_image_id) {
  const std::vector<TargetView> views = CreateTargetViews(model, detections_by_image_id);
  return TargetAssigner(survey, model, views).Assign();
}

}  // namespace relievo
