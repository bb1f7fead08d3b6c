#include "synth/src/geometry_builder.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>

namespace relievo {

void GeometryBuilder::AddRandomMaterial(bool is_textureless_allowed) {
  const bool is_textureless =
      random_.SampleBernoulli(textureless_fraction_) && is_textureless_allowed;
  geometry_.materials.push_back(Material::CreateRandom(random_, is_textureless));
}

void GeometryBuilder::AddTwoColorMaterial(const Eigen::Array3f& primary_color,
                                          const Eigen::Array3f& secondary_color) {
  AddRandomMaterial(false);
  Material& material = geometry_.materials.back();
  std::tie(material.primary_color, material.secondary_color) =
      std::tie(primary_color, secondary_color);
  material.pattern = Material::Pattern::kBlotches;
  material.noise_amplitude = std::max(material.noise_amplitude, 0.18F);
  material.specular_intensity = 0;
}

void GeometryBuilder::AddParametricSurface(
    int column_count, int row_count,
    const std::function<Eigen::Vector3d(double, double)>& get_position) {
  Mesh& mesh = geometry_.mesh;
  const auto first_vertex = static_cast<uint32_t>(mesh.positions.size());
  const auto get_index = [&](int i, int j) { return first_vertex + j * (column_count + 1) + i; };
  for (int j = 0; j <= row_count; ++j) {
    for (int i = 0; i <= column_count; ++i) {
      Eigen::Vector3f::Map(mesh.positions.emplace_back().data()) =
          get_position(1.0 * i / column_count, 1.0 * j / row_count).cast<float>();
      if (i == column_count || j == row_count) continue;
      mesh.faces.push_back({get_index(i, j), get_index(i + 1, j), get_index(i + 1, j + 1)});
      mesh.faces.push_back({get_index(i, j), get_index(i + 1, j + 1), get_index(i, j + 1)});
    }
  }
  geometry_.face_material_indices.resize(mesh.faces.size(),
                                         static_cast<uint32_t>(geometry_.materials.size() - 1));
}

void GeometryBuilder::AddBox(const Eigen::Affine3d& world_from_object) {
  for (int face = 0; face < 6; ++face) {
    AddParametricSurface(1, 1, [&](double u, double v) -> Eigen::Vector3d {
      Eigen::Vector3d point;
      point[face / 2] = face % 2 * 2 - 1;
      point[(face / 2 + 1) % 3] = 2 * u - 1;
      point[(face / 2 + 2) % 3] = 2 * v - 1;
      return world_from_object * point;
    });
  }
}

void GeometryBuilder::AddEllipsoid(const Eigen::Affine3d& world_from_object, int row_count) {
  AddParametricSurface(2 * row_count, row_count, [&](double u, double v) -> Eigen::Vector3d {
    const double ring_radius = std::sin(std::numbers::pi * v);
    return world_from_object * Eigen::Vector3d(ring_radius * std::cos(2 * std::numbers::pi * u),
                                               ring_radius * std::sin(2 * std::numbers::pi * u),
                                               std::cos(std::numbers::pi * v));
  });
}

void GeometryBuilder::AddCylinder(const Eigen::Vector3d& start, const Eigen::Vector3d& end,
                                  double radius_m) {
  const Eigen::Vector3d axis = (end - start).normalized();
  // The first and last rows are the caps.
  AddParametricSurface(12, 3, [&](double u, double v) -> Eigen::Vector3d {
    const Eigen::Vector3d radial =
        Eigen::AngleAxisd(2 * std::numbers::pi * u, axis) * axis.unitOrthogonal();
    return (v < 0.5 ? start : end) + (v > 0 && v < 1 ? radius_m : 0) * radial;
  });
}

void GeometryBuilder::AddPoleAndRailing(const Eigen::Vector3d& start, const Eigen::Vector3d& end,
                                        double height_m) {
  const Eigen::Vector3d up = height_m * Eigen::Vector3d::UnitZ();
  const double radius_m = random_.SampleUniform(0.015, 0.035) * height_m;
  const int post_count = std::max(2, static_cast<int>(2 * (end - start).norm() / height_m));
  AddRandomMaterial(false);
  AddCylinder(start - up, start + 4 * up, 3 * radius_m);
  for (int i = 1; i <= post_count; ++i) {
    const Eigen::Vector3d base = start + (end - start) * i / post_count;
    AddCylinder(base - up, base + up, radius_m);
  }
  for (const double level : {0.5, 1.0}) AddCylinder(start + level * up, end + level * up, radius_m);
}

}  // namespace relievo
