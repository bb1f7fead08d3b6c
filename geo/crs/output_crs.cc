#include <algorithm>
#include <cmath>
#include <utility>

#include "geo/crs/datum_findings.h"
#include "relievo/core/error.h"
#include "relievo/core/point_statistics.h"
#include "relievo/core/statistics.h"
#include "relievo/geo/area_of_use.h"
#include "relievo/geo/crs_disambiguation.h"
#include "relievo/geo/georeference.h"

namespace relievo {
namespace {

// Returns the vertical reference of the adjusted model: that of the GCPs if an inlier GCP has a
// height, otherwise that of the GNSS altitudes, otherwise relative.
HeightReference SelectModelHeightReference(const SurveyReferenceSystems& reference_systems,
                                           const SurveyFrame& survey_frame,
                                           const Georeference& georeference) {
  if (georeference.survey.has_nominal_gcp_heights) return {HeightDatum::kRelative};
  if (HasInlierGcpHeights(georeference)) return GetHeightReference(*reference_systems.marker_crs);
  if (survey_frame.has_gnss_heights) return reference_systems.gnss_height_reference;
  return {HeightDatum::kRelative};
}

double ComputeMedianGnssStddevM(const Survey& survey) {
  constexpr double kUncorrectedStddevM = 5;
  std::vector<double> stddevs_m;
  for (const auto& [image_id, image] : survey.images) {
    if (!image.gnss_position) continue;
    const double stddev_m = image.gnss_position->horizontal_stddev_m;
    stddevs_m.push_back(stddev_m > 0 ? stddev_m : kUncorrectedStddevM);
  }
  return stddevs_m.empty() ? kUncorrectedStddevM : ComputeMedian(std::move(stddevs_m));
}

HorizontalReference SelectHorizontalReference(const SurveyReferenceSystems& reference_systems,
                                              const Georeference& georeference) {
  const std::optional<Crs>& marker_crs = reference_systems.marker_crs;
  const bool is_default_utm =
      !reference_systems.requested_crs && (!marker_crs || marker_crs->is_geographic);
  if (georeference.summary.source == GeoreferenceSource::kGcps)
    return {*marker_crs, georeference.survey.gcp_stddev_m.x(), is_default_utm};
  const Crs wgs84 = GetWgs84Crs();
  const Crs crs = reference_systems.gnss_crs.value_or(wgs84);
  return {crs, ComputeMedianGnssStddevM(georeference.survey),
          is_default_utm || crs.code == wgs84.code};
}

// Returns the frame of a model in meters whose origin is `origin_m` in the site grid `crs`.
MapFrame CreateSiteGridMapFrame(const Crs& crs, const Eigen::Vector3d& origin_m) {
  constexpr double kOffsetSteps = 1e6;  // Per unit. Removes the rounding errors of the conversion.
  MapFrame frame = MapFrame::FromAffine(
      Eigen::Affine3d::Identity(),
      (origin_m / crs.meters_per_unit * kOffsetSteps).array().round() / kOffsetSteps);
  frame.meters_per_unit.setConstant(crs.meters_per_unit);
  return frame;
}

void SetOutputCrs(const Crs& crs, const MapFrame& map_frame, HeightDatum height_datum,
                  Georeference& georeference) {
  georeference.frame.map_frame = map_frame;
  georeference.frame.file_offset = map_frame.offset;
  georeference.frame.crs_code = crs.code;
  georeference.crs = crs;
  georeference.height_datum = height_datum;
}

}  // namespace

bool HasInlierGcpHeights(const Georeference& georeference) {
  return std::ranges::any_of(FindInlierGcps(georeference), [&](size_t marker_index) {
    return !std::isnan(ComputeMarkerResidual(georeference, marker_index).z());
  });
}

void SelectOutputCrs(const SurveyReferenceSystems& reference_systems,
                     const SurveyFrame& survey_frame, const SparseModel& model,
                     Georeference& georeference, Progress& progress) {
  const HeightReference model_heights =
      SelectModelHeightReference(reference_systems, survey_frame, georeference);
  Crs crs = reference_systems.requested_crs.value_or(survey_frame.projected_crs);
  if (!survey_frame.tangent_plane) {
    if (georeference.summary.source != GeoreferenceSource::kGcps)
      throw Error("too few GCPs could be triangulated to relate the model to the site grid");
    return SetOutputCrs(crs, CreateSiteGridMapFrame(crs, survey_frame.site_grid_origin_m),
                        model_heights.datum, georeference);
  }

  const LocalTangentPlane& tangent_plane = *survey_frame.tangent_plane;
  const Eigen::Vector3d& site_wgs84 = tangent_plane.origin_wgs84();
  georeference.origin_wgs84 = site_wgs84;
  double radius_m = 100;
  for (const auto& [image_id, image] : model.images)
    radius_m = std::max(radius_m, 1.5 * image.cam_from_world.Center().norm());
  const HorizontalReference reference = SelectHorizontalReference(reference_systems, georeference);
  georeference.horizontal_transformation =
      FindHorizontalTransformation(reference.crs, crs, site_wgs84);
  if (georeference.horizontal_transformation)
    ReportHorizontalTransformation(*georeference.horizontal_transformation, reference, crs,
                                   progress);

  if (crs.height_datum != HeightDatum::kUnknown) {
    if (const std::optional<MapFrame> map_frame =
            model_heights.crs
                ? tangent_plane.FitMapFrame(reference.crs, crs, radius_m, model_heights.crs)
                : std::nullopt) {
      georeference.vertical_transformation =
          FindVerticalTransformation(*model_heights.crs, crs, site_wgs84);
      if (georeference.vertical_transformation)
        ReportVerticalTransformation(*georeference.vertical_transformation, progress);
      return SetOutputCrs(crs, *map_frame, crs.height_datum, georeference);
    }
    ReportUnconvertedHeights(model_heights, crs, site_wgs84, progress);
    // The outputs must not declare a datum that their heights are not in.
    crs = GetHorizontalCrs(crs);
  }
  SetOutputCrs(crs, *tangent_plane.FitMapFrame(reference.crs, crs, radius_m, std::nullopt),
               model_heights.datum, georeference);
}

void CheckCrsOfKnownPoses(const Crs& crs, const SparseModel& model, Progress& progress) {
  if (crs.is_geographic || crs.meters_per_height_unit != crs.meters_per_unit) {
    throw Error(
        "with --cameras, --crs is the CRS of the camera poses, so all axes of {} must have the "
        "same linear unit",
        crs.name);
  }
  if (crs.is_local) return;
  std::vector<Eigen::Vector3d> centers;
  centers.reserve(model.images.size());
  for (const auto& [image_id, image] : model.images)
    centers.push_back(image.cam_from_world.Center());
  CheckAreaOfUse(crs, ToWgs84(crs, ComputeMedianPoint(centers)), "--crs",
                 "with --cameras, it must be the CRS of the camera poses, or LOCAL for a site grid",
                 progress);
}

Georeference GeoreferenceKnownPoses(const std::optional<Crs>& crs, const SparseModel& model) {
  Georeference georeference{SelectOutputFrame(model, crs ? UpAxis::kZ : UpAxis::kUnknown)};
  if (!crs) return georeference;
  Eigen::Vector3d& origin = georeference.frame.origin;
  origin = model.images.begin()->second.cam_from_world.Center().array().round();
  origin.z() = 0;
  MapFrame map_frame =
      MapFrame::FromAffine(Eigen::Affine3d(Eigen::Scaling(crs->meters_per_unit)), origin);
  map_frame.meters_per_unit.setConstant(crs->meters_per_unit);
  SetOutputCrs(*crs, map_frame, crs->height_datum, georeference);
  return georeference;
}

}  // namespace relievo
