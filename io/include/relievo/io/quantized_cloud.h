#pragma once

#include <Eigen/Geometry>
#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "relievo/io/file.h"

namespace relievo {

struct QuantizedPoint {
  auto operator<=>(const QuantizedPoint&) const = default;

  std::array<int32_t, 3> position;
  std::array<uint8_t, 3> color;
  uint8_t classification;  // As in `LasPoint`.
};

using PointBatchCallback = std::function<void(std::span<const QuantizedPoint>)>;

// A point cloud with integer coordinates, as in LAS, that is streamed from a file.
struct QuantizedCloud {
  Eigen::Vector3d Dequantize(const Eigen::Vector3d& position) const {
    return offset + scale.cwiseProduct(position);
  }

  std::string wkt;  // Empty if there is no CRS.
  Eigen::Vector3d offset = Eigen::Vector3d::Zero(), scale = Eigen::Vector3d::Ones();
  size_t point_count = 0;
  Eigen::AlignedBox3i bounds;  // Of the integer coordinates.
  // Reads all points in the order of the file.
  std::function<void(const PointBatchCallback&)> for_each_batch;
};

// Opens a file that `WriteLas` wrote. Throws if it has no points.
QuantizedCloud OpenLasCloud(const Path& path);

// Opens a PLY file like `PlyReader`, and leaves `wkt` empty. `select_scale` receives the size of a
// box around most points. Its result is multiplied by a power of 10 if the coordinates would
// otherwise overflow. Throws if there are no points, or if a position is not finite.
QuantizedCloud OpenPlyCloud(
    const Path& path, const Eigen::Vector3d& fallback_offset,
    const std::function<Eigen::Vector3d(const Eigen::Vector3d& typical_size)>& select_scale);

}  // namespace relievo
