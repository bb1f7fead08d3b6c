#pragma once

#include <Eigen/Geometry>
#include <functional>

#include "relievo/synth/random.h"
#include "synth/src/scene_geometry.h"

namespace relievo {

// Appends materials and primitives to a scene. Each primitive uses the most recently added
// material.
class GeometryBuilder {
 public:
  explicit GeometryBuilder(const SceneOptions& options)
      : textureless_fraction_(options.textureless_fraction), random_(options.seed) {}

  void AddRandomMaterial(bool is_textureless_allowed);
  void AddTwoColorMaterial(const Eigen::Array3f& primary_color,
                           const Eigen::Array3f& secondary_color);

  // Tessellates `get_position(u, v)` over the unit square.
  void AddParametricSurface(int column_count, int row_count,
                            const std::function<Eigen::Vector3d(double, double)>& get_position);
  // Adds the cube [-1, 1]^3, transformed by `world_from_object`.
  void AddBox(const Eigen::Affine3d& world_from_object);
  // Adds the unit sphere, transformed by `world_from_object`.
  void AddEllipsoid(const Eigen::Affine3d& world_from_object, int row_count = 48);
  // Adds a closed cylinder whose axis runs from `start` to `end`.
  void AddCylinder(const Eigen::Vector3d& start, const Eigen::Vector3d& end, double radius_m);
  // Adds a pole of 4 times `height_m` at `start`, and a railing of `height_m` from there to `end`.
  void AddPoleAndRailing(const Eigen::Vector3d& start, const Eigen::Vector3d& end, double height_m);

  SeededRandom& random() { return random_; }
  SceneGeometry& geometry() { return geometry_; }

 private:
  double textureless_fraction_;
  SeededRandom random_;
  SceneGeometry geometry_;
};

}  // namespace relievo
