#pragma once

#include <Eigen/Geometry>
#include <array>
#include <optional>

#include "relievo/core/progress.h"
#include "relievo/geo/map_frame.h"
#include "relievo/io/file.h"

namespace relievo {

// Relates output coordinates to the positions in tiles.
struct TileFrame {
  std::array<float, 3> OutputToTile(const Eigen::Vector3d& point_in_output) const {
    const Eigen::Vector3f point = tile_from_map(map_frame.CrsToMap(point_in_output)).cast<float>();
    return {point.x(), point.y(), point.z()};
  }

  MapFrame map_frame;  // Only its offset and units are used.
  Eigen::Vector3d ply_fallback_offset = Eigen::Vector3d::Zero();  // See `PlyReader`.
  QuadraticTransform tile_from_map = QuadraticTransform::FromAffine(Eigen::Affine3d::Identity());
  std::optional<Eigen::Isometry3d> root_transform;
};

// Returns the local frame of `relievo/pipeline/tileset.h`. `source` is a PLY or GLB result.
TileFrame GetLocalTileFrame(const Path& output_directory, const Path& source);

// Returns a frame whose root transform gives ECEF coordinates. Without a relation to the Earth, it
// gives output coordinates in meters, rotated so that z is up.
TileFrame GetExportTileFrame(const Path& output_directory, const Path& source, Progress& progress);

}  // namespace relievo
