#include "sfm/mapping/initial_cameras.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "relievo/sfm/global_mapper.h"
#include "sfm/mapping/focal_length_estimation.h"
#include "sfm/mapping/variation_selection.h"
#include "sfm/mapping/wide_lens_search.h"

namespace relievo {
namespace {

// Bundle adjustment corrects a smaller error of the initial focal length reliably.
constexpr double kMaxLogFocalLengthError = 0.2;

Calibration CreateCalibrationFromPrior(const CameraPrior& prior, const ViewGraphImage& image) {
  using enum Calibration::FocalLengthSource;
  if (prior.projection == Projection::kEquirectangular)
    return CreateEquirectangularCalibration(image);
  Calibration calibration{
      .projection = prior.projection.value_or(Projection::kPerspective),
      .parameters = {prior.focal_length_px.value_or(GetDefaultFocalLength(image))},
      .focal_length_source = prior.is_focal_length_fixed ? kFixed
                             : prior.focal_length_px     ? kExif
                                                         : kEstimated};
  if (prior.calibration)
    calibration.factory_parameters = calibration.parameters =
        Calibration::ToParameters(GetIntrinsics(*prior.calibration), image);
  calibration.prior_focal_length_px = calibration.parameters[Calibration::kFocalLength];
  return calibration;
}

std::vector<double> GetFocalLengths(std::span<const Calibration> calibrations) {
  std::vector<double> focal_lengths_px;
  for (const Calibration& calibration : calibrations)
    focal_lengths_px.push_back(calibration.parameters[Calibration::kFocalLength]);
  return focal_lengths_px;
}

// Re-estimates the perspective calibrations whose focal length has `source`. One sensor of a rig
// often moves too uniformly for that, so `pools_rig_sensors` assumes one lens for all of equal
// size.
std::vector<Calibration> ReplaceFocalLengths(const ViewGraph& view_graph,
                                             std::vector<Calibration> calibrations,
                                             Calibration::FocalLengthSource source,
                                             bool pools_rig_sensors) {
  std::map<int, int> group_keys;  // By camera index.
  for (const ViewGraphImage& image : view_graph.images) {
    const Calibration& calibration = calibrations[image.camera_index];
    if (calibration.projection == Projection::kPerspective &&
        calibration.focal_length_source == source && !calibration.factory_parameters)
      group_keys[image.camera_index] = pools_rig_sensors && image.rig_slot
                                           ? -std::max(image.width, image.height)
                                           : image.camera_index;
  }
  std::map<int, std::vector<int>> groups;
  for (const auto [camera_index, key] : group_keys) groups[key].push_back(camera_index);
  const std::vector<double> focal_lengths_px =
      EstimateFocalLengths(view_graph, GetFocalLengths(calibrations),
                           std::ranges::to<std::vector>(groups | std::views::values));
  for (const int i : group_keys | std::views::keys) {
    calibrations[i].parameters[Calibration::kFocalLength] = calibrations[i].prior_focal_length_px =
        focal_lengths_px[i];
    calibrations[i].focal_length_source = Calibration::FocalLengthSource::kEstimated;
  }
  return calibrations;
}

std::vector<Calibration> CreateCalibrationsFromPriors(const ViewGraph& view_graph) {
  std::vector<Calibration> calibrations(view_graph.cameras.size());
  for (const ViewGraphImage& image : view_graph.images | std::views::reverse)
    calibrations[image.camera_index] =
        CreateCalibrationFromPrior(view_graph.cameras[image.camera_index], image);
  return ReplaceFocalLengths(view_graph, std::move(calibrations),
                             Calibration::FocalLengthSource::kEstimated,
                             /*pools_rig_sensors=*/true);
}

std::vector<Calibration> ReplaceWideLenses(const ViewGraph& view_graph,
                                           std::vector<Calibration> calibrations) {
  for (int i = 0; i < std::ssize(calibrations); ++i) {
    const CameraPrior& prior = view_graph.cameras[i];
    if (prior.calibration ||
        prior.projection.value_or(Projection::kEquidistant) != Projection::kEquidistant)
      continue;
    const std::optional<Calibration> wide_lens = SearchWideLens(view_graph, i);
    if (!wide_lens) continue;
    if (prior.is_focal_length_fixed) {
      calibrations[i].projection = Projection::kEquidistant;
    } else {
      calibrations[i] = *wide_lens;
    }
  }
  return calibrations;
}

bool DiffersSignificantly(const Calibration& first, const Calibration& second) {
  return first.projection != second.projection ||
         std::abs(std::log(first.prior_focal_length_px / second.prior_focal_length_px)) >
             kMaxLogFocalLengthError;
}

}  // namespace

CameraSet CreateCameraSet(const ViewGraph& view_graph, std::vector<Calibration> calibrations) {
  CameraSet cameras{std::move(calibrations)};
  std::vector<int> widths(cameras.calibrations.size());
  for (const ViewGraphImage& image : view_graph.images) {
    cameras.images.push_back({image.camera_index});
    const int previous_width = std::exchange(widths[image.camera_index], image.width);
    if (previous_width != 0 && previous_width != image.width)
      cameras.calibrations[image.camera_index].has_mixed_orientations = true;
  }
  return cameras;
}

std::vector<CameraSet> ProposeInitialCameras(const ViewGraph& view_graph) {
  const std::vector<Calibration> calibrations = CreateCalibrationsFromPriors(view_graph);
  std::vector<CameraSet> proposals = {CreateCameraSet(view_graph, calibrations)};
  for (const std::vector<Calibration>& alternative :
       {ReplaceWideLenses(view_graph, calibrations),
        ReplaceFocalLengths(view_graph, calibrations, Calibration::FocalLengthSource::kExif,
                            /*pools_rig_sensors=*/true),
        ReplaceFocalLengths(view_graph, calibrations, Calibration::FocalLengthSource::kEstimated,
                            /*pools_rig_sensors=*/false)}) {
    std::vector<Calibration> proposal = calibrations;
    int changed_image_count = 0;
    for (const ViewGraphImage& image : view_graph.images) {
      if (!DiffersSignificantly(calibrations[image.camera_index], alternative[image.camera_index]))
        continue;
      proposal[image.camera_index] = alternative[image.camera_index];
      ++changed_image_count;
    }
    if (changed_image_count >= 2)
      proposals.push_back(CreateCameraSet(view_graph, std::move(proposal)));
  }
  return proposals;
}

CameraSet ProposeVaryingCameras(const ViewGraph& view_graph, CameraSet cameras) {
  constexpr ImageVariation::Parameters kStddevs = {0.2, 0.06, 0.06};
  const std::vector<double> zooms =
      EstimateImageZooms(view_graph, GetFocalLengths(cameras.calibrations));
  for (int i = 0; i < std::ssize(zooms); ++i) {
    ImageCamera& camera = cameras.images[i];
    for (int index = 0; index < ImageVariation::kParameterCount; ++index)
      camera.variation_stddevs[index] =
          CanVary(view_graph, cameras, i, index) ? kStddevs[index] : 0;
    if (camera.variation_stddevs[ImageVariation::kZoom] > 0 &&
        cameras.calibrations[camera.calibration_index].projection == Projection::kPerspective)
      camera.variation[ImageVariation::kZoom] = zooms[i];
  }
  return cameras;
}

std::vector<CameraIntrinsics> EstimateInitialIntrinsics(const ViewGraph& view_graph) {
  const std::vector<Calibration> calibrations =
      ReplaceWideLenses(view_graph, CreateCalibrationsFromPriors(view_graph));
  std::vector<CameraIntrinsics> intrinsics;
  intrinsics.reserve(view_graph.images.size());
  for (const ViewGraphImage& image : view_graph.images)
    intrinsics.push_back(calibrations[image.camera_index].GetIntrinsics(image));
  return intrinsics;
}

}  // namespace relievo
