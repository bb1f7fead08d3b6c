#include "pipeline/input/survey_inputs.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "pipeline/input/control_accuracy.h"
#include "pipeline/input/control_crs.h"
#include "pipeline/input/gnss_reference_system.h"
#include "relievo/core/error.h"
#include "relievo/core/point_statistics.h"
#include "relievo/core/text.h"
#include "relievo/geo/area_of_use.h"
#include "relievo/geo/crs_disambiguation.h"
#include "relievo/io/dji_mrk.h"
#include "relievo/io/survey_files.h"

namespace relievo {
namespace {

// Returns the median WGS 84 position of the images, if any has a position.
std::optional<Eigen::Vector3d> ComputeGnssCenter(const SurveyInputs& inputs) {
  std::vector<Eigen::Vector3d> positions;
  for (const auto& [image_name, tags] : inputs.acquisition_tags) {
    if (tags.gnss) positions.push_back(tags.gnss->position);
  }
  return positions.empty() ? std::nullopt : std::optional(ComputeMedianPoint(positions));
}

void ImportAcquisitionTags(std::span<const InputImage> images, const GeoreferenceOptions& options,
                           SurveyInputs& inputs, Progress& progress) {
  std::vector<std::string> corrupt_image_names;
  for (const InputImage& image : images) {
    inputs.acquisition_tags[image.name] = image.tags.acquisition;
    if (image.tags.is_corrupt) corrupt_image_names.push_back(image.name);
  }
  if (!corrupt_image_names.empty())
    progress.LogWarning("cannot read the metadata of " + SummarizeNames(corrupt_image_names));
  ResolveHorizontalTags(inputs, progress);
  ResolveVerticalTags(
      options.gnss_stddev_m.transform([](const auto& stddev_m) { return stddev_m[0]; }), inputs,
      progress);
}

// If `file` has heights, they replace all GNSS altitudes; otherwise those of the tags are kept.
void ImportGeolocations(const GeolocationFile& file, const GeoreferenceOptions& options,
                        SurveyInputs& inputs, Progress& progress) {
  std::vector<Eigen::Vector3d> positions;
  positions.reserve(file.rows.size());
  for (const auto& [image_name, row] : file.rows) positions.push_back(row.gnss.position);
  const Crs crs = ResolveDeclaredCrs(file.declaration, options.crs, ComputeGnssCenter(inputs),
                                     positions, progress);
  if (crs.is_local) {
    throw Error("{}: image positions cannot be in a site grid; give GCPs in that grid with --gcp",
                file.declaration.GetCrsLocation());
  }
  ReprojectPoints(crs, GetWgs84Crs(), positions);
  inputs.reference_systems.gnss_crs = GetHorizontalCrs(crs);
  const bool has_heights = !std::isnan(ComputeMedianPoint(positions).z());
  if (has_heights) inputs.reference_systems.gnss_height_reference = GetHeightReference(crs);
  // Both maps are sorted by image name, so `positions` is consumed in order.
  auto position = positions.begin();
  for (auto& [image_name, tags] : inputs.acquisition_tags) {
    const double fallback_height_m = tags.gnss && !has_heights ? tags.gnss->position.z() : NAN;
    const auto entry = file.rows.find(image_name);
    if (entry == file.rows.end()) {
      if (tags.gnss) tags.gnss->position.z() = fallback_height_m;
      continue;
    }
    const GeolocationFile::Row& row = entry->second;
    tags.gnss = GnssPosition{*position++, row.gnss.horizontal_stddev_m, row.gnss.vertical_stddev_m};
    if (!has_heights) tags.gnss->position.z() = fallback_height_m;
    tags.has_invalid_gnss =
        row.gnss.position.head<2>().isZero(0) || !(std::abs(tags.gnss->position.y()) <= 90);
    if (tags.has_invalid_gnss) tags.gnss.reset();
    if (row.world_from_cam) tags.world_from_cam = row.world_from_cam;
  }
}

// With a multispectral `dataset`, a row for any image of a capture applies to its reference image.
GeolocationFile ReadCaptureGeolocations(const Path& path, ImageSizeMap image_sizes,
                                        const MultispectralDataset* dataset, Progress& progress) {
  if (dataset == nullptr) return ReadGeolocationFile(path, image_sizes, progress);
  for (const Capture& capture : dataset->captures) {
    for (const BandImage& image : capture.images)
      image_sizes[image.source.name] = image.source.size;
  }
  GeolocationFile file = ReadGeolocationFile(path, image_sizes, progress);
  const auto band_rows = std::exchange(file.rows, {});
  for (const Capture& capture : dataset->captures) {
    for (const BandImage& image : capture.images) {
      if (band_rows.contains(image.source.name))
        file.rows.emplace(capture.images[0].source.name, band_rows.at(image.source.name));
    }
  }
  return file;
}

// Rows of unknown images are harmless unless input images lack a row.
void ReportUnusedGeolocationRows(const Path& path, const GeolocationFile& file, size_t image_count,
                                 Progress& progress) {
  constexpr VerdictThresholds kThresholds{0.25, INFINITY};
  const size_t unmatched_count = image_count - std::min(image_count, file.rows.size());
  const double fraction = static_cast<double>(std::min(file.unknown_row_count, unmatched_count)) /
                          static_cast<double>(image_count);
  progress.ReportFinding({"unused_geolocation_rows", kThresholds.Classify(fraction),
                          std::format("{}: {} rows name unknown images, while {} of {} images have "
                                      "no row (limit {:.0f}%). Correct the image names.",
                                      path.string(), file.unknown_row_count, unmatched_count,
                                      image_count, 100 * kThresholds.max_good),
                          fraction, kThresholds.max_good});
}

// Discards the GNSS positions if they are far from the GCPs.
void ImportGcps(ControlList list, const GeoreferenceOptions& options, SurveyInputs& inputs,
                Progress& progress) {
  const std::optional<Eigen::Vector3d> gnss_center = ComputeGnssCenter(inputs);
  const Crs crs = ResolveControlCrs(list, options.crs, gnss_center, progress);
  inputs.reference_systems.marker_crs = crs;
  inputs.gcp_stddev_m = ApplyStatedAccuracy(options.gcp_stddev_m, list, progress);
  inputs.markers = std::move(list.markers);
  std::vector<Eigen::Vector3d> positions(inputs.markers.size());
  std::ranges::transform(inputs.markers, positions.begin(), &Marker::position);
  if (crs.is_local && !std::ranges::contains(inputs.markers, Marker::Role::kGcp, &Marker::role)) {
    throw Error("{}: only GCPs can relate the model to a site grid, but all points are checkpoints",
                list.declaration.GetCrsLocation());
  }
  if (crs.is_local || !gnss_center ||
      IsInSameArea(ToWgs84(crs, ComputeMedianPoint(positions)), *gnss_center))
    return;
  for (auto& [image_name, tags] : inputs.acquisition_tags) tags.gnss.reset();
}

// Returns the WGS 84 position of the images or else of the markers, if either is known.
std::optional<Eigen::Vector3d> FindSitePosition(const SurveyInputs& inputs) {
  const std::optional<Crs>& marker_crs = inputs.reference_systems.marker_crs;
  std::optional<Eigen::Vector3d> gnss_center = ComputeGnssCenter(inputs);
  if (gnss_center || !marker_crs) return gnss_center;
  std::vector<Eigen::Vector3d> positions;
  positions.reserve(inputs.markers.size());
  for (const Marker& marker : inputs.markers) positions.push_back(marker.position);
  return ToWgs84(*marker_crs, ComputeMedianPoint(positions));
}

// Throws unless the positions in `inputs` can be transformed to the output `crs`.
void CheckOutputCrs(const Crs& crs, const SurveyInputs& inputs, Progress& progress) {
  const std::optional<Crs>& marker_crs = inputs.reference_systems.marker_crs;
  if (marker_crs && marker_crs->is_local) {
    if (crs.is_local) return;
    throw Error(
        "--crs: the GCPs are in a site grid, which has no known relation to {}; omit --crs, or "
        "give the GCPs in that CRS",
        crs.name);
  }
  if (crs.is_local)
    throw Error("--crs: a site grid needs GCPs in that grid (--gcp) or known poses (--cameras)");
  if (const std::optional<Eigen::Vector3d> site_wgs84 = FindSitePosition(inputs)) {
    const Crs utm_crs = GetUtmCrs(site_wgs84->x(), site_wgs84->y());
    CheckAreaOfUse(
        crs, *site_wgs84, "--crs",
        std::format("use a CRS for this site, such as {} ({})", utm_crs.code, utm_crs.name),
        progress);
  }
}

// GeoJSON cannot declare a site grid, so with one, its coordinates are read as grid coordinates.
Boundary ReadBoundaryInSurveyCrs(const Path& path, const SurveyInputs& inputs) {
  Boundary boundary = ReadBoundary(path);
  const SurveyReferenceSystems& reference_systems = inputs.reference_systems;
  const std::optional<Crs>& crs =
      reference_systems.marker_crs ? reference_systems.marker_crs : reference_systems.requested_crs;
  if (!crs || !crs->is_local) return boundary;
  const Crs declared_crs = ParseCrsCandidates(boundary.wkt)[0];
  if (declared_crs.is_local) return boundary;
  const std::optional<Eigen::Vector3d> gnss_center = ComputeGnssCenter(inputs);
  const auto is_near_gnss = [&](const Eigen::Vector2d& vertex) {
    return gnss_center && IsInSameArea({vertex.x(), vertex.y(), 0}, *gnss_center);
  };
  if (!declared_crs.is_geographic || std::ranges::all_of(boundary.rings[0], is_near_gnss)) {
    throw Error("{}: the boundary is in {}, but it must be in the coordinates of the site grid",
                path.string(), declared_crs.name);
  }
  boundary.wkt = crs->wkt;
  return boundary;
}

void ReportInvalidGnssPositions(const SurveyInputs& inputs, Progress& progress) {
  std::vector<std::string> image_names;
  for (const auto& [image_name, tags] : inputs.acquisition_tags) {
    if (tags.has_invalid_gnss) image_names.push_back(image_name);
  }
  if (!image_names.empty())
    progress.LogWarning("ignoring the invalid GPS position of " + SummarizeNames(image_names));
}

}  // namespace

void FlipMarkerObservations(const InputImage& image, std::span<Marker> markers) {
  for (Marker& marker : markers) {
    for (MarkerObservation& observation : marker.observations) {
      if (observation.image_name == image.name)
        observation.pixel.x() = image.size.width - observation.pixel.x();
    }
  }
}

SurveyInputs ReadSurveyInputs(std::span<const InputImage> images,
                              const MultispectralDataset* dataset,
                              const ReconstructOptions& options, Progress& progress,
                              std::span<const std::string> downscaled_copy_names) {
  const GeoreferenceOptions& georeference = options.georeference;
  SurveyInputs inputs;
  ImageSizeMap image_sizes;
  for (const InputImage& image : images) image_sizes[image.name] = image.size;
  if (!options.cameras) ImportAcquisitionTags(images, georeference, inputs, progress);
  if (georeference.geolocation_path) {
    const Path& path = *georeference.geolocation_path;
    const GeolocationFile file =
        IsDjiMrkPath(path) ? ReadDjiMrkFiles(path, inputs.acquisition_tags, progress)
                           : ReadCaptureGeolocations(path, image_sizes, dataset, progress);
    if (file.unknown_row_count > 0)
      ReportUnusedGeolocationRows(path, file, images.size(), progress);
    ImportGeolocations(file, georeference, inputs, progress);
  }
  // A copy has the position of its original, but other pixel coordinates.
  for (const std::string& name : downscaled_copy_names) image_sizes[name] = {0, 0};
  if (georeference.gcp_path)
    ImportGcps(ReadControlList(*georeference.gcp_path, image_sizes, progress), georeference, inputs,
               progress);
  if (georeference.scale_bars_path) {
    inputs.scale_bars =
        ReadScaleBars(*georeference.scale_bars_path, image_sizes, inputs.markers, progress);
  }
  // Observations refer to the stored raster, but a mirrored image is flipped when it is decoded.
  for (const InputImage& image : images) {
    if (image.is_mirrored) FlipMarkerObservations(image, inputs.markers);
  }
  if (georeference.crs) {
    inputs.reference_systems.requested_crs =
        ResolveCrs(*georeference.crs, "--crs", ComputeGnssCenter(inputs), /*points=*/{}, progress);
    if (!options.cameras) CheckOutputCrs(*inputs.reference_systems.requested_crs, inputs, progress);
  }
  if (options.maps.boundary_path)
    inputs.boundary = ReadBoundaryInSurveyCrs(*options.maps.boundary_path, inputs);
  ReportInvalidGnssPositions(inputs, progress);
  return inputs;
}

}  // namespace relievo
