#pragma once

#include <Eigen/Core>
#include <optional>
#include <span>
#include <string>

#include "relievo/core/sparse_model.h"
#include "relievo/core/surface.h"
#include "relievo/core/up_axis.h"
#include "relievo/geo/map_frame.h"

namespace relievo {

// Relates the world frame of the camera poses to the float32 positions of point clouds and meshes.
// In memory, positions are in the model frame: world coordinates minus `origin`. In files, they are
// output coordinates (of the CRS, or else of the world frame) minus `file_offset`.
struct OutputFrame {
  // Transforms from the model frame to file coordinates.
  void TransformToFile(std::span<CloudPoint> points) const;
  void TransformToFile(Mesh& mesh) const;

  // Transforms from output coordinates, which include `file_offset`, to the model frame.
  Eigen::Vector3d OutputToModel(const Eigen::Vector3d& point_in_output) const;

  // Returns the offset of `map_frame`, or zero if the model is not georeferenced.
  Eigen::Vector3d GetMapOffset() const {
    return map_frame ? map_frame->offset : Eigen::Vector3d::Zero();
  }

  Eigen::Vector3d origin = Eigen::Vector3d::Zero();
  Eigen::Vector3d file_offset = Eigen::Vector3d::Zero();
  std::string crs_code;  // Empty unless the model is georeferenced.
  UpAxis up_axis = UpAxis::kUnknown;
  std::optional<MapFrame> map_frame;  // Set if the model is georeferenced.
};

// Returns a frame without a CRS. Its origin is zero, unless the cameras of `model` are so far from
// zero that float32 positions would lose precision; then it is the first camera center.
OutputFrame SelectOutputFrame(const SparseModel& model, UpAxis up_axis);

}  // namespace relievo
