#include "pipeline/stages/model_rotation.h"

#include <array>
#include <format>
#include <utility>

#include "relievo/core/error.h"
#include "relievo/sfm/gravity.h"

namespace relievo {
namespace {

void RotateModelAndMarkers(const Eigen::Quaterniond& rotation, SparseModel& model,
                           Georeference& georeference) {
  RotateModel(rotation, model);
  for (TriangulatedMarker& marker : georeference.triangulated_markers) {
    if (marker.position) marker.position = rotation * *marker.position;
  }
}

void ApplyUpAxisOption(const ReconstructOptions& options, Progress& progress, SparseModel& model,
                       Georeference& georeference) {
  const UpAxis axis = options.georeference.up_axis;
  if (axis == UpAxis::kUnknown) return;
  if (options.cameras) {
    georeference.frame.up_axis = axis;
  } else if (axis == UpAxis::kZ) {
    return;
  } else if (georeference.crs) {
    progress.LogWarning(std::format(
        "--up {} is ignored: the model is georeferenced by GPS, so z is the vertical of {}",
        kUpAxisNames[std::to_underlying(axis)], georeference.crs->name));
  } else {
    RotateModelAndMarkers(ComputeAxisRotation(axis, UpAxis::kZ), model, georeference);
  }
}

}  // namespace

bool IsRotationRequested(const GeoreferenceOptions& options) {
  return options.rotation_deg && *options.rotation_deg != std::array<double, 3>{};
}

Eigen::Quaterniond GetRequestedRotation(const GeoreferenceOptions& options) {
  Eigen::Quaterniond rotation = Eigen::Quaterniond::Identity();
  for (int axis = 0; axis < 3 && options.rotation_deg; ++axis) {
    rotation = Eigen::AngleAxisd((*options.rotation_deg)[axis] * kRadiansPerDegree,
                                 Eigen::Vector3d::Unit(axis)) *
               rotation;
  }
  return rotation;
}

void ApplyRotationOptions(const ReconstructOptions& options, Progress& progress, SparseModel& model,
                          Georeference& georeference) {
  ApplyUpAxisOption(options, progress, model, georeference);
  if (!IsRotationRequested(options.georeference)) return;
  if (georeference.crs) {
    throw Error(
        "--rotate does not apply to a georeferenced model: its axes are those of {}. To align the "
        "box of --roi with the site, use --roi-rotation",
        georeference.crs->name);
  }
  RotateModelAndMarkers(GetRequestedRotation(options.georeference), model, georeference);
  if (options.cameras) georeference.frame = SelectOutputFrame(model, georeference.frame.up_axis);
}

}  // namespace relievo
