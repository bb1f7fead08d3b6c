#include "pipeline/control/control_evaluation.h"

#include <algorithm>
#include <optional>
#include <span>

#include "relievo/core/statistics.h"
#include "relievo/geo/georeference.h"
#include "relievo/sfm/gcp_consensus.h"

namespace relievo {
namespace {

using PointSource = PointEvaluation::Source;

// Without a triangulation, the first mark that has a surface behind it locates the point.
PointEvaluation LocateMarkedPoint(const MarkingScene& scene,
                                  std::span<const MarkerObservation> marks) {
  PointEvaluation point;
  const TriangulatedMarker triangulation = scene.TriangulateMarks(marks);
  if (triangulation.position) {
    point.source = PointSource::kTriangulation;
    point.position = *triangulation.position;
  }
  size_t registered_count = 0;
  for (const MarkerObservation& mark : marks) {
    const MarkingImage* image = scene.FindImage(mark.image_name);
    if (image == nullptr) continue;
    ++registered_count;
    if (point.source != PointSource::kNone) continue;
    const std::optional<PixelRay> ray = image->ComputeRay(mark.pixel);
    const std::optional<double> distance =
        ray ? scene.IntersectSurface(*image, *ray) : std::nullopt;
    if (!distance) continue;
    point.source = PointSource::kOneMark;
    point.mark_ray = *distance * ray->direction;
    point.position = ray->origin + point.mark_ray;
  }
  for (size_t i = 0; i < marks.size(); ++i) {
    const MarkingImage* image =
        registered_count < 2 ? nullptr : scene.FindImage(marks[i].image_name);
    point.reprojection_errors_px.push_back(
        image != nullptr && point.source != PointSource::kNone
            ? image->ComputeReprojectionError(marks[i].pixel, point.position)
            : NAN);
    point.is_mark_outlier.push_back(image != nullptr && !triangulation.inlier_mask[i]);
  }
  return point;
}

// Returns the horizontal RMS radius of the points that have coordinates.
double ComputeSiteRadius(const ControlFrame& frame) {
  std::vector<PointCorrespondence> points;
  for (const Eigen::Vector3d& position_m : frame.positions_m) {
    if (!std::isnan(position_m.x())) points.push_back({position_m, position_m, 0});
  }
  return points.empty() ? 0 : ComputeHorizontalRmsRadius(points);
}

class ControlEvaluator {
 public:
  ControlEvaluator(const MarkingScene& scene, const RunGeoreference& run,
                   const ControlProject& project, const ControlFrame& frame)
      : scene_(scene), run_(run), project_(project), frame_(frame) {}

  ControlEvaluation Evaluate() {
    for (const Marker& marker : project_.markers)
      result_.points.push_back(LocateMarkedPoint(scene_, marker.observations));
    const ControlAlignment gcp_alignment = ComputeResiduals();
    ComputeScaleBarResiduals(gcp_alignment);
    PredictUnmarkedPoints();
    return std::move(result_);
  }

 private:
  bool HasCoordinates(size_t index) const { return !std::isnan(frame_.positions_m[index].x()); }

  PointCorrespondence GetCorrespondence(size_t index) const {
    constexpr double kOneMarkFactor = 3;
    const PointEvaluation& point = result_.points[index];
    // The lower bound is for points on one vertical line.
    const double stddev_m = std::max(kRelativeDeformation * site_radius_m_, 1e-4);
    return {point.position, frame_.positions_m[index],
            point.source == PointSource::kOneMark ? kOneMarkFactor * stddev_m : stddev_m};
  }

  Eigen::Vector3d ComputePointResidual(const Sim3& frame_from_model, size_t index) const {
    return frame_from_model * result_.points[index].position - frame_.positions_m[index];
  }

  // Returns the run's alignment if its report lists the residuals of exactly these GCPs.
  std::optional<ControlAlignment> FindAdjustedAlignment(std::span<const size_t> gcp_indices) const {
    // The report's rounding, and the error of the quadratic transform.
    const double tolerance_m = 2e-4 + 1e-6 * site_radius_m_;
    if (!frame_.frame_from_model || gcp_indices.empty() || gcp_indices.size() != run_.gcps.size())
      return std::nullopt;
    ControlAlignment alignment{ControlFit::kAdjusted, *frame_.frame_from_model};
    for (const size_t index : gcp_indices) {
      const Eigen::Array3d residual_m = ComputePointResidual(alignment.frame_from_model, index);
      const auto gcp = std::ranges::find_if(run_.gcps, [&](const RunGeoreference::Gcp& candidate) {
        const Eigen::Array3d reported_m = candidate.residual_m;
        return ((residual_m - reported_m).abs() < tolerance_m ||
                (residual_m.isNaN() && reported_m.isNaN()))
            .all();
      });
      if (gcp == run_.gcps.end()) return std::nullopt;
      alignment.inlier_mask.push_back(!gcp->is_outlier);
    }
    return alignment;
  }

  ControlAlignment ComputeResiduals() {
    std::vector<size_t> gcp_indices;
    std::vector<PointCorrespondence> gcps;
    for (size_t i = 0; i < result_.points.size(); ++i) {
      if (project_.markers[i].role != Marker::Role::kGcp ||
          result_.points[i].source != PointSource::kTriangulation)
        continue;
      gcp_indices.push_back(i);
      gcps.push_back(GetCorrespondence(i));
    }
    std::optional<ControlAlignment> alignment = FindAdjustedAlignment(gcp_indices);
    if (!alignment)
      alignment = AlignModelToControl(gcps, frame_.frame_from_model, scene_.up(), site_radius_m_);
    result_.fit = alignment->fit;
    if (result_.fit == ControlFit::kNone) return *alignment;
    result_.gsd_m = alignment->frame_from_model.scale * scene_.gsd();
    bool has_height_datum = result_.fit != ControlFit::kSimilarity;
    for (size_t i = 0; i < gcps.size(); ++i) {
      result_.points[gcp_indices[i]].is_outlier = !alignment->inlier_mask[i];
      has_height_datum |= alignment->inlier_mask[i] && !std::isnan(gcps[i].point_in_world.z());
    }
    for (size_t i = 0; i < result_.points.size(); ++i) {
      PointEvaluation& point = result_.points[i];
      if (point.source != PointSource::kTriangulation) continue;
      point.residual_m = ComputePointResidual(alignment->frame_from_model, i);
      if (!has_height_datum) point.residual_m.z() = NAN;
    }
    return *alignment;
  }

  // The scale is that of the GCPs, or else the median of the bars, which one bar cannot check.
  void ComputeScaleBarResiduals(const ControlAlignment& gcp_alignment) {
    std::vector<double> distances, scales;
    for (const ScaleBar& bar : project_.scale_bars) {
      const PointEvaluation &first = result_.points[bar.first_marker_index],
                            &second = result_.points[bar.second_marker_index];
      const bool is_triangulated =
          first.source == PointSource::kTriangulation && second.source == first.source;
      distances.push_back(is_triangulated ? (first.position - second.position).norm() : NAN);
      if (distances.back() > 0) scales.push_back(bar.length_m / distances.back());
    }
    double scale = NAN;
    if (gcp_alignment.fit >= ControlFit::kSimilarity) {
      scale = gcp_alignment.frame_from_model.scale;
    } else if (scales.size() >= 2) {
      std::ranges::sort(scales);
      scale = (scales[(scales.size() - 1) / 2] + scales[scales.size() / 2]) / 2;
    }
    for (size_t i = 0; i < distances.size(); ++i)
      result_.scale_bar_residuals_m.push_back(scale * distances[i] -
                                              project_.scale_bars[i].length_m);
  }

  void PredictUnmarkedPoints() {
    std::vector<PointCorrespondence> located;
    std::vector<size_t> unmarked_indices;
    for (size_t i = 0; i < result_.points.size(); ++i) {
      if (!HasCoordinates(i)) continue;
      if (result_.points[i].source == PointSource::kNone) {
        unmarked_indices.push_back(i);
      } else {
        located.push_back(GetCorrespondence(i));
      }
    }
    const ControlAlignment alignment =
        AlignModelToControl(located, frame_.frame_from_model, scene_.up(), site_radius_m_);
    if (AreControlAxesSwapped(located, scene_.up())) {
      result_.warnings.emplace_back(
          "The coordinates are a mirror image of the marked points, so X and Y may be swapped.");
    } else if (alignment.contradicts_georeference) {
      result_.warnings.emplace_back(
          "The marked points contradict the scale or heading of the current georeference. Check "
          "their labels, and the CRS and its unit.");
    }
    if (alignment.fit == ControlFit::kNone) return;
    std::vector<PointCorrespondence> inliers;
    for (size_t i = 0; i < located.size(); ++i) {
      if (alignment.inlier_mask[i]) inliers.push_back(located[i]);
    }
    const Sim3& frame_from_model = alignment.frame_from_model;
    const double default_height_m = (frame_from_model * scene_.center()).z();
    for (const size_t index : unmarked_indices) {
      PointEvaluation& point = result_.points[index];
      Eigen::Vector3d position_m = frame_.positions_m[index];
      if (std::isnan(position_m.z())) position_m.z() = default_height_m;
      point.source = PointSource::kCoordinates;
      point.position = frame_from_model.Inverse() * position_m;
      point.stddev =
          EstimatePredictionStddev(frame_from_model, inliers, position_m) / frame_from_model.scale;
    }
    MoveToSurface(frame_from_model, inliers, unmarked_indices);
  }

  double EstimatePredictionStddev(const Sim3& frame_from_model,
                                  std::span<const PointCorrespondence> inliers,
                                  const Eigen::Vector3d& position_m) const {
    constexpr double kGnssStddevM = 3, kGnssRelativeError = 0.02, kUncheckedRelativeError = 0.06;
    if (inliers.empty())
      return std::max(run_.is_from_gnss ? kGnssStddevM : 0, kRelativeDeformation * site_radius_m_);
    double min_distance_m = INFINITY;
    for (const PointCorrespondence& pair : inliers)
      min_distance_m =
          std::min(min_distance_m, (pair.point_in_world - position_m).head<2>().norm());
    // Two points fit any similarity, so only the georeference can check them.
    const double relative_error = inliers.size() >= 3       ? kRelativeDeformation
                                  : frame_.frame_from_model ? kGnssRelativeError
                                                            : kUncheckedRelativeError;
    return std::hypot(2 * ComputeRmse(frame_from_model, inliers), relative_error * min_distance_m);
  }

  // GPS altitudes are often tens of meters off, so the tie points correct the heights, by as much
  // as the marked points leave possible.
  void MoveToSurface(const Sim3& frame_from_model, std::span<const PointCorrespondence> inliers,
                     std::span<const size_t> indices) {
    const Eigen::Vector3d& up = scene_.up();
    std::vector<Eigen::Array2d> ranges;  // Of the surface, relative to each point.
    std::vector<double> offsets;
    for (const size_t index : indices) {
      const Eigen::Vector3d& position = result_.points[index].position;
      const std::optional<Eigen::Array2d> range = scene_.FindSurfaceHeightRange(position);
      if (!range) return;
      ranges.emplace_back(*range - up.dot(position));
      if (!std::isnan(frame_.positions_m[index].z())) offsets.push_back(ranges.back().mean());
    }
    const auto height_count = std::ranges::count_if(inliers, [](const PointCorrespondence& pair) {
      return !std::isnan(pair.point_in_world.z());
    });
    const double datum_offset = height_count > 0 || offsets.empty() ? 0 : ComputeMedian(offsets);
    // Three heights fit any tilt, so only a fourth checks them.
    const double max_correction =
        height_count > 3 ? 3 * ComputeRmse(frame_from_model, inliers) / frame_from_model.scale
                         : INFINITY;
    for (size_t i = 0; i < indices.size(); ++i) {
      const double correction =
          std::isnan(frame_.positions_m[indices[i]].z())
              ? ranges[i].mean()
              : std::clamp(std::clamp(datum_offset, ranges[i][0], ranges[i][1]), -max_correction,
                           max_correction);
      result_.points[indices[i]].position += correction * up;
    }
  }

  const MarkingScene& scene_;
  const RunGeoreference& run_;
  const ControlProject& project_;
  const ControlFrame& frame_;
  const double site_radius_m_ = ComputeSiteRadius(frame_);
  ControlEvaluation result_;
};

}  // namespace

ControlEvaluation EvaluateControl(const MarkingScene& scene, const RunGeoreference& run,
                                  const ControlProject& project, ControlFrame frame) {
  if (HasNominalGcpHeights(project.markers)) {
    for (Eigen::Vector3d& position_m : frame.positions_m) position_m.z() = NAN;
  }
  return ControlEvaluator(scene, run, project, frame).Evaluate();
}

}  // namespace relievo
