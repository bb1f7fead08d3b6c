#pragma once

#include <Eigen/Core>
#include <optional>
#include <span>
#include <vector>

#include "relievo/core/progress.h"
#include "relievo/core/sparse_model.h"
#include "relievo/core/survey.h"
#include "relievo/geo/crs.h"
#include "relievo/geo/datum_transformation.h"
#include "relievo/geo/height_datum.h"
#include "relievo/geo/local_tangent_plane.h"
#include "relievo/geo/output_frame.h"
#include "relievo/sfm/georeference.h"

// Selects the reference frames of a survey: the local tangent plane in which the model is adjusted,
// and the CRS and height datum of the outputs.

namespace relievo {

// The reference systems declared by the input files and options.
struct SurveyReferenceSystems {
  HeightReference gnss_height_reference;
  std::optional<Crs> gnss_crs;       // The 2D CRS that the GNSS positions were given in, if stated.
  std::optional<Crs> marker_crs;     // Set if there is a GCP file.
  std::optional<Crs> requested_crs;  // The output CRS from --crs, if given.
};

// The local frame in which a survey is adjusted.
struct SurveyFrame {
  Crs projected_crs;  // Defines grid north, and is the default output CRS.
  std::optional<LocalTangentPlane> tangent_plane;  // Unset if `projected_crs` is a site grid.
  bool has_gnss_heights = false;
  Eigen::Vector3d site_grid_origin_m = Eigen::Vector3d::Zero();  // The frame's origin in that grid.
};

struct Georeference {
  OutputFrame frame;
  std::optional<Crs> crs;  // The output CRS. Set if and only if `frame.map_frame` is set.
  HeightDatum height_datum = HeightDatum::kUnknown;
  std::optional<Eigen::Vector3d> origin_wgs84;  // Origin of the tangent plane, if there is one.
  Survey survey;                                // In the world frame of the camera poses.
  GeoreferenceSummary summary;
  std::vector<TriangulatedMarker> triangulated_markers;  // One for each of `survey.markers`.
  // From the datums of the reference positions to those of `crs`, where they differ.
  std::optional<DatumTransformation> horizontal_transformation, vertical_transformation;
};

// Returns whether at least 2 GCPs have a height and all those heights are equal, which indicates
// that they were not measured.
bool HasNominalGcpHeights(std::span<const Marker> markers);

// Selects a tangent plane at the median of the GCPs or, without GCPs, of the GNSS positions, and
// transforms `survey` into it: GNSS positions from WGS 84, attitudes from ENU, and markers from
// `reference_systems.marker_crs`. Returns nullopt if `survey` has neither GCPs nor GNSS positions.
// Markers in a site grid are only scaled to meters and translated, and the GNSS positions and
// attitudes then get a tangent plane of their own.
std::optional<SurveyFrame> TransformSurveyToTangentPlane(
    const SurveyReferenceSystems& reference_systems, Survey& survey, Progress& progress);

// Returns triangulated minus surveyed position, in meters; z is NaN for a marker without a height.
// The marker must have been triangulated.
Eigen::Vector3d ComputeMarkerResidual(const Georeference& georeference, size_t marker_index);

// Returns the indices of the GCPs that were triangulated and not rejected as outliers.
std::vector<size_t> FindInlierGcps(const Georeference& georeference);

// Returns whether one of `FindInlierGcps` has a height, so that the GCPs define the height datum.
bool HasInlierGcpHeights(const Georeference& georeference);

// Sets the output CRS, height datum, origin and map frame of `georeference`, whose `model` has been
// adjusted in `survey_frame`. Heights are converted to the datum of the requested CRS if possible;
// otherwise its vertical component is dropped with a finding. Also reports the accuracy of any
// change of datum.
void SelectOutputCrs(const SurveyReferenceSystems& reference_systems,
                     const SurveyFrame& survey_frame, const SparseModel& model,
                     Georeference& georeference, Progress& progress);

// Throws unless `crs` can be the world frame of the known poses in `model`: all its axes must have
// the same linear unit, and the cameras must not be far outside its area of use.
void CheckCrsOfKnownPoses(const Crs& crs, const SparseModel& model, Progress& progress);

// Returns the georeference of a `model` with known poses, whose world frame is `crs` if that is
// set. `crs` must pass `CheckCrsOfKnownPoses`.
Georeference GeoreferenceKnownPoses(const std::optional<Crs>& crs, const SparseModel& model);

}  // namespace relievo
