#include "relievo/geo/output_frame.h"

#include <algorithm>
#include <array>

#include "relievo/core/parallel.h"

namespace relievo {
namespace {

void TransformPositionToFile(const MapFrame& frame, std::array<float, 3>& position) {
  auto point = Eigen::Vector3f::Map(position.data());
  point =
      frame.map_from_model(point.cast<double>()).cwiseQuotient(frame.meters_per_unit).cast<float>();
}

}  // namespace

void OutputFrame::TransformToFile(std::span<CloudPoint> points) const {
  if (!map_frame) return;
  const Eigen::Matrix3f jacobian =
      map_frame->map_from_model.LinearizeAt({0, 0, 0}).linear().cast<float>();
  ParallelForBatched(points.size(), [&](size_t i) {
    auto normal = Eigen::Vector3f::Map(points[i].normal.data());
    normal = (jacobian * normal).normalized();
    points[i].stddev *= static_cast<float>(jacobian(2, 2) / map_frame->meters_per_unit.z());
    TransformPositionToFile(*map_frame, points[i].position);
  });
}

void OutputFrame::TransformToFile(Mesh& mesh) const {
  if (!map_frame) return;
  ParallelForBatched(mesh.positions.size(),
                     [&](size_t i) { TransformPositionToFile(*map_frame, mesh.positions[i]); });
}

Eigen::Vector3d OutputFrame::OutputToModel(const Eigen::Vector3d& point_in_output) const {
  return map_frame ? map_frame->model_from_map(map_frame->CrsToMap(point_in_output))
                   : point_in_output - origin;
}

OutputFrame SelectOutputFrame(const SparseModel& model, UpAxis up_axis) {
  const Eigen::Vector3d first_center = model.images.begin()->second.cam_from_world.Center();
  double extent = 0;
  for (const auto& [image_id, image] : model.images)
    extent = std::max(extent, (image.cam_from_world.Center() - first_center).norm());
  if (first_center.norm() < 100 * extent) return {.up_axis = up_axis};
  return {.origin = first_center, .file_offset = first_center, .up_axis = up_axis};
}

}  // namespace relievo
