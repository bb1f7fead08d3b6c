#include "synth/src/scene_geometry.h"

#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "synth/src/foliage.h"
#include "synth/src/geometry_builder.h"
#include "synth/src/town_geometry.h"

namespace relievo {
namespace {

using Eigen::Affine3d;
using Eigen::AngleAxisd;
using Eigen::Translation3d;
using Eigen::Vector3d;

constexpr double kPi = std::numbers::pi;

enum class ObjectShape { kBox, kEllipsoid, kBoard, kPole };

class SceneBuilder {
 public:
  explicit SceneBuilder(const SceneOptions& options) : options_(options), builder_(options) {}

  SceneGeometry BuildScene() {
    builder_.geometry().sun_direction = Vector3d{builder_.random().SampleUniform(-0.7, 0.7),
                                                 builder_.random().SampleUniform(-0.9, -0.4), 1}
                                            .normalized()
                                            .cast<float>();
    if (options_.town_size_m > 0) {
      AddTownGeometry(options_, builder_);
    } else {
      AddCourtyardOrField();
      AddRailingsAndTrees();
    }
    return std::move(builder_.geometry());
  }

 private:
  void AddCourtyardOrField() {
    AddGround();
    if (options_.field_size_m > 0) {
      for (int i = 0; i < options_.field_size_m * options_.field_size_m / 8; ++i)
        AddObject(ObjectShape::kBox);
      return;
    }
    // The left and right walls.
    for (const double x_sign : {-1, 1}) {
      const double yaw_rad = -x_sign * builder_.random().SampleUniform(0.15, 0.5);
      const double height_m = builder_.random().SampleUniform(2.5, 3.5);
      builder_.AddRandomMaterial(options_.is_indoor);
      if (options_.additions.has_open_sky) continue;
      builder_.AddBox(Translation3d(x_sign * 2.3, 3, height_m / 2 - 0.2) *
                      AngleAxisd(yaw_rad, Vector3d::UnitZ()) *
                      Eigen::Scaling(2.7, 0.15, height_m / 2));
    }
    if (options_.is_indoor) {
      builder_.AddRandomMaterial(true);
      builder_.AddBox(Translation3d(0, -2, 2) * Eigen::Scaling(9.0, 9.0, 4.0));
    }
    for (int i = 0; i < options_.object_count; ++i) AddObject(static_cast<ObjectShape>(i % 4));
  }

  // Returns a random point at z = 0, among the objects.
  Vector3d SampleGroundPoint() {
    Vector3d point{builder_.random().SampleUniform(-3.2, 3.2),
                   builder_.random().SampleUniform(-1.8, 2.2), 0};
    if (options_.field_size_m > 0)
      point.array() *= Eigen::Array3d(options_.field_size_m / 6.4, options_.field_size_m / 4, 0);
    return point;
  }

  void AddRailingsAndTrees() {
    SeededRandom& random = builder_.random();
    for (int i = 0; i < options_.additions.railing_count; ++i) {
      const Vector3d start = SampleGroundPoint();
      const AngleAxisd yaw(random.SampleUniform(0, 2 * kPi), Vector3d::UnitZ());
      builder_.AddPoleAndRailing(start, start + yaw * Vector3d(2, 0, 0), 0.6);
    }
    std::vector<Town::Tree> trees;
    for (int i = 0; i < options_.additions.tree_site_count; ++i) {
      const double radius_m = random.SampleUniform(0.4, 0.7);
      const Vector3d center = SampleGroundPoint() + Vector3d(0, 0, 2.5 * radius_m);
      for (int j = 0; j < (i % 2 == 0 ? 1 : 3); ++j)
        trees.push_back({center + radius_m * Vector3d(j, j % 2, -0.3 * j), radius_m});
    }
    if (!trees.empty()) AddLeafyTrees(trees, builder_);
  }

  void AddGround() {
    const double phase_rad = builder_.random().SampleUniform(0, 2 * kPi);
    const double half_size_m = options_.field_size_m > 0 ? options_.field_size_m / 2
                               : options_.is_indoor      ? 12
                                                         : 6;
    builder_.AddRandomMaterial(options_.is_indoor);
    builder_.AddParametricSurface(96, 96, [&](double u, double v) {
      const double x = half_size_m * (2 * u - 1);
      const double y = half_size_m * (2 * v - 1) - 1;
      return Vector3d(x, y,
                      0.08 * std::sin(1.1 * x + phase_rad) * std::cos(0.9 * y + 2 * phase_rad));
    });
  }

  void AddObject(ObjectShape shape) {
    builder_.AddRandomMaterial(true);
    if (options_.reflective_fraction > 0 &&
        builder_.random().SampleBernoulli(options_.reflective_fraction)) {
      builder_.geometry().materials.back().reflectivity =
          static_cast<float>(builder_.random().SampleUniform(0.1, 0.6));
    }
    const Translation3d translation(SampleGroundPoint());
    const AngleAxisd yaw(builder_.random().SampleUniform(-1, 1), Vector3d::UnitZ());
    const Vector3d half_extent{builder_.random().SampleUniform(0.2, 0.55),
                               builder_.random().SampleUniform(0.2, 0.55),
                               builder_.random().SampleUniform(0.2, 0.7)};
    const AngleAxisd tilt(-builder_.random().SampleUniform(0.2, 1.1), Vector3d::UnitX());
    const Translation3d ground_offset(0, 0, 0.85);
    if (shape == ObjectShape::kBox) {
      builder_.AddBox(translation * yaw * Eigen::Scaling(half_extent) * ground_offset);
    } else if (shape == ObjectShape::kEllipsoid) {
      builder_.AddEllipsoid(translation * yaw * Eigen::Scaling(half_extent) * ground_offset);
    } else if (shape == ObjectShape::kBoard) {
      builder_.AddBox(translation * yaw * tilt *
                      Eigen::Scaling(half_extent.x() * 1.3, 0.025, half_extent.z() + 0.2) *
                      ground_offset);
    } else {
      const double radius_m = half_extent.x() * half_extent.y() / 5 + 0.008;
      const Affine3d world_from_object =
          translation * AngleAxisd(yaw.angle() / 6, Vector3d::UnitY()) *
          Eigen::Scaling(radius_m, radius_m, 1.2 + 2 * half_extent.z());
      builder_.AddParametricSurface(16, 2, [&](double u, double v) -> Vector3d {
        const double ring_radius = v < 1 ? 1 : 0;  // The last row caps the cylinder.
        return world_from_object * Vector3d(ring_radius * std::cos(2 * kPi * u),
                                            ring_radius * std::sin(2 * kPi * u), v > 0 ? 1 : -0.1);
      });
    }
  }

  SceneOptions options_;
  GeometryBuilder builder_;
};

}  // namespace

SceneGeometry GenerateSceneGeometry(const SceneOptions& options) {
  return SceneBuilder(options).BuildScene();
}

}  // namespace relievo
