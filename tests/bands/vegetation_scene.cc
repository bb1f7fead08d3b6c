#include "tests/bands/vegetation_scene.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <format>
#include <numbers>

#include "relievo/core/parallel.h"
#include "relievo/io/photo.h"
#include "relievo/synth/random.h"
#include "tests/io/tagging.h"
#include "tests/support/support.h"

namespace relievo {

VegetationScene::VegetationScene(uint32_t seed, double soil_distance_m, double canopy_height_m,
                                 int width, bool has_panel)
    : soil_distance_m_(soil_distance_m),
      width_(width),
      has_panel_(has_panel),
      texture_(MakeRandomTexture(512, 512, seed)) {
  constexpr std::array<std::array<double, 2>, kBandCount> kSensorPositionsM = {
      {{0, 0}, {-0.03, 0}, {0, 0.022}, {-0.015, 0.011}, {-0.03, 0.022}}};
  SeededRandom rig_random(7), random(seed);
  for (int band = 1; band < kBandCount; ++band) {
    sensors_from_rig_[band] = Pose{Eigen::Quaterniond(1, 0.003 * rig_random.SampleNormal(),
                                                      0.003 * rig_random.SampleNormal(),
                                                      0.002 * rig_random.SampleNormal())
                                       .normalized(),
                                   {kSensorPositionsM[band][0], kSensorPositionsM[band][1], 0}}
                                  .Inverse();
  }
  const double slope_stddev = canopy_height_m / soil_distance_m;
  for (int i = 0; i < (has_panel ? 0 : 26); ++i) {
    const double z = soil_distance_m - canopy_height_m * random.SampleUniform(0.15, 1);
    leaves_.push_back({z * Eigen::Vector3d{random.SampleUniform(-0.45, 0.45),
                                           random.SampleUniform(-0.33, 0.33), 1},
                       Eigen::Vector3d{slope_stddev * random.SampleNormal(),
                                       slope_stddev * random.SampleNormal(), 1},
                       z * random.SampleUniform(0.04, 0.08)});
  }
}

Camera VegetationScene::GetCamera(int band) const {
  const double focal_length_px = (1.13 + 0.002 * band) * width_;
  return {CameraModel::kOpenCv,
          width_,
          width_ * 3 / 4,
          {focal_length_px, focal_length_px, width_ / 2.0 + 2 * band, width_ * 3 / 8.0 - band, -0.1,
           0.12, 0, 0}};
}

VegetationScene::RayHit VegetationScene::CastRay(int band, const Eigen::Vector2d& ray) const {
  const Eigen::Vector3d origin = sensors_from_rig_[band].Center(),
                        direction =
                            sensors_from_rig_[band].rotation.conjugate() * ray.homogeneous();
  RayHit hit{origin + direction * (soil_distance_m_ - origin.z()) / direction.z()};
  for (int i = 0; i < std::ssize(leaves_); ++i) {
    const Leaf& leaf = leaves_[i];
    const Eigen::Vector3d point =
        origin + direction * leaf.normal.dot(leaf.center - origin) / leaf.normal.dot(direction);
    if (point.z() < hit.point.z() &&
        (point - leaf.center).squaredNorm() < leaf.radius_m * leaf.radius_m)
      hit = {point, i};
  }
  return hit;
}

std::optional<Eigen::Vector2d> VegetationScene::ProjectHit(int band, const RayHit& hit) const {
  const Eigen::Vector2d ray = (sensors_from_rig_[band] * hit.point).hnormalized();
  if (CastRay(band, ray).leaf_index != hit.leaf_index) return std::nullopt;
  return GetIntrinsics(GetCamera(band)).Project(ray).array() - 0.5;
}

double VegetationScene::ComputeReflectance(int band, const RayHit& hit) const {
  const Eigen::Vector2d position = hit.point.head<2>() / soil_distance_m_;
  if (const double center_distance = position.cwiseAbs().maxCoeff();
      has_panel_ && center_distance < 0.13)
    return center_distance < 0.08 ? kPanelAlbedo : 0.04;
  // Returns bilinearly interpolated noise in [-1, 1].
  const auto sample_texture = [&](double scale, int offset) {
    const Eigen::Array2d uv =
        (position * scale * width_).array() + 4000 + offset + 37 * hit.leaf_index;
    const Eigen::Array2i texel = uv.cast<int>();
    const auto get_texel = [&](int dx, int dy) {
      return texture_((texel.x() + dx) % 512, (texel.y() + dy) % 512);
    };
    return std::lerp(std::lerp(get_texel(0, 0), get_texel(1, 0), uv.x() - texel.x()),
                     std::lerp(get_texel(0, 1), get_texel(1, 1), uv.x() - texel.x()),
                     uv.y() - texel.y()) /
               128 -
           1;
  };
  // Three components: shading common to all bands, pigmentation whose sign flips for leaves in the
  // infrared, and band-specific texture.
  const double pigment_sign = hit.leaf_index >= 0 && band >= 3 ? -1 : 1;
  return (hit.leaf_index < 0 ? kSoilReflectances : kLeafReflectances)[band] *
         (1 + 0.3 * sample_texture(0.7, 0) + 0.35 * pigment_sign * sample_texture(0.2, 100) +
          0.12 * sample_texture(0.5, 200 + 50 * band));
}

GrayImage VegetationScene::RenderReflectance(int band) const {
  const Camera camera = GetCamera(band);
  const CameraIntrinsics intrinsics = GetIntrinsics(camera);
  GrayImage image(camera.width, camera.height);
  ParallelFor(camera.height, [&](int y) {
    SeededRandom random(1000 * band + y);
    for (int x = 0; x < camera.width; ++x) {
      const Eigen::Vector2d ray = *Unproject(intrinsics, {x + 0.5, y + 0.5}),
                            subpixel_offset = 0.25 * intrinsics.focal_length_px.cwiseInverse();
      image(x, y) =
          static_cast<float>((ComputeReflectance(band, CastRay(band, ray + subpixel_offset)) +
                              ComputeReflectance(band, CastRay(band, ray - subpixel_offset))) /
                             2 * (1 + 0.005 * random.SampleNormal()));
    }
  });
  return image;
}

void WriteMicaSenseImage(const Path& path, const GrayImage& reflectance, const Camera& camera,
                         int band, const std::string& capture_id,
                         const CaptureConditions& conditions) {
  constexpr double kBlackLevel = 4800, kRadianceCoefficient = 3e-4, kVignettingCoefficient = -8e-7,
                   kRowGradient = 2e-5;
  const int inverse_exposure_time = 1000 + 100 * band;
  const double irradiance = conditions.irradiance * (1.2 - 0.1 * band);
  MultibandImage raw{{reflectance}, 16};
  for (int y = 0; y < camera.height; ++y) {
    for (int x = 0; x < camera.width; ++x) {
      const double vignetting =
          1 + kVignettingCoefficient * (std::pow(x - 300, 2) + std::pow(y - 250, 2));
      const double signal = reflectance(x, y) * irradiance / std::numbers::pi * 65536 /
                            inverse_exposure_time * vignetting * (1 - kRowGradient * y) /
                            kRadianceCoefficient;
      raw.bands[0](x, y) = static_cast<float>(std::min(65520.0, kBlackLevel + signal));
    }
  }
  create_directories(path.parent_path());
  WriteTiff(path, raw);
  const std::vector<double>& parameters = camera.parameters;
  const std::chrono::sys_seconds capture_time(
      std::chrono::seconds(static_cast<int64_t>(conditions.timestamp_s)));
  const auto& [band_name, wavelength_nm] = VegetationScene::kBandLabels[band];
  AddTags(path,
          {{"Exif.Image.Make", "MicaSense"},
           {"Exif.Image.Model", "RedEdge-MX"},
           {"Exif.Image.BlackLevel", "4790/1 4810/1 4800/1 4800/1"},
           {"Exif.Photo.DateTimeOriginal", std::format("{:%Y:%m:%d %T}", capture_time)},
           {"Exif.Photo.ExposureTime", std::format("1/{}", inverse_exposure_time)},
           {"Exif.Photo.ISOSpeed", "100"},
           {"Exif.Photo.FocalPlaneXResolution", "100/1"},
           {"Exif.Photo.FocalPlaneResolutionUnit", "4"}},
          std::format(
              R"(MicaSense:CaptureId="{}" Camera:BandName="{}" Camera:CentralWavelength="{}" )"
              R"(MicaSense:RadiometricCalibration="{},0,{}" Camera:VignettingCenter="300,250" )"
              R"(Camera:VignettingPolynomial="0,{},0,0,0,0" Camera:PrincipalPoint="{},{}" )"
              R"(Camera:PerspectiveFocalLength="{}" Camera:PerspectiveDistortion="{},{},0,0,0" )"
              R"(DLS:HorizontalIrradiance="{}" {})",
              capture_id, band_name, wavelength_nm, kRadianceCoefficient, kRowGradient,
              kVignettingCoefficient, parameters[2] / 100, parameters[3] / 100, parameters[0] / 100,
              parameters[4], parameters[5], 100 * irradiance * conditions.irradiance_sensor_gain,
              conditions.extra_xmp));
}

}  // namespace relievo
