#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "relievo/core/camera.h"
#include "relievo/core/image.h"
#include "relievo/core/pose.h"
#include "relievo/io/file.h"

namespace relievo {

// Disk-shaped leaves above a soil plane, imaged by a five-sensor rig at the origin that faces +z.
class VegetationScene {
 public:
  static constexpr int kBandCount = 5;
  // Names and wavelengths in nanometers. Green is first because it is the reference band.
  static constexpr std::array<std::pair<const char*, int>, kBandCount> kBandLabels = {
      {{"Green", 560}, {"Blue", 475}, {"Red", 668}, {"Red edge", 717}, {"NIR", 840}}};
  static constexpr std::array kSoilReflectances = {0.16, 0.1, 0.22, 0.25, 0.28};
  static constexpr std::array kLeafReflectances = {0.11, 0.04, 0.05, 0.3, 0.55};
  static constexpr double kPanelAlbedo = 0.5;

  struct RayHit {
    Eigen::Vector3d point;
    int leaf_index = -1;  // -1 for the soil.
  };

  // With `has_panel`, a uniform square on a dark board at the image center replaces the leaves.
  VegetationScene(uint32_t seed, double soil_distance_m, double canopy_height_m, int width = 640,
                  bool has_panel = false);

  Camera GetCamera(int band) const;
  // `ray` is in the normalized image coordinates of the sensor of `band`.
  RayHit CastRay(int band, const Eigen::Vector2d& ray) const;
  // Returns pixel coordinates with the first pixel's center at (0, 0), or nullopt if occluded.
  std::optional<Eigen::Vector2d> ProjectHit(int band, const RayHit& hit) const;
  GrayImage RenderReflectance(int band) const;

 private:
  struct Leaf {
    Eigen::Vector3d center, normal;
    double radius_m;
  };

  double ComputeReflectance(int band, const RayHit& hit) const;

  double soil_distance_m_;
  int width_;
  bool has_panel_;
  GrayImage texture_;
  std::vector<Leaf> leaves_;
  std::array<Pose, kBandCount> sensors_from_rig_;
};

struct CaptureConditions {
  double timestamp_s = 1'800'000'000 + 4 * 3600;
  double irradiance = 1;  // True irradiance at ground level.
  // Ratio of the irradiance sensor's reading to `irradiance`; 0 simulates a missing sensor.
  double irradiance_sensor_gain = 1;
  std::string extra_xmp;
};

// Writes `reflectance` as a raw MicaSense image, with black level, vignetting, exposure and tags.
void WriteMicaSenseImage(const Path& path, const GrayImage& reflectance, const Camera& camera,
                         int band, const std::string& capture_id,
                         const CaptureConditions& conditions);

}  // namespace relievo
