#include "relievo/synth/scene.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "relievo/core/parallel.h"
#include "relievo/fusion/ray_tracer.h"
#include "relievo/synth/random.h"
#include "synth/src/blur.h"
#include "synth/src/foliage.h"
#include "synth/src/scene_geometry.h"

namespace relievo {
namespace {

// A ray in world coordinates, whose parameter is the depth that `Rendering` defines.
struct PixelRay {
  Eigen::Vector3f origin;
  Eigen::Vector3f direction;
};

class PixelRayGenerator {
 public:
  PixelRayGenerator(const Camera& camera, const Pose& cam_from_world,
                    const std::optional<ShutterMotion>& shutter_motion)
      : intrinsics_(GetIntrinsics(camera)),
        image_height_(camera.height),
        world_from_cam_(cam_from_world.rotation.conjugate()),
        center_(cam_from_world.Center()),
        shutter_motion_(shutter_motion) {}

  // Returns nullopt if the pixel (`x`, `y`) has no bearing.
  std::optional<PixelRay> ComputeRay(double x, double y) const {
    const std::optional<Eigen::Vector3d> bearing = ComputeBearing(intrinsics_, {x, y});
    if (!bearing) return std::nullopt;
    Eigen::Vector3d origin = Eigen::Vector3d::Zero(), direction = *bearing;
    if (intrinsics_.projection == Projection::kPerspective) direction /= bearing->z();
    if (shutter_motion_) {
      // `ToRowFrame` is affine, so its values on a basis determine its exact inverse.
      const auto to_row_frame = [&](const Eigen::Vector3d& point) {
        return shutter_motion_->ToRowFrame(point, y / image_height_ - 0.5);
      };
      const Eigen::Vector3d offset = to_row_frame(origin);
      Eigen::Matrix3d row_from_cam;
      for (int axis = 0; axis < 3; ++axis)
        row_from_cam.col(axis) = to_row_frame(Eigen::Vector3d::Unit(axis)) - offset;
      const Eigen::Matrix3d cam_from_row = row_from_cam.inverse();
      origin = -cam_from_row * offset;
      direction = cam_from_row * direction;
    }
    return PixelRay{(center_ + world_from_cam_ * origin).cast<float>(),
                    (world_from_cam_ * direction).cast<float>()};
  }

 private:
  CameraIntrinsics intrinsics_;
  int image_height_;
  Eigen::Matrix3d world_from_cam_;
  Eigen::Vector3d center_;
  std::optional<ShutterMotion> shutter_motion_;
};

// The scene during one exposure.
struct SceneShader {
  // Returns the position of `hit` in the mesh at rest, so that textures move with the foliage.
  Eigen::Vector3f ComputeRestPosition(const RayTracer::Hit& hit) const {
    const auto get_vertex = [&](int corner) {
      return Eigen::Vector3f(
          geometry.mesh.positions[geometry.mesh.faces[hit.face_index][corner]].data());
    };
    return (1 - hit.u - hit.v) * get_vertex(0) + hit.u * get_vertex(1) + hit.v * get_vertex(2);
  }

  // Shades a ray with ambient, Lambertian and Blinn-Phong terms and at most one mirror reflection.
  // `pixel_angle_rad` is the pixel footprint at distance 1.
  Eigen::Array3f ComputeRadiance(const Eigen::Vector3f& origin, const Eigen::Vector3f& direction,
                                 const std::optional<RayTracer::Hit>& hit, float pixel_angle_rad,
                                 bool is_reflected_ray = false) const {
    if (!hit) return ComputeSkyRadiance(direction, has_clouds);
    constexpr float kMaxShadowLength = 4;  // Distant occluders, such as a ceiling, cast no shadow.
    const Material& material = geometry.materials[geometry.face_material_indices[hit->face_index]];
    const Eigen::Vector3f point = origin + hit->distance * direction;
    const Eigen::Vector3f& sun_direction = geometry.sun_direction;
    const auto occluder = ray_tracer.CastRay(point + 1e-3F * hit->normal, sun_direction);
    const float sun_visibility =
        occluder && occluder->distance < kMaxShadowLength * geometry.scale ? 0 : 1;
    const float irradiance =
        0.6F + 0.1F * hit->normal.z() +
        0.45F * sun_visibility * std::max(0.0F, hit->normal.dot(sun_direction));
    const float half_vector_cosine =
        std::max(0.0F, hit->normal.dot((sun_direction - direction.normalized()).normalized()));
    const float specular = material.specular_intensity > 0
                               ? material.specular_intensity * std::pow(half_vector_cosine, 24.0F)
                               : 0;
    const Eigen::Vector3f texture_point =
        hit->face_index < geometry.first_crown_face ? point : ComputeRestPosition(*hit);
    Eigen::Array3f direct_radiance =
        material.ComputeAlbedo(texture_point / geometry.scale,
                               hit->distance * pixel_angle_rad / geometry.scale) *
            irradiance +
        sun_visibility * specular;
    if (material.reflectivity == 0 || is_reflected_ray) return direct_radiance;
    const Eigen::Vector3f reflected_origin = point + 1e-3F * hit->normal;
    const Eigen::Vector3f reflected_direction =
        direction - 2 * direction.dot(hit->normal) * hit->normal;
    return direct_radiance +
           material.reflectivity *
               (ComputeRadiance(reflected_origin, reflected_direction,
                                ray_tracer.CastRay(reflected_origin, reflected_direction),
                                4 * pixel_angle_rad, true) -
                direct_radiance);
  }

  const SceneGeometry& geometry;
  const RayTracer& ray_tracer;
  bool has_clouds;
};

}  // namespace

struct SyntheticScene::Impl {
  explicit Impl(const SceneOptions& options)
      : additions(options.additions),
        geometry(GenerateSceneGeometry(options)),
        ray_tracer(geometry.mesh) {}

  SceneAdditions additions;
  SceneGeometry geometry;
  RayTracer ray_tracer;
};

SyntheticScene::SyntheticScene(const SceneOptions& options)
    : impl_(std::make_unique<Impl>(options)) {}

SyntheticScene::~SyntheticScene() = default;

Rendering SyntheticScene::Render(const Camera& camera, const Pose& cam_from_world,
                                 const Exposure& exposure,
                                 const std::optional<ShutterMotion>& shutter_motion) const {
  const SceneAdditions& additions = impl_->additions;
  std::optional<RayTracer> displaced_ray_tracer;
  if (additions.wind_amplitude_m > 0)
    displaced_ray_tracer.emplace(
        DisplaceFoliage(impl_->geometry, additions.wind_amplitude_m, exposure.seed));
  const SceneShader shader{impl_->geometry,
                           displaced_ray_tracer ? *displaced_ray_tracer : impl_->ray_tracer,
                           additions.has_open_sky};
  const PixelRayGenerator ray_generator(camera, cam_from_world, shutter_motion);
  const auto pixel_angle_rad = static_cast<float>(1 / GetIntrinsics(camera).focal_length_px.x());
  const auto trace_ray = [&](const std::optional<PixelRay>& ray) -> Eigen::Array3f {
    if (!ray) return Eigen::Array3f::Zero();
    return shader.ComputeRadiance(ray->origin, ray->direction,
                                  shader.ray_tracer.CastRay(ray->origin, ray->direction),
                                  pixel_angle_rad);
  };

  // Quincunx antialiasing: the center of a pixel has weight 1/2, and each of its corners 1/8.
  std::vector<Eigen::Array3f> corner_radiances((camera.width + size_t{1}) * (camera.height + 1));
  const auto get_corner = [&](int x, int y) -> Eigen::Array3f& {
    return corner_radiances[(camera.width + size_t{1}) * y + x];
  };
  ParallelFor(camera.height + 1, [&](int y) {
    for (int x = 0; x <= camera.width; ++x)
      get_corner(x, y) = trace_ray(ray_generator.ComputeRay(x, y));
  });
  Rendering rendering{{camera.width, camera.height, {}}, {camera.width, camera.height, 0}};
  Image<Radiance> radiances(camera.width, camera.height);
  Image<uint8_t> has_bearing(camera.width, camera.height, 0);
  ParallelFor(camera.height, [&](int y) {
    for (int x = 0; x < camera.width; ++x) {
      const std::optional<PixelRay> ray = ray_generator.ComputeRay(x + 0.5, y + 0.5);
      if (!ray) continue;
      const auto hit = shader.ray_tracer.CastRay(ray->origin, ray->direction);
      radiances(x, y).rgb =
          shader.ComputeRadiance(ray->origin, ray->direction, hit, pixel_angle_rad) / 2 +
          (get_corner(x, y) + get_corner(x + 1, y) + get_corner(x, y + 1) +
           get_corner(x + 1, y + 1)) /
              8;
      has_bearing(x, y) = 1;
      rendering.depth(x, y) = hit ? hit->distance : 0;
    }
  });

  const Eigen::Rotation2Dd motion_direction(
      SeededRandom(exposure.seed + 1).SampleUniform(0, std::numbers::pi));
  radiances = BlurRadiances(std::move(radiances), additions.defocus_blur_px,
                            motion_direction * Eigen::Vector2d(additions.motion_blur_px, 0));
  ParallelFor(camera.height, [&](int y) {
    SeededRandom random(exposure.seed * 65599U + y);
    for (int x = 0; x < camera.width; ++x) {
      if (has_bearing(x, y) == 0) continue;
      const auto noise = static_cast<float>(exposure.noise_stddev * random.SampleNormal());
      const auto rgb =
          (radiances(x, y).rgb * static_cast<float>(255 * exposure.gain) + noise + 0.5F)
              .max(0)
              .min(255)
              .cast<uint8_t>()
              .eval();
      rendering.color_image(x, y) = {rgb[0], rgb[1], rgb[2]};
    }
  });
  return rendering;
}

std::optional<double> SyntheticScene::CastRay(const Eigen::Vector3d& origin,
                                              const Eigen::Vector3d& direction) const {
  const auto hit = impl_->ray_tracer.CastRay(origin.cast<float>(), direction.cast<float>());
  if (!hit) return std::nullopt;
  return hit->distance;
}

bool SyntheticScene::HitsCrown(const Eigen::Vector3d& origin,
                               const Eigen::Vector3d& direction) const {
  const auto hit = impl_->ray_tracer.CastRay(origin.cast<float>(), direction.cast<float>());
  return hit && hit->face_index >= impl_->geometry.first_crown_face;
}

Pose LookAt(const Eigen::Vector3d& center, const Eigen::Vector3d& target) {
  const Eigen::Vector3d forward = (target - center).normalized();
  const Eigen::Vector3d right = forward.cross(Eigen::Vector3d::UnitZ()).normalized();
  Eigen::Matrix3d rotation;
  rotation << right.transpose(), forward.cross(right).transpose(), forward.transpose();
  return {Eigen::Quaterniond(rotation), -rotation * center};
}

}  // namespace relievo
