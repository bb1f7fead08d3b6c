#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "pipeline/report/rmse_entry.h"
#include "pipeline/report/sections.h"
#include "pipeline/stages/tie_point_gsd.h"

namespace relievo {
namespace {

// Indexed by `GeoreferenceSource`. A model with a CRS but no source has known poses.
constexpr std::array kGeoreferenceSourceNames = {"known_poses", "scale_bars", "gnss", "gcps"};

OrderedJson ToJsonArray(const Eigen::Vector3d& vector) {
  return {vector.x(), vector.y(), vector.z()};
}

OrderedJson ToRoundedJsonArray(const Eigen::Vector3d& vector) {
  return ToJsonArray(vector.unaryExpr(&RoundTo4Decimals));
}

void AddGnssEntries(const Georeference& georeference, const SparseModel& model, double gsd_m,
                    OrderedJson& section) {
  std::vector<Eigen::Vector3d> residuals_m;
  for (const ImagePriorSummary& image : georeference.summary.images) {
    if (!georeference.survey.images.at(image.image_id).gnss_position) continue;
    const Eigen::Vector3d residual_m(image.gnss_residual_m.data());
    if (!std::isnan(residual_m.x())) residuals_m.push_back(residual_m);
    OrderedJson outliers = OrderedJson::array();
    if (image.is_position_outlier) outliers.push_back("position");
    if (image.is_height_outlier) outliers.push_back("altitude");
    if (image.has_position_jump) outliers.push_back("jump");
    if (image.is_attitude_outlier) outliers.push_back("attitude");
    section["gnss_residuals"].push_back({{"image_name", model.images.at(image.image_id).name},
                                         {"flight_index", image.flight_index},
                                         {"residual_m", ToRoundedJsonArray(residual_m)},
                                         {"outliers", outliers}});
  }
  section["gnss_rmse"] = CreateRmseEntry(residuals_m, gsd_m);
  if (const double lag_s = georeference.summary.gnss.lag_s; !std::isnan(lag_s))
    section["gnss_lag_s"] = RoundTo4Decimals(lag_s);
  for (const FlightSummary& flight : georeference.summary.flights) {
    section["flights"].push_back(
        {{"gnss_bias_m", ToRoundedJsonArray(Eigen::Vector3d(flight.gnss_bias_m.data()))},
         {"height_drift_m", RoundTo4Decimals(flight.height_drift_m)}});
  }
}

std::string GetMarkerRoleName(const Georeference& georeference, size_t marker_index) {
  if (!georeference.triangulated_markers[marker_index].position ||
      std::ranges::contains(georeference.summary.outlier_gcp_indices, marker_index))
    return "unused";
  const Marker& marker = georeference.survey.markers[marker_index];
  return marker.role == Marker::Role::kCheckpoint ? "checkpoint" : "gcp";
}

void AddMarkerEntries(const Georeference& georeference, double gsd_m, OrderedJson& section) {
  std::map<std::string, std::vector<Eigen::Vector3d>> residuals_by_role;
  for (size_t i = 0; i < georeference.triangulated_markers.size(); ++i) {
    const Marker& marker = georeference.survey.markers[i];
    const TriangulatedMarker& triangulation = georeference.triangulated_markers[i];
    if (marker.role == Marker::Role::kScaleBarEnd) continue;
    const std::string role = GetMarkerRoleName(georeference, i);
    OrderedJson entry = {{"label", marker.label}, {"role", role}};
    if (triangulation.position) {
      const Eigen::Vector3d residual_m = ComputeMarkerResidual(georeference, i);
      residuals_by_role[role].push_back(residual_m);
      entry["residual_m"] = ToRoundedJsonArray(residual_m);
    }
    entry["observations"] = OrderedJson::array();
    for (size_t j = 0; j < marker.observations.size(); ++j) {
      entry["observations"].push_back(
          {{"image_name", marker.observations[j].image_name},
           {"line_number", marker.observations[j].line_number},
           {"reprojection_error_px", RoundTo4Decimals(triangulation.reprojection_errors_px[j])},
           {"inlier", bool{triangulation.inlier_mask[j]}}});
    }
    section["markers"].push_back(entry);
  }
  section["gcp_rmse"] = CreateRmseEntry(residuals_by_role["gcp"], gsd_m);
  section["checkpoint_rmse"] = CreateRmseEntry(residuals_by_role["checkpoint"], gsd_m);
}

void AddScaleBarEntries(const Georeference& georeference, OrderedJson& section) {
  for (const ScaleBar& bar : georeference.survey.scale_bars) {
    const auto& position1 = georeference.triangulated_markers[bar.first_marker_index].position;
    const auto& position2 = georeference.triangulated_markers[bar.second_marker_index].position;
    section["scale_bars"].push_back(
        {{"from_label", georeference.survey.markers[bar.first_marker_index].label},
         {"to_label", georeference.survey.markers[bar.second_marker_index].label},
         {"length_m", bar.length_m},
         {"residual_m",
          position1 && position2 ? (*position1 - *position2).norm() - bar.length_m : NAN}});
  }
}

OrderedJson CreateTransformationEntry(const DatumTransformation& transformation) {
  return {{"name", transformation.name},
          {"accuracy_m", RoundTo4Decimals(transformation.accuracy_m.value_or(NAN))},
          {"ballpark", transformation.is_ballpark},
          {"missing_grids", transformation.missing_grid_names}};
}

OrderedJson CreateMapsEntry(const MapStatistics& statistics) {
  return {{"gsd_m", statistics.gsd_m},
          {"orthomosaic_pixel_size_m", statistics.ortho_pixel_size_m},
          {"dsm_cell_size_m", statistics.dsm_cell_size_m},
          {"contour_interval_m", statistics.contour_interval_m},
          {"area_m2", std::round(statistics.area_m2)},
          {"measured_fraction", RoundTo4Decimals(statistics.measured_fraction)},
          {"covered_fraction", RoundTo4Decimals(statistics.covered_fraction)}};
}

// Returns the compound or 3D CRS that defines the heights of the outputs, if there is one.
std::optional<Crs> FindOutputHeightCrs(const RunContext& context) {
  const Georeference& georeference = context.georeference;
  if (georeference.crs->height_datum != HeightDatum::kUnknown) return georeference.crs;
  if (georeference.height_datum != HeightDatum::kGeoid) return std::nullopt;
  const SurveyReferenceSystems& inputs = context.inputs.survey.reference_systems;
  return HasInlierGcpHeights(georeference) ? inputs.marker_crs : inputs.gnss_height_reference.crs;
}

void AddCrsEntries(const RunContext& context, OrderedJson& section) {
  const Georeference& georeference = context.georeference;
  const Crs& crs = *georeference.crs;
  section["crs"] = crs.code;
  section["crs_name"] = crs.name;
  const char* earth_crs_type = crs.is_geographic ? "geographic" : "projected";
  section["crs_type"] = crs.is_local ? "site_grid" : earth_crs_type;
  section["crs_unit"] = crs.unit;
  if (!crs.is_geographic) section["crs_unit_m"] = crs.meters_per_unit;
  section["height_unit"] = crs.height_unit;
  section["height_unit_m"] = crs.meters_per_height_unit;
  section["height_datum"] = ToString(georeference.height_datum);
  // A compound CRS is named "HORIZONTAL + VERTICAL".
  constexpr std::string_view kSeparator = " + ";
  if (const auto height_crs = FindOutputHeightCrs(context);
      height_crs && height_crs->name.contains(kSeparator))
    section["vertical_crs_name"] =
        height_crs->name.substr(height_crs->name.rfind(kSeparator) + kSeparator.size());
  section["file_offset"] = ToJsonArray(georeference.frame.file_offset);
}

}  // namespace

std::optional<double> GetMetersPerModelUnit(const RunContext& context) {
  const Georeference& georeference = context.georeference;
  if (context.is_scale_metric || georeference.summary.source != GeoreferenceSource::kNone) return 1;
  // Known poses are in the unit of their CRS.
  return georeference.crs.transform([](const Crs& crs) { return crs.meters_per_unit; });
}

double ComputeReportGsdM(const RunContext& context) {
  if (context.map_statistics) return context.map_statistics->gsd_m;
  return ComputeTiePointGsd(context.model, 0.5) * GetMetersPerModelUnit(context).value_or(1);
}

OrderedJson CreateGeoreferenceSection(const RunContext& context) {
  const Georeference& georeference = context.georeference;
  const GeoreferenceSource source = georeference.summary.source;
  if (!georeference.crs && source == GeoreferenceSource::kNone) return nullptr;
  OrderedJson section;
  section["source"] = kGeoreferenceSourceNames[std::to_underlying(source)];
  if (georeference.crs) AddCrsEntries(context, section);
  if (const auto& transformation = georeference.horizontal_transformation)
    section["horizontal_transformation"] = CreateTransformationEntry(*transformation);
  if (const auto& transformation = georeference.vertical_transformation)
    section["vertical_transformation"] = CreateTransformationEntry(*transformation);
  if (georeference.origin_wgs84) section["origin_wgs84"] = ToJsonArray(*georeference.origin_wgs84);
  if (const double bound_rad = georeference.summary.tilt_error_bound_rad; !std::isnan(bound_rad))
    section["tilt_error_bound_deg"] = RoundTo4Decimals(bound_rad / kRadiansPerDegree);
  if (const auto& discrepancy = georeference.summary.control_discrepancy) {
    section["control_relative_to_gnss"] = {
        {"offset_m", ToRoundedJsonArray(Eigen::Vector3d(discrepancy->offset_m.data()))},
        {"heading_deg", RoundTo4Decimals(discrepancy->heading_rad / kRadiansPerDegree)},
        {"scale", RoundTo4Decimals(discrepancy->scale)}};
  }
  const double gsd_m = ComputeReportGsdM(context);
  section["gsd_m"] = gsd_m;
  AddGnssEntries(georeference, context.model, gsd_m, section);
  AddMarkerEntries(georeference, gsd_m, section);
  AddScaleBarEntries(georeference, section);
  if (context.map_statistics) section["maps"] = CreateMapsEntry(*context.map_statistics);
  return section;
}

}  // namespace relievo
