#include "pipeline/control/control_json.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "pipeline/control/point_views.h"
#include "pipeline/report/rmse_entry.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

// Indexed by `Marker::Role`, `ControlFit` and `PointEvaluation::Source`.
constexpr std::array kControlRoleNames = {"gcp", "checkpoint", "scale_bar_end"};
constexpr std::array kControlFitNames = {"none", "georeference", "offset", "similarity",
                                         "adjusted"};
constexpr std::array kPointSourceNames = {"none", "coordinates", "one_mark", "triangulation"};

OrderedJson SerializePixel(const Eigen::Vector2d& pixel) { return {pixel.x(), pixel.y()}; }

OrderedJson SerializeMarks(std::span<const MarkerObservation> marks) {
  OrderedJson entries = OrderedJson::array();
  for (const MarkerObservation& mark : marks)
    entries.push_back({{"image", mark.image_name}, {"pixel", SerializePixel(mark.pixel)}});
  return entries;
}

std::vector<MarkerObservation> ParseMarks(const OrderedJson& entries) {
  std::vector<MarkerObservation> marks;
  for (const OrderedJson& entry : entries) {
    const OrderedJson& pixel = entry.at("pixel");
    marks.push_back({entry.at("image"), {pixel.at(0).get<double>(), pixel.at(1).get<double>()}});
  }
  return marks;
}

Marker ParseControlPoint(const OrderedJson& entry) {
  const std::string role_name = entry.at("role");
  const auto* role = std::ranges::find(kControlRoleNames, role_name);
  if (role == kControlRoleNames.end()) throw Error("'{}' is not the role of a point", role_name);
  Marker marker{.label = entry.at("label"),
                .role = static_cast<Marker::Role>(role - kControlRoleNames.begin()),
                .observations = ParseMarks(entry.at("marks"))};
  for (int axis = 0; axis < 3; ++axis) {
    if (const OrderedJson& value = entry.at("position").at(axis); !value.is_null())
      marker.position[axis] = value.get<double>();
  }
  return marker;
}

// Returns the clockwise quarter turns that show `image` upright. A view that is nearer to vertical
// than to horizontal has no upright orientation.
int ComputeQuarterTurnCount(const MarkingImage& image, const Eigen::Vector3d& up) {
  const Eigen::Vector3d up_in_cam = image.cam_from_world.rotation * up;
  if (std::abs(up_in_cam.z()) > up_in_cam.head<2>().norm()) return 0;
  const double angle_rad =
      std::atan2(image.is_mirrored ? up_in_cam.x() : -up_in_cam.x(), -up_in_cam.y());
  return static_cast<int>(std::lround(2 * angle_rad / std::numbers::pi) + 4) % 4;
}

}  // namespace

OrderedJson SerializeControlProject(const ControlProject& project) {
  OrderedJson points = OrderedJson::array(), scale_bars = OrderedJson::array();
  for (size_t i = 0; i < project.markers.size(); ++i) {
    const Marker& marker = project.markers[i];
    points.push_back({{"label", marker.label},
                      {"role", kControlRoleNames[std::to_underlying(marker.role)]},
                      {"position", {marker.position.x(), marker.position.y(), marker.position.z()}},
                      {"marks", SerializeMarks(marker.observations)},
                      {"proposals", SerializeMarks(project.proposals[i])}});
  }
  for (const ScaleBar& bar : project.scale_bars) {
    scale_bars.push_back({{"from_label", project.markers[bar.first_marker_index].label},
                          {"to_label", project.markers[bar.second_marker_index].label},
                          {"length_m", bar.length_m},
                          {"stddev_m", bar.stddev_m}});
  }
  return {{"crs", project.crs_code},
          {"points", points},
          {"scale_bars", scale_bars},
          {"gcp_stddev_m", project.gcp_stddev_m}};
}

ControlProject ParseControlProject(const OrderedJson& json) {
  ControlProject project{.crs_code = json.at("crs"),
                         .gcp_stddev_m = json.value("gcp_stddev_m", 0.0)};
  for (const OrderedJson& entry : json.at("points")) {
    project.markers.push_back(ParseControlPoint(entry));
    project.proposals.push_back(ParseMarks(entry.at("proposals")));
  }
  ValidateControlProject(project);  // Bounds the search below.
  const auto find_endpoint = [&](const std::string& label) -> size_t {
    const auto is_endpoint = [&](const Marker& marker) {
      return marker.role == Marker::Role::kScaleBarEnd && marker.label == label;
    };
    return std::ranges::find_if(project.markers, is_endpoint) - project.markers.begin();
  };
  for (const OrderedJson& entry : json.at("scale_bars")) {
    project.scale_bars.push_back({find_endpoint(entry.at("from_label")),
                                  find_endpoint(entry.at("to_label")), entry.at("length_m"),
                                  entry.at("stddev_m")});
  }
  ValidateControlProject(project);
  return project;
}

OrderedJson SerializeMarkingImages(const MarkingScene& scene) {
  OrderedJson entries = OrderedJson::array();
  for (const MarkingImage& image : scene.images()) {
    entries.push_back({{"name", image.name},
                       {"width", image.size.width},
                       {"height", image.size.height},
                       {"quarter_turn_count", ComputeQuarterTurnCount(image, scene.up())}});
  }
  return entries;
}

OrderedJson SerializeControlEvaluation(const MarkingScene& scene, const ControlProject& project,
                                       const ControlEvaluation& evaluation) {
  OrderedJson points = OrderedJson::array();
  std::vector<Eigen::Vector3d> gcp_residuals_m, checkpoint_residuals_m;
  for (size_t i = 0; i < evaluation.points.size(); ++i) {
    const PointEvaluation& point = evaluation.points[i];
    const auto shows_point = [&](const MarkingImage& image) {
      return point.source != PointEvaluation::Source::kNone &&
             image.ProjectIntoRaster(point.position).has_value();
    };
    const Eigen::Vector3d& residual_m = point.residual_m;
    points.push_back({{"source", kPointSourceNames[std::to_underlying(point.source)]},
                      {"view_count", std::ranges::count_if(scene.images(), shows_point)},
                      {"reprojection_errors_px", point.reprojection_errors_px},
                      {"is_mark_outlier", point.is_mark_outlier},
                      {"residual_m", {residual_m.x(), residual_m.y(), residual_m.z()}},
                      {"is_outlier", point.is_outlier}});
    if (std::isnan(residual_m.x()) || point.is_outlier) continue;
    (project.markers[i].role == Marker::Role::kGcp ? gcp_residuals_m : checkpoint_residuals_m)
        .push_back(residual_m);
  }
  return {{"fit", kControlFitNames[std::to_underlying(evaluation.fit)]},
          {"points", points},
          {"gcp_rmse", CreateRmseEntry(gcp_residuals_m, evaluation.gsd_m)},
          {"checkpoint_rmse", CreateRmseEntry(checkpoint_residuals_m, evaluation.gsd_m)},
          {"scale_bar_residuals_m", evaluation.scale_bar_residuals_m},
          {"warnings", evaluation.warnings}};
}

OrderedJson SerializePointViews(const MarkingScene& scene, const PointEvaluation& point) {
  OrderedJson entries = OrderedJson::array();
  for (const PointView& view : PredictPointViews(scene, point)) {
    OrderedJson curve = OrderedJson::array();
    for (const Eigen::Vector2d& pixel : view.epipolar_curve) curve.push_back(SerializePixel(pixel));
    entries.push_back({{"image", view.image->name},
                       {"pixel", SerializePixel(view.pixel)},
                       {"stddev_px", view.stddev_px},
                       {"is_occluded", view.is_occluded},
                       {"epipolar_curve", curve}});
  }
  return entries;
}

OrderedJson SerializeImagePoints(const MarkingImage& image, const ControlProject& project,
                                 const ControlEvaluation& evaluation) {
  OrderedJson entries = OrderedJson::array();
  for (size_t i = 0; i < evaluation.points.size(); ++i) {
    if (evaluation.points[i].source == PointEvaluation::Source::kNone) continue;
    if (const auto pixel = image.ProjectIntoRaster(evaluation.points[i].position)) {
      entries.push_back({{"point_index", i},
                         {"label", project.markers[i].label},
                         {"pixel", SerializePixel(*pixel)}});
    }
  }
  return entries;
}

}  // namespace relievo
