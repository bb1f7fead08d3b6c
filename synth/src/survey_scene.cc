#include "relievo/synth/survey_scene.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "relievo/synth/random.h"
#include "relievo/synth/town.h"

namespace relievo {
namespace {

constexpr double kSurveyFlightScale = 12;

// Returns a DJI XMP packet with the gimbal angles of `cam_from_world`, with noise on the pitch.
std::string SimulateGimbalXmp(const Pose& cam_from_world, SeededRandom& random) {
  // The gimbal axes are forward, right and down; NED is north, east and down.
  const Eigen::Matrix3d ned_from_gimbal = Eigen::Matrix3d{{0, 1, 0}, {1, 0, 0}, {0, 0, -1}} *
                                          cam_from_world.rotation.conjugate() *
                                          Eigen::Matrix3d{{0, 1, 0}, {0, 0, 1}, {1, 0, 0}};
  const double degrees_per_radian = 180 / M_PI, pitch_noise_deg = 0.2 * random.SampleNormal();
  return std::format(
      R"(<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">)"
      R"(<rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" drone-dji:GimbalYawDegree="{:+.2f}" )"
      R"(drone-dji:GimbalPitchDegree="{:+.2f}" drone-dji:GimbalRollDegree="{:+.2f}"/></rdf:RDF></x:xmpmeta>)",
      degrees_per_radian * std::atan2(ned_from_gimbal(1, 0), ned_from_gimbal(0, 0)),
      pitch_noise_deg - degrees_per_radian * std::asin(ned_from_gimbal(2, 0)),
      degrees_per_radian * std::atan2(ned_from_gimbal(2, 1), ned_from_gimbal(2, 2)));
}

// Returns the time from the previous image of `model` to image `image_id`.
double ComputeCaptureIntervalS(const SurveySceneOptions& options, const SparseModel& model,
                               uint32_t image_id) {
  constexpr double kHoverIntervalS = 2;
  const double speed_m_per_s = options.flight_motion.speed_m_per_s;
  if (speed_m_per_s == 0 || image_id == 1) return kHoverIntervalS;
  const double distance_m = (model.images.at(image_id).cam_from_world.Center() -
                             model.images.at(image_id - 1).cam_from_world.Center())
                                .norm();
  // The turn between two strips is a semicircle.
  const bool is_after_turn = (image_id - 1) % options.images_per_strip == 0;
  return distance_m * (is_after_turn ? M_PI / 2 : 1) / speed_m_per_s;
}

}  // namespace

SceneOptions SurveySceneOptions::GetSceneOptions() const {
  return {.seed = seed,
          .textureless_fraction = 0,
          .town_size_m =
              kSurveyFlightScale * std::min(2.1 * strip_count - 1.5, 1.2 * images_per_strip - 1),
          .additions = additions};
}

TrajectoryOptions SurveySceneOptions::GetTrajectoryOptions() const {
  return {.seed = seed,
          .image_count = strip_count * images_per_strip,
          .width = width,
          .height = width * 3 / 4,
          .images_per_strip = images_per_strip,
          .flight_scale = kSurveyFlightScale,
          .flight_motion = flight_motion};
}

Eigen::Vector3d SurveySceneOptions::ToUtm(const Eigen::Vector3d& point) const {
  constexpr double kCentralMeridianScale = 0.9996, kEarthRadiusM = 6.379e6;
  const double scale =
      kCentralMeridianScale * kEarthRadiusM / (kEarthRadiusM + origin_height_m + point.z());
  return {500'000 + scale * point.x(), origin_northing_m + scale * point.y(),
          origin_height_m + point.z() + point.head<2>().squaredNorm() / (2 * kEarthRadiusM)};
}

std::map<uint32_t, SimulatedImageTags> SimulateImageTags(const SurveySceneOptions& options,
                                                         const SparseModel& model) {
  double timestamp_s = 1.8e9;
  SeededRandom random(options.seed);
  const Eigen::Vector3d gnss_bias_m =
      options.gnss_stddev_m *
      Eigen::Vector3d{random.SampleNormal(), random.SampleNormal(), 3 * random.SampleNormal()};
  std::map<uint32_t, SimulatedImageTags> tags_by_image_id;
  for (const auto& [image_id, image] : model.images) {
    SimulatedImageTags& tags = tags_by_image_id[image_id];
    timestamp_s += ComputeCaptureIntervalS(options, model, image_id);
    tags.timestamp_s = timestamp_s;
    tags.position_utm =
        options.ToUtm(image.cam_from_world.Center()) + gnss_bias_m +
        options.gnss_stddev_m * Eigen::Vector3d{random.SampleNormal(), random.SampleNormal(),
                                                0.3 * random.SampleNormal()};
    if (options.has_gimbal_tags) tags.gimbal_xmp = SimulateGimbalXmp(image.cam_from_world, random);
  }
  return tags_by_image_id;
}

std::string SimulateGcpFile(const SurveySceneOptions& options, const SparseModel& model) {
  constexpr size_t kGcpCount = 5;
  constexpr double kObservationStddevPx = 0.15;
  const SyntheticScene scene(options.GetSceneOptions());
  const Town town(options.seed, options.GetSceneOptions().town_size_m, options.additions);
  const Camera& camera = model.cameras.at(1);
  SeededRandom random(options.seed);
  std::string text = "WGS84 UTM 33N\n";
  for (size_t i = 0; i < town.marker_positions.size(); ++i) {
    const Eigen::Vector3d& marker = town.marker_positions[i];
    const Eigen::Vector3d marker_utm = options.ToUtm(marker);
    for (const auto& [image_id, image] : model.images) {
      const Eigen::Vector3d marker_in_cam = image.cam_from_world * marker;
      const Eigen::Vector2d pixel =
          ProjectWithRollingShutter(GetIntrinsics(camera), camera.height,
                                    image.shutter_motion.value_or(ShutterMotion()), marker_in_cam) +
          kObservationStddevPx * Eigen::Vector2d{random.SampleNormal(), random.SampleNormal()};
      const Eigen::Vector3d camera_center = image.cam_from_world.Center();
      // Skips markers that are outside the image, near its border, or occluded.
      if (marker_in_cam.hnormalized().norm() > 1 || pixel.minCoeff() < 5 ||
          pixel.x() > camera.width - 5 || pixel.y() > camera.height - 5 ||
          scene.CastRay(camera_center, marker - camera_center).value_or(1) < 0.99) {
        continue;
      }
      text += std::format("{:.4f} {:.4f} {:.4f} {:.2f} {:.2f} {} {}{}\n", marker_utm.x(),
                          marker_utm.y(), marker_utm.z(), pixel.x() - 0.5, pixel.y() - 0.5,
                          image.name, i < kGcpCount ? "GCP" : "CHK-", i + 1);
    }
  }
  return text;
}

}  // namespace relievo
