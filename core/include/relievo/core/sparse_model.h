#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "relievo/core/camera.h"
#include "relievo/core/pose.h"
#include "relievo/core/rolling_shutter.h"

namespace relievo {

struct Keypoint {
  Eigen::Vector2d pixel = Eigen::Vector2d::Zero();
  int64_t point_id = -1;  // Negative if the keypoint has no triangulated point.
};

struct RegisteredImage {
  std::string name;  // Path relative to the image directory.
  uint32_t camera_id = 0;
  Pose cam_from_world;
  std::vector<Keypoint> keypoints;
  std::optional<ShutterMotion> shutter_motion;  // Unset for a global shutter.
};

struct TrackElement {
  uint32_t image_id = 0;
  uint32_t keypoint_index = 0;
};

struct SparsePoint {
  Eigen::Vector3d position = Eigen::Vector3d::Zero();
  std::array<uint8_t, 3> color{};
  double error_px = 0;  // Mean reprojection error.
  std::vector<TrackElement> track;
};

enum class SensorType { kCamera, kImu };

struct SensorId {
  SensorType type = SensorType::kCamera;
  uint32_t id = 0;
  bool operator==(const SensorId&) const = default;
};

struct RigSensor {
  SensorId sensor;
  std::optional<Pose> sensor_from_rig;
};

// Rigidly coupled sensors. The first is the reference sensor and has no `sensor_from_rig`.
struct Rig {
  std::vector<RigSensor> sensors;
};

struct FrameData {
  SensorId sensor;
  uint64_t id = 0;  // The image ID if `sensor` is a camera.
};

// The simultaneous measurements of the sensors of a rig.
struct Frame {
  uint32_t rig_id = 0;
  Pose rig_from_world;
  std::vector<FrameData> data;
};

// The contents of a COLMAP sparse model, keyed by COLMAP's IDs.
struct SparseModel {
  // The keys of the result point into `images`.
  std::map<std::string_view, uint32_t> GetImageIdsByName() const {
    std::map<std::string_view, uint32_t> image_ids;
    for (const auto& [image_id, image] : images) image_ids[image.name] = image_id;
    return image_ids;
  }

  std::map<uint32_t, Camera> cameras;
  std::map<uint32_t, RegisteredImage> images;
  std::map<int64_t, SparsePoint> points;
  std::map<uint32_t, Rig> rigs;
  std::map<uint32_t, Frame> frames;
};

}  // namespace relievo
