#include "synth/src/foliage.h"

#include <cmath>
#include <utility>

namespace relievo {
namespace {

// Adds an opaque core and a shell of randomly tilted leaves, which move together.
void AddBranch(const Eigen::Vector3d& center, double radius_m, double leaf_size_m, int tree_index,
               GeometryBuilder& builder) {
  constexpr int kShadeCount = 4;
  constexpr double kCoreRadiusFraction = 0.8;
  SeededRandom& random = builder.random();
  SceneGeometry& geometry = builder.geometry();
  SceneGeometry::Branch branch{.tree_index = tree_index,
                               .first_vertex = geometry.mesh.positions.size()};
  builder.AddTwoColorMaterial({0.06F, 0.14F, 0.05F}, {0.1F, 0.2F, 0.07F});
  builder.AddEllipsoid(
      Eigen::Translation3d(center) * Eigen::Scaling(kCoreRadiusFraction * radius_m), 6);
  branch.first_leaf_vertex = geometry.mesh.positions.size();
  const auto leaves_per_shade = static_cast<int>(3 * std::pow(radius_m / leaf_size_m, 2));
  for (int shade = 0; shade < kShadeCount; ++shade) {
    const auto brightness = static_cast<float>(random.SampleUniform(0.7, 1.4));
    builder.AddTwoColorMaterial(brightness * Eigen::Array3f(0.17F, 0.36F, 0.12F),
                                brightness * Eigen::Array3f(0.28F, 0.43F, 0.15F));
    for (int i = 0; i < leaves_per_shade; ++i) {
      const Eigen::Vector3d outward = random.SampleNormalVector().normalized();
      const Eigen::Vector3d position =
          center + random.SampleUniform(kCoreRadiusFraction, 1) * radius_m * outward;
      const Eigen::Vector3d normal = (outward + 0.5 * random.SampleNormalVector()).normalized();
      const Eigen::Vector3d axis = normal.cross(random.SampleNormalVector()).normalized();
      builder.AddParametricSurface(1, 1, [&](double u, double v) -> Eigen::Vector3d {
        return position + leaf_size_m * ((u - 0.5) * axis + (v - 0.5) * normal.cross(axis));
      });
    }
  }
  branch.end_vertex = geometry.mesh.positions.size();
  geometry.branches.push_back(branch);
}

}  // namespace

void AddLeafyTrees(std::span<const Town::Tree> trees, GeometryBuilder& builder) {
  constexpr int kOuterBranchCount = 9;
  builder.AddTwoColorMaterial({0.3F, 0.22F, 0.15F}, {0.2F, 0.15F, 0.1F});
  for (const Town::Tree& tree : trees) {
    builder.AddCylinder(tree.center - 4 * tree.radius_m * Eigen::Vector3d::UnitZ(), tree.center,
                        0.06 * tree.radius_m);
  }
  builder.geometry().first_crown_face = builder.geometry().mesh.faces.size();
  SeededRandom& random = builder.random();
  for (int tree_index = 0; tree_index < std::ssize(trees); ++tree_index) {
    const auto& [center, radius_m] = trees[tree_index];
    const double leaf_size_m = 0.09 * radius_m;
    AddBranch(center, 0.8 * radius_m, leaf_size_m, tree_index, builder);
    for (int i = 0; i < kOuterBranchCount; ++i) {
      // Successive branches are a golden angle apart, from the equator to the top.
      const double azimuth_rad = 2.4 * i + random.SampleUniform(-0.4, 0.4);
      const double z = std::pow((i + 0.5) / kOuterBranchCount, 2), xy = std::sqrt(1 - z * z);
      const Eigen::Vector3d direction(xy * std::cos(azimuth_rad), xy * std::sin(azimuth_rad), z);
      AddBranch(center + 0.6 * radius_m * direction, random.SampleUniform(0.35, 0.5) * radius_m,
                leaf_size_m, tree_index, builder);
    }
  }
}

Mesh DisplaceFoliage(const SceneGeometry& geometry, double amplitude_m, uint32_t seed) {
  constexpr double kBranchFraction = 0.5, kLeafFraction = 0.25;  // Of `amplitude_m`.
  constexpr size_t kVerticesPerLeaf = 4;
  Mesh mesh = geometry.mesh;
  SeededRandom random(~seed);
  int tree_index = -1;
  Eigen::Vector3d crown_offset = Eigen::Vector3d::Zero();
  for (const SceneGeometry::Branch& branch : geometry.branches) {
    if (std::exchange(tree_index, branch.tree_index) != branch.tree_index)
      crown_offset = {random.SampleNormal(), random.SampleNormal(), 0};
    const Eigen::Vector3d branch_offset =
        crown_offset + kBranchFraction * random.SampleNormalVector();
    Eigen::Vector3d offset = branch_offset;
    for (size_t i = branch.first_vertex; i < branch.end_vertex; ++i) {
      if (i >= branch.first_leaf_vertex && (i - branch.first_leaf_vertex) % kVerticesPerLeaf == 0)
        offset = branch_offset + kLeafFraction * random.SampleNormalVector();
      Eigen::Vector3f::Map(mesh.positions[i].data()) += (amplitude_m * offset).cast<float>();
    }
  }
  return mesh;
}

}  // namespace relievo
