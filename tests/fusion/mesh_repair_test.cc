#include "relievo/fusion/mesh_repair.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "relievo/fusion/decimation.h"
#include "relievo/fusion/mesh_agreement.h"
#include "relievo/synth/random.h"
#include "tests/fusion/solid_view_source.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

// An orbit around the cube [-1, 1]^3.
class EditedCube : public testing::Test {
 protected:
  EditedCube() { source.AddOrbit(5, 3, 6, 160); }

  // Returns the cube with `cell_count`^2 quads on each side. No faces share a vertex.
  static Mesh MakeCubeSoup(int cell_count) {
    Mesh mesh;
    for (int side = 0; side < 6; ++side) {
      const float sign = side < 3 ? 1 : -1;
      for (int cell = 0; cell < cell_count * cell_count; ++cell) {
        for (const int corner : {0, 1, 3, 0, 3, 2}) {
          const int column = cell % cell_count + corner % 2, row = cell / cell_count + corner / 2;
          std::array<float, 3>& position = mesh.positions.emplace_back();
          position[side % 3] = sign;
          position[(side + 1) % 3] = sign * (2.0F * column / cell_count - 1);
          position[(side + 2) % 3] = 2.0F * row / cell_count - 1;
        }
      }
    }
    for (uint32_t i = 0; i < mesh.positions.size(); i += 3) mesh.faces.push_back({i, i + 1, i + 2});
    return mesh;
  }

  Mesh RepairEditedMesh(const Mesh& mesh, const ConvexRegion& region = {}) {
    return RepairMesh(mesh, {0, 0, 0}, region, source, progress);
  }

  static size_t CountOutwardFaces(const Mesh& mesh) {
    return std::ranges::count_if(mesh.faces, [&](const Mesh::Face& face) {
      return mesh.ComputeAreaNormal(face).dot(mesh.ComputeCentroid(face)) > 0;
    });
  }

  // Returns whether a fine cube is accepted after `transform`.
  bool IsAccepted(const PointTransform& transform) {
    const Mesh mesh = MakeCubeSoup(32);
    std::vector<Eigen::Vector3d> positions(mesh.positions.size());
    for (size_t i = 0; i < positions.size(); ++i) positions[i] = mesh.GetVertex(i).cast<double>();
    const MeshAgreement agreement =
        ComputeMeshAgreements(positions, mesh.faces, {&transform, 1}, source, progress)[0];
    return agreement.IsConsistent() &&
           !IsMeshDisplaced(positions, mesh.faces, transform, agreement, source);
  }

  SolidViewSource source{
      [](const Eigen::Vector3d& point) { return ComputeBoxDistance(point, {0, 0, 0}, {1, 1, 1}); }};
  Progress progress;
};

TEST_F(EditedCube, RepairWeldsOrientsAndRemovesInvalidFaces) {
  SeededRandom random(1);
  for (const double flip_probability : {0.0, 0.5, 1.0}) {
    Mesh mesh = MakeCubeSoup(4);
    for (Mesh::Face& face : mesh.faces) {
      if (random.SampleBernoulli(flip_probability)) std::swap(face[0], face[1]);
    }
    mesh.faces.append_range(std::vector<Mesh::Face>{{0, 0, 1}, {0, 1, 1}, {0, 1, 7}, {2, 1, 0}});
    mesh.positions.push_back({NAN, 0, 0});
    mesh = RepairEditedMesh(mesh);
    EXPECT_EQ(mesh.faces.size(), 192);
    EXPECT_EQ(mesh.positions.size(), 192 / 2 + 2);  // Euler's formula.
    EXPECT_EQ(CountOutwardFaces(mesh), 192);
    const auto top_center = std::ranges::find(mesh.positions, std::array<float, 3>{0, 0, 1});
    EXPECT_THAT(mesh.colors.at(top_center - mesh.positions.begin()), testing::Each(200));
  }
}

TEST_F(EditedCube, RepairKeepsThirdFaceOfEdge) {
  Mesh mesh = MakeCubeSoup(1);
  mesh.positions.push_back({3, 0, -1});
  mesh.faces.push_back({0, 1, 36});
  mesh = RepairEditedMesh(mesh);
  EXPECT_EQ(mesh.faces.size(), 13);
  EXPECT_EQ(CountNonManifoldFaces(mesh), 0);
  EXPECT_GT(std::ranges::count(mesh.is_interpolated, 1), 0);
}

TEST_F(EditedCube, RepairCutsLargeFacesAtRegion) {
  const Mesh mesh = RepairEditedMesh(
      MakeCubeSoup(1),
      ConvexRegion::FromBox({Eigen::Vector3d(-1, -9, -9), Eigen::Vector3d(0.5, 9, 9)}));
  double area = 0;
  for (const Mesh::Face& face : mesh.faces) area += mesh.ComputeAreaNormal(face).norm() / 2;
  EXPECT_NEAR(area, 4 + 4 * 3, 1e-4);
  // A disk with 8 boundary vertices: one on each edge and each diagonal that is cut.
  EXPECT_EQ(mesh.positions.size(), 4 + 8);
  EXPECT_EQ(CountOutwardFaces(mesh), mesh.faces.size());
}

TEST_F(EditedCube, AgreementAcceptsDeformationAndRejectsDisplacement) {
  using Eigen::Vector3d;
  EXPECT_TRUE(IsAccepted([](const Vector3d& point) { return point; }));
  EXPECT_TRUE(IsAccepted([](const Vector3d& point) -> Vector3d {
    return point * (1 + 0.15 * std::sin(9 * point.sum()));
  }));
  EXPECT_FALSE(
      IsAccepted([](const Vector3d& point) -> Vector3d { return point + Vector3d(0.3, 0, 0.3); }));
  EXPECT_FALSE(IsAccepted([](const Vector3d& point) -> Vector3d {
    return Eigen::AngleAxisd(0.5, Vector3d::UnitZ()) * point;
  }));
  EXPECT_FALSE(IsAccepted([](const Vector3d& point) -> Vector3d { return 1.3 * point; }));
  EXPECT_FALSE(IsAccepted(
      [](const Vector3d& point) -> Vector3d { return 0.01 * point + Vector3d(0, 0, 1); }));
}

}  // namespace
}  // namespace relievo
