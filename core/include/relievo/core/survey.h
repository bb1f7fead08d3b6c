#pragma once

#include <Eigen/Geometry>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

// Georeferencing measurements. Positions are (east, north, up), with NaN for an unknown height. The
// containing object defines their coordinate reference system and unit.

namespace relievo {

enum class HeightDatum { kUnknown, kEllipsoid, kGeoid, kRelative };

// The measured position of a camera at exposure time.
struct GnssPosition {
  Eigen::Vector3d position;
  double horizontal_stddev_m = 0;  // 0 if unspecified.
  double vertical_stddev_m = 0;    // 0 if unspecified.
};

// Returns the rotation enu_from_cam for an aircraft attitude `yaw_pitch_roll_deg`. The camera is
// pitched by `mount_pitch_deg` relative to the aircraft: 0 is forward and -90 is nadir.
inline Eigen::Quaterniond ComputeCameraAttitude(const Eigen::Array3d& yaw_pitch_roll_deg,
                                                double mount_pitch_deg) {
  using Eigen::AngleAxisd, Eigen::Vector3d, Eigen::Matrix3d;
  const Eigen::Array3d angles_rad = yaw_pitch_roll_deg * M_PI / 180;
  const Eigen::Quaterniond ned_from_mount =
      AngleAxisd(angles_rad[0], Vector3d::UnitZ()) * AngleAxisd(angles_rad[1], Vector3d::UnitY()) *
      AngleAxisd(angles_rad[2], Vector3d::UnitX()) *
      AngleAxisd(mount_pitch_deg * M_PI / 180, Vector3d::UnitY());
  // enu_from_ned * ned_from_mount * mount_from_cam.
  return Eigen::Quaterniond(Matrix3d{{0, 1, 0}, {1, 0, 0}, {0, 0, -1}} * ned_from_mount *
                            Matrix3d{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}});
}

struct MarkerObservation {
  std::string image_name;
  Eigen::Vector2d pixel;  // The center of the top-left pixel is (0.5, 0.5).
  int line_number = 0;    // In the input file, for diagnostics.
};

// A ground control point (GCP), checkpoint or scale bar endpoint, with its image observations.
struct Marker {
  enum class Role { kGcp, kCheckpoint, kScaleBarEnd };

  std::string label;
  Role role = Role::kGcp;
  Eigen::Vector3d position = Eigen::Vector3d::Constant(NAN);
  std::vector<MarkerObservation> observations;
};

// A measured distance between two markers.
struct ScaleBar {
  size_t first_marker_index, second_marker_index;
  double length_m, stddev_m;
};

}  // namespace relievo
