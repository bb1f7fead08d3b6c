#include "relievo/fusion/mesh.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "fusion/mesh/hole_filling.h"
#include "fusion/mesh/mesh_cleanup.h"
#include "fusion/mesh/surface_extraction.h"
#include "fusion/mesh/topology.h"
#include "relievo/fusion/decimation.h"
#include "relievo/synth/random.h"
#include "tests/support/geometry.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

Mesh BuildSphereMesh(const SphereViewSource& sphere, const MeshOptions& options = {}) {
  Progress progress;
  return BuildMesh(sphere, {0, 0, 0}, progress, options);
}

double ComputeSignedVolume(const Mesh& mesh) {
  double volume = 0;
  for (const Mesh::Face& face : mesh.faces)
    volume += mesh.GetVertex(face[0]).dot(mesh.ComputeAreaNormal(face)) / 6;
  return volume;
}

// Returns a noisy grid of `grid_size` x `grid_size` vertices with random interior faces removed.
// The holes have arbitrary shapes, and some are adjacent.
Mesh MakeGridWithRandomHoles(uint32_t grid_size, SeededRandom& random) {
  Mesh mesh;
  for (uint32_t i = 0; i < grid_size * grid_size; ++i) {
    const uint32_t x = i % grid_size, y = i / grid_size;
    mesh.positions.push_back(
        {1.0F * x, 1.0F * y, static_cast<float>(random.SampleUniform(-0.3, 0.3))});
    if (x + 1 == grid_size || y + 1 == grid_size) continue;
    const bool is_boundary = x == 0 || y == 0 || x + 2 == grid_size || y + 2 == grid_size;
    if (is_boundary || random.SampleBernoulli(0.85))
      mesh.faces.push_back({i, i + 1, i + grid_size + 1});
    if (is_boundary || random.SampleBernoulli(0.85))
      mesh.faces.push_back({i, i + grid_size + 1, i + grid_size});
  }
  SplitNonManifoldVertices(mesh);
  KeepLargestComponents(0, mesh);
  return mesh;
}

// Returns eight views from the corners of a cube, which together cover the sphere.
SphereViewSource MakeFullCoverageViews() {
  SphereViewSource sphere;
  for (int i = 0; i < 8; ++i)
    sphere.AddView(2.4 * Eigen::Vector3d(i & 1 ? 1 : -1, i & 2 ? 1 : -1, i & 4 ? 1 : -1), 90, 160);
  return sphere;
}

// Returns four views from above, none of which observes the bottom of the sphere.
SphereViewSource MakeUpperHemisphereViews() {
  SphereViewSource sphere;
  for (int i = 0; i < 4; ++i)
    sphere.AddView({i & 1 ? 2.6 : -2.6, i & 2 ? 2.6 : -2.6, 1.6}, 90, 160);
  return sphere;
}

// Returns one view from the -y axis. If `has_hole`, its depth map has a hole of 5 x 5 px.
SphereViewSource MakeSingleView(bool has_hole) {
  SphereViewSource sphere;
  sphere.AddView({0, -4, 0}, 180, 320);
  if (has_hole) {
    for (int i = 0; i < 25; ++i) sphere.depth_maps[0].depth(70 + i % 5, 100 + i / 5) = 0;
  }
  return sphere;
}

void ExpectClosedGenusZeroManifold(const Mesh& mesh) {
  const EdgeCounts edges = CountEdges(mesh.faces);
  EXPECT_EQ(edges.boundary_count, 0);
  EXPECT_EQ(edges.duplicate_count, 0);
  EXPECT_EQ(2 * mesh.positions.size() - mesh.faces.size(), 4);  // Euler characteristic 2.
}

void ExpectClosedUnitSphere(const Mesh& mesh, double radius_tolerance) {
  ExpectClosedGenusZeroManifold(mesh);
  EXPECT_NEAR(ComputeSignedVolume(mesh), 4 * M_PI / 3, 0.06);
  for (size_t i = 0; i < mesh.positions.size(); ++i) {
    ASSERT_NEAR(mesh.GetVertex(i).norm(), 1, radius_tolerance);
    ASSERT_THAT(mesh.colors[i], testing::ElementsAre(200, 100, 50));
  }
}

// Expects a closed mesh of the sphere whose unobserved bottom is replaced by a flat patch.
void ExpectClosedTruncatedSphere(const Mesh& mesh) {
  ExpectClosedGenusZeroManifold(mesh);
  EXPECT_THAT(ComputeSignedVolume(mesh),
              testing::AllOf(testing::Gt(3.2), testing::Lt(4 * M_PI / 3)));
}

TEST(BuildMesh, ReconstructsClosedSphereOnEverySimdTarget) {
  const SphereViewSource sphere = MakeFullCoverageViews();
  ForEachSimdTarget([&] { ExpectClosedUnitSphere(BuildSphereMesh(sphere), 0.006); });
}

TEST(BuildMesh, RefinesNearCloseUpViewWithoutCracks) {
  SphereViewSource sphere = MakeFullCoverageViews();
  const size_t coarse_face_count = BuildSphereMesh(sphere).faces.size();
  sphere.AddView({0.2, -1.6, 0.1}, 160, 200);
  const Mesh mesh = BuildSphereMesh(sphere);
  ExpectClosedUnitSphere(mesh, 0.008);
  EXPECT_GT(mesh.faces.size(), coarse_face_count + 5000);
}

TEST(BuildMesh, FillsSmallHole) {
  EXPECT_EQ(CountEdges(BuildSphereMesh(MakeSingleView(/*has_hole=*/true)).faces).boundary_count,
            CountEdges(BuildSphereMesh(MakeSingleView(/*has_hole=*/false)).faces).boundary_count);
}

TEST(BuildMesh, DoesNotExtrapolateBeyondOpenBoundary) {
  const Mesh mesh = BuildSphereMesh(MakeSingleView(/*has_hole=*/true));
  for (const auto& position : mesh.positions) {
    ASSERT_NEAR(Eigen::Vector3f(position.data()).norm(), 1, 0.02);
    ASSERT_LT(position[1], -0.35);
  }
}

TEST(BuildMesh, IsIndependentOfRegionSize) {
  SphereViewSource sphere = MakeFullCoverageViews();
  sphere.AddView({0.2, -1.6, 0.1}, 160, 200);
  const Mesh single_region = BuildSphereMesh(sphere);
  const Mesh multiple_regions = BuildSphereMesh(sphere, {.memory_budget_bytes = 1});
  EXPECT_TRUE(single_region.positions == multiple_regions.positions);
  EXPECT_TRUE(single_region.faces == multiple_regions.faces);
}

TEST(BuildMesh, FillsLargeHoleWithInterpolatedVertices) {
  SphereViewSource sphere;
  sphere.AddView({0, -4, 0}, 500, 900);
  for (int i = 0; i < 110 * 110; ++i) sphere.depth_maps[0].depth(195 + i % 110, 195 + i / 110) = 0;
  const Mesh mesh = BuildSphereMesh(sphere);
  const std::vector<uint32_t> boundary_corners = CornerTable(mesh).FindBoundaryCorners();
  int hole_vertex_count = 0;
  for (size_t i = 0; i < mesh.positions.size(); ++i) {
    const float axis_distance =
        std::max(std::abs(mesh.GetVertex(i).x()), std::abs(mesh.GetVertex(i).z()));
    hole_vertex_count += axis_distance < 0.15F ? 1 : 0;
    if (axis_distance < 0.15F || (axis_distance > 0.22F && axis_distance < 0.5F)) {
      ASSERT_EQ(boundary_corners[i], CornerTable::kInvalidIndex);
      ASSERT_EQ(mesh.is_interpolated[i], axis_distance < 0.15F ? 1 : 0);
      ASSERT_NEAR(mesh.GetVertex(i).norm(), 1, 0.03);
    }
  }
  EXPECT_GT(hole_vertex_count, 20);
}

TEST(BuildMesh, LeavesUnobservedSideOpenByDefault) {
  EXPECT_GT(CountEdges(BuildSphereMesh(MakeUpperHemisphereViews()).faces).boundary_count, 50);
}

TEST(BuildMesh, ClosesUnobservedSideIfWatertight) {
  ExpectClosedTruncatedSphere(BuildSphereMesh(MakeUpperHemisphereViews(), {.is_watertight = true}));
}

TEST(BuildMesh, ReturnsEmptyMeshWithoutValidDepth) {
  SphereViewSource sphere;
  sphere.AddView({0, -4, 0}, 20, 30);
  std::ranges::fill(sphere.depth_maps[0].depth, 0);
  EXPECT_TRUE(BuildSphereMesh(sphere).faces.empty());
}

TEST(DecimateToFaceCount, KeepsWatertightMeshClosedAtTargetCount) {
  Mesh mesh = BuildSphereMesh(MakeUpperHemisphereViews(), {.is_watertight = true});
  for (const size_t max_face_count : {mesh.faces.size(), size_t{2000}, size_t{200}}) {
    DecimateToFaceCount(max_face_count, mesh);
    EXPECT_THAT(mesh.faces.size(),
                testing::AllOf(testing::Le(max_face_count), testing::Gt(0.9 * max_face_count)));
    ExpectClosedTruncatedSphere(mesh);
  }
}

TEST(DecimateToFaceCount, KeepsMeshWithRandomHolesManifold) {
  SeededRandom random(3);
  for (int trial = 0; trial < 20; ++trial) {
    Mesh mesh = MakeGridWithRandomHoles(30, random);
    const size_t original_face_count = mesh.faces.size();
    DecimateToFaceCount(original_face_count / 3, mesh);
    ASSERT_LT(mesh.faces.size(), original_face_count / 2);
    ASSERT_EQ(CountEdges(mesh.faces).duplicate_count, 0);
    // A manifold mesh has exactly one boundary edge per boundary vertex.
    const std::vector<uint32_t> boundary_corners = CornerTable(mesh).FindBoundaryCorners();
    ASSERT_EQ(CountEdges(mesh.faces).boundary_count,
              std::ssize(boundary_corners) -
                  std::ranges::count(boundary_corners, CornerTable::kInvalidIndex));
  }
}

TEST(FillHoles, FillsRandomInnerHolesWithoutOverlap) {
  SeededRandom random(2);
  for (int trial = 0; trial < 30; ++trial) {
    Mesh mesh = MakeGridWithRandomHoles(24, random);
    FillHoles([](const BoundaryLoop& loop) { return !loop.is_outer; },
              /*should_refine=*/trial % 2 == 0, mesh);
    ASSERT_EQ(CountEdges(mesh.faces).duplicate_count, 0);
    ASSERT_EQ(CountEdges(mesh.faces).boundary_count, 4 * 23);
    double projected_area = 0;  // Exceeds the area of the grid if faces overlap.
    for (const Mesh::Face& face : mesh.faces)
      projected_area += std::abs(mesh.ComputeAreaNormal(face).z()) / 2;
    ASSERT_NEAR(projected_area, 23 * 23, 5);
  }
}

TEST(SurfaceExtractor, ProducesClosedOrientedSurfaceForRandomSigns) {
  SeededRandom random(1);
  for (int trial = 0; trial < 40; ++trial) {
    const Octree octree({{0, 0, 0}, 1, 1}, {{0, {0, 0, 0}}});
    const std::array region = {0};
    TsdfVolume volume(octree, region);
    for (int v = 0; v < kVoxelsPerBlock; ++v) {
      const Eigen::Array3i voxel(v % 8, v / 8 % 8, v / 64);
      const bool is_boundary = (voxel == 0).any() || (voxel == 7).any();
      volume.block(0).distance[v] =
          is_boundary ? 1 : static_cast<float>(random.SampleUniform(-1, 1));
      volume.block(0).weight[v] = 1;
    }
    SurfaceExtractor extractor({0, 0, 0});
    extractor.ExtractRegion(volume, region);
    const std::vector<Mesh::Face> faces = std::move(extractor).MergeBlockMeshes().faces;
    ASSERT_GT(faces.size(), 100);
    ASSERT_EQ(CountEdges(faces).boundary_count, 0);
    ASSERT_EQ(CountEdges(faces).duplicate_count, 0);
  }
}

}  // namespace
}  // namespace relievo
