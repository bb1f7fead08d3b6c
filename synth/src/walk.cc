#include "relievo/synth/walk.h"

#include <cmath>
#include <format>
#include <numbers>
#include <string>

#include "relievo/core/error.h"
#include "relievo/synth/random.h"
#include "relievo/synth/town.h"

namespace relievo {
namespace {

constexpr double kWalkTownSizeM = 120;
constexpr uint32_t kWalkRigId = 1;

std::string GetSensorPrefix(uint32_t camera_id) { return std::format("cam{}/", camera_id - 1); }

// `focal_length_factor` is the deviation of one lens of a rig from the nominal focal length.
Camera CreateWalkCamera(const WalkOptions& options, double focal_length_factor) {
  const int width = options.width;
  if (options.lens == WalkLens::kEquirectangular) {
    const int height = width / 2;
    return {CameraModel::kEquirectangular, width, height, {1.0 * width, 1.0 * height}};
  }
  const bool is_fisheye = options.lens == WalkLens::kFisheye;
  const double max_field_of_view_deg = is_fisheye ? 360 : 180;
  if (!(options.field_of_view_deg > 0 && options.field_of_view_deg < max_field_of_view_deg)) {
    throw Error("the field of view is {} degrees; it must be between 0 and {} for this lens",
                options.field_of_view_deg, max_field_of_view_deg);
  }
  // Real fisheyes compress the periphery. This k1 keeps the polynomial monotonic to 180 degrees.
  constexpr double kFisheyeK1 = -0.02;
  const double half_angle_rad = options.field_of_view_deg * kRadiansPerDegree / 2;
  const double half_width =
      is_fisheye ? half_angle_rad * (1 + kFisheyeK1 * half_angle_rad * half_angle_rad)
                 : std::tan(half_angle_rad);
  const double focal_length_px = focal_length_factor * width / 2 / half_width;
  const int height = width * 3 / 4;
  Camera camera{is_fisheye ? CameraModel::kOpenCvFisheye : CameraModel::kPinhole,
                width,
                height,
                {focal_length_px, focal_length_px, width / 2.0, height / 2.0}};
  if (is_fisheye) camera.parameters.insert(camera.parameters.end(), {kFisheyeK1, 0, 0, 0});
  return camera;
}

// Returns the pose of any sensor but the first, with a mounting error.
Pose GenerateSensorFromRig(const WalkOptions& options, int sensor_index, SeededRandom& random) {
  constexpr double kStereoBaselineM = 0.3, kRingRadiusM = 0.15, kMountingStddevDeg = 0.5;
  Pose rig_from_sensor{.translation = {kStereoBaselineM, 0, 0}};
  if (options.rig_layout == RigLayout::kRing) {
    const Eigen::Vector3d radial_offset(0, 0, kRingRadiusM);
    rig_from_sensor.rotation = Eigen::AngleAxisd(
        2 * std::numbers::pi * sensor_index / options.ring_camera_count, Eigen::Vector3d::UnitY());
    rig_from_sensor.translation = rig_from_sensor.rotation * radial_offset - radial_offset;
  }
  rig_from_sensor.rotation *= random.SampleSmallRotation(kMountingStddevDeg * kRadiansPerDegree);
  return rig_from_sensor.Inverse();
}

// Returns the pose at `azimuth_rad` on the loop, with the sway of a hand-held camera.
Pose GenerateWalkPose(const WalkOptions& options, const Town& town, double azimuth_rad,
                      SeededRandom& random) {
  constexpr double kCameraHeightM = 1.7, kPositionStddevM = 0.06, kRotationStddevDeg = 2.5;
  // Both loops clear every object for any seed. The outdoor one circles a cell of the town's grid.
  const Eigen::Array2d loop_center =
      options.is_indoor ? Eigen::Array2d(0, 0.3) : Eigen::Array2d(9.5, 9.5);
  const Eigen::Array2d loop_radii =
      options.is_indoor ? Eigen::Array2d(6.5, 5) : Eigen::Array2d(9.8, 9.8);
  const double cosine = std::cos(azimuth_rad), sine = std::sin(azimuth_rad);
  const Eigen::Vector2d position = loop_center + loop_radii * Eigen::Array2d(cosine, sine);
  const Eigen::Vector2d heading = Eigen::Rotation2Dd(options.heading_deg * kRadiansPerDegree) *
                                  (loop_radii * Eigen::Array2d(-sine, cosine)).matrix();
  const double ground_height_m = options.is_indoor ? 0 : town.GetGroundHeight(position);
  const Eigen::Vector3d center =
      Eigen::Vector3d(position.x(), position.y(), ground_height_m + kCameraHeightM) +
      kPositionStddevM * random.SampleNormalVector();
  return Pose{random.SampleSmallRotation(kRotationStddevDeg * kRadiansPerDegree)} *
         LookAt(center, center + Eigen::Vector3d(heading.x(), heading.y(), 0));
}

}  // namespace

SceneOptions WalkOptions::GetSceneOptions() const {
  return {.seed = seed,
          .textureless_fraction = 0,
          .is_indoor = is_indoor,
          .town_size_m = is_indoor ? 0 : kWalkTownSizeM};
}

SparseModel GenerateWalk(const WalkOptions& options) {
  // A separate generator keeps the path independent of the rig.
  SeededRandom path_random(options.seed), rig_random(~options.seed);
  const bool has_rig = options.rig_layout != RigLayout::kNone;
  const int sensor_count = options.rig_layout == RigLayout::kRing ? options.ring_camera_count
                           : has_rig                              ? 2
                                                                  : 1;
  SparseModel model;
  model.cameras[1] = CreateWalkCamera(options, 1);
  Rig rig{{{.sensor = {.id = 1}}}};
  for (int sensor_index = 1; sensor_index < sensor_count; ++sensor_index) {
    const auto camera_id = static_cast<uint32_t>(sensor_index + 1);
    model.cameras[camera_id] = CreateWalkCamera(options, rig_random.SampleUniform(0.99, 1.01));
    rig.sensors.push_back(
        {{.id = camera_id}, GenerateSensorFromRig(options, sensor_index, rig_random)});
  }

  const Town town(options.seed, kWalkTownSizeM);
  const double start_azimuth_rad = path_random.SampleUniform(0, 2 * std::numbers::pi);
  for (int frame_index = 0; frame_index < options.frame_count; ++frame_index) {
    const double azimuth_rad =
        start_azimuth_rad + frame_index * options.angular_step_deg * kRadiansPerDegree;
    Frame frame{kWalkRigId, GenerateWalkPose(options, town, azimuth_rad, path_random)};
    for (const auto& [sensor, sensor_from_rig] : rig.sensors) {
      const auto image_id = static_cast<uint32_t>(model.images.size() + 1);
      model.images[image_id] = {
          std::format("{}{:04}.jpg", has_rig ? GetSensorPrefix(sensor.id) : "", frame_index),
          sensor.id, sensor_from_rig.value_or(Pose()) * frame.rig_from_world};
      frame.data.push_back({sensor, image_id});
    }
    if (has_rig) model.frames[frame_index + 1] = frame;
  }
  if (has_rig) model.rigs[kWalkRigId] = rig;
  return model;
}

RigConfig GetWalkRigConfig(const SparseModel& walk) {
  RigConfig config;
  for (const auto& [sensor, sensor_from_rig] : walk.rigs.at(kWalkRigId).sensors)
    config.cameras.push_back({GetSensorPrefix(sensor.id), sensor_from_rig.value_or(Pose())});
  return config;
}

}  // namespace relievo
