#include "relievo/synth/trajectory.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>

#include "relievo/synth/random.h"

namespace relievo {
namespace {

// Returns the sign of the y component of the direction of flight.
double GetFlightDirectionSign(int image_index, const TrajectoryOptions& options) {
  return image_index / options.images_per_strip % 2 == 0 ? 1 : -1;
}

// Returns cam_from_world for a flight in alternating strips with 70% forward overlap and 60% side
// overlap, with a small random perturbation.
Pose GenerateFlightPose(int image_index, const TrajectoryOptions& options, SeededRandom& random) {
  const int strip_count =
      (options.image_count + options.images_per_strip - 1) / options.images_per_strip;
  const int strip_index = image_index / options.images_per_strip;
  const double direction_sign = GetFlightDirectionSign(image_index, options);
  const Eigen::Vector3d center{
      2.1 * (strip_index - (strip_count - 1) / 2.0),
      1.2 * direction_sign *
          (image_index % options.images_per_strip - (options.images_per_strip - 1) / 2.0),
      5};
  const bool is_heading_north = direction_sign > 0 || options.flight_motion.is_heading_constant;
  const Eigen::Quaterniond nadir_rotation(0, is_heading_north ? 1 : 0, is_heading_north ? 0 : 1, 0);
  return Pose{nadir_rotation * random.SampleSmallRotation(0.02),
              options.flight_scale * (center + 0.03 * random.SampleNormalVector())}
      .Inverse();
}

void AddFlightShutterMotions(const TrajectoryOptions& options, SparseModel& model) {
  constexpr double kRelativeVelocityStddev = 0.02;
  const FlightMotion& motion = options.flight_motion;
  // A separate generator keeps the poses independent of the readout time.
  SeededRandom random(~options.seed);
  for (auto& [image_id, image] : model.images) {
    const Eigen::Vector3d velocity_m_per_s =
        motion.speed_m_per_s * (GetFlightDirectionSign(static_cast<int>(image_id) - 1, options) *
                                    Eigen::Vector3d::UnitY() +
                                kRelativeVelocityStddev * random.SampleNormalVector());
    const Eigen::Vector3d angular_rate_rad_per_s =
        motion.angular_rate_stddev_deg_per_s * kRadiansPerDegree * random.SampleNormalVector();
    image.shutter_motion = {
        .readout_time_s = motion.readout_time_s,
        .rotation_rad = motion.readout_time_s * angular_rate_rad_per_s,
        .translation = motion.readout_time_s * (image.cam_from_world.rotation * velocity_m_per_s)};
  }
}

}  // namespace

SparseModel GenerateTrajectory(const TrajectoryOptions& options) {
  SeededRandom random(options.seed);
  const double focal_length_px = 0.95 * std::max(options.width, options.height);
  const double cx = options.width / 2.0;
  const double cy = options.height / 2.0;
  SparseModel model;
  model.cameras[1] = {CameraModel::kPinhole,
                      options.width,
                      options.height,
                      {focal_length_px, focal_length_px, cx, cy}};
  if (options.radial_distortion != 0) {
    model.cameras[1].model = CameraModel::kSimpleRadial;
    model.cameras[1].parameters = {focal_length_px, cx, cy, options.radial_distortion};
  }
  for (int i = 0; i < options.image_count; ++i) {
    const double azimuth_rad =
        (i - (options.image_count - 1) / 2.0) * options.angular_step_deg * std::numbers::pi / 180;
    const double radius_m = random.SampleUniform(6.4, 7);
    const Eigen::Vector3d center(radius_m * std::sin(azimuth_rad),
                                 -radius_m * std::cos(azimuth_rad),
                                 options.arc_height_scale * random.SampleUniform(2.8, 3.5));
    const Eigen::Vector3d target{random.SampleUniform(-0.3, 0.3), 0.3,
                                 random.SampleUniform(0.5, 0.9)};
    model.images[i + 1] = {std::format("{:04}.jpg", i), 1,
                           options.images_per_strip > 0 ? GenerateFlightPose(i, options, random)
                                                        : LookAt(center, target)};
  }
  if (options.images_per_strip > 0 && options.flight_motion.readout_time_s > 0)
    AddFlightShutterMotions(options, model);
  return model;
}

Rendering RenderImage(const SyntheticScene& scene, const SparseModel& model, uint32_t image_id) {
  const RegisteredImage& image = model.images.at(image_id);
  const Exposure exposure{.gain = SeededRandom(image_id).SampleUniform(0.85, 1.15),
                          .noise_stddev = 1,
                          .seed = image_id};
  return scene.Render(model.cameras.at(image.camera_id), image.cam_from_world, exposure,
                      image.shutter_motion);
}

}  // namespace relievo
