#include "relievo/fusion/subject.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <numbers>

#include "relievo/fusion/mesh.h"
#include "relievo/synth/random.h"
#include "tests/fusion/solid_view_source.h"
#include "tests/support/geometry.h"

namespace relievo {
namespace {

constexpr int kSubjectViewSizePx = 96;
constexpr size_t kSubjectBudgetBytes = 1 << 30;

// A statue from z = -1 to 1 on the ground of a square, whose facades are 15 units away.
double ComputeStatueSceneDistance(const Eigen::Vector3d& point) {
  return std::min({ComputeBoxDistance(point, {0, 0, 0}, {0.3, 0.2, 1}), point.z() + 1,
                   ComputeBoxDistance(point.cwiseAbs(), {16, 0, 0}, {1, 16, 6}),
                   ComputeBoxDistance(point.cwiseAbs(), {0, 16, 0}, {16, 1, 6})});
}

Mesh BuildSolidMesh(const SolidViewSource& source, const MeshOptions& options) {
  Progress progress;
  return BuildMesh(source, {0, 0, 0}, progress, options);
}

Eigen::AlignedBox3d ComputeMeshBounds(const Mesh& mesh) {
  Eigen::AlignedBox3d bounds;
  for (size_t i = 0; i < mesh.positions.size(); ++i)
    bounds.extend(mesh.GetVertex(i).cast<double>());
  return bounds;
}

TEST(FindSubject, BoundsStatueAmongFacadesForRandomOrbits) {
  SeededRandom random(5);
  for (int trial = 0; trial < 4; ++trial) {
    SolidViewSource source(ComputeStatueSceneDistance);
    for (int i = 0; i < 10; ++i) {
      const double angle = (trial % 2 == 0 ? 2 : 1.4) * std::numbers::pi * i / 10;
      const double radius = random.SampleUniform(4, 7);
      source.AddView(
          LookAt({radius * std::cos(angle), radius * std::sin(angle), random.SampleUniform(0, 3)},
                 {random.SampleUniform(-0.4, 0.4), 0, random.SampleUniform(-0.4, 0.4)}),
          kSubjectViewSizePx);
    }
    const std::optional<Subject> subject = FindSubject(source, kSubjectBudgetBytes);
    ASSERT_TRUE(subject && subject->support_plane) << trial;
    const Eigen::Vector3d half_size(0.3, 0.2, 1);
    EXPECT_TRUE(subject->bounds.contains(Eigen::AlignedBox3d(-half_size, half_size))) << trial;
    EXPECT_LT(subject->bounds.sizes().maxCoeff(), 3) << trial;
    EXPECT_GT(subject->support_plane->normal().z(), 0.999) << trial;
    EXPECT_NEAR(subject->support_plane->signedDistance({0, 0, -1}), -0.15, 0.1) << trial;
  }
}

TEST(FindSubject, IgnoresArcInFrontOfFacade) {
  SolidViewSource source(ComputeStatueSceneDistance);
  source.AddOrbit(5, 1, 10, kSubjectViewSizePx, /*arc_rad=*/2.3);
  EXPECT_FALSE(FindSubject(source, kSubjectBudgetBytes));
}

TEST(FindSubject, IgnoresNadirSurveyAndStreet) {
  SolidViewSource survey(ComputeStatueSceneDistance), street(ComputeStatueSceneDistance);
  for (int i = 0; i < 8; ++i) {
    const double heading = i < 4 ? 0.5 : -0.5;
    const Eigen::Vector3d position(heading, i % 4 - 1.5, 8);
    survey.AddView(LookAt(position, position + Eigen::Vector3d(0, heading, -9)), 32);
    street.AddView(LookAt({1, i - 12.0, 0}, {1, 0, 0}), 32);
  }
  EXPECT_FALSE(FindSubject(survey, kSubjectBudgetBytes));
  EXPECT_FALSE(FindSubject(street, kSubjectBudgetBytes));
}

TEST(FindSubject, IgnoresViewsAcrossRoom) {
  for (const double camera_height : {0.0, 1.2}) {
    SolidViewSource source([](const Eigen::Vector3d& point) {
      return std::min(-ComputeBoxDistance(point, {0, 0, 0}, {4, 4, 1.5}),
                      ComputeBoxDistance(point, {1.5, 1, -1.2}, {0.4, 0.4, 0.3}));
    });
    source.AddOrbit(3.5, camera_height, 10, kSubjectViewSizePx);
    EXPECT_FALSE(FindSubject(source, kSubjectBudgetBytes)) << camera_height;
  }
}

TEST(FindSubject, IgnoresOrbitOfFlatGround) {
  SolidViewSource source([](const Eigen::Vector3d& point) { return point.z(); });
  source.AddOrbit(4, 4, 10, kSubjectViewSizePx);
  EXPECT_FALSE(FindSubject(source, kSubjectBudgetBytes));
}

TEST(FindSubject, DistinguishesTurntableFromBaseByColor) {
  for (const bool is_turntable : {false, true}) {
    SolidViewSource source([](const Eigen::Vector3d& point) {
      return std::min(point.norm() - 0.7, ComputeBoxDistance(point, {0, 0, -0.7}, {1, 1, 0.1}));
    });
    if (is_turntable) {
      source.get_color = [](const Eigen::Vector3d& point) {
        return point.z() < -0.59 ? Color{20, 20, 20, 0} : Color{200, 180, 150, 0};
      };
    }
    source.AddOrbit(4, 2, 10, kSubjectViewSizePx);
    const std::optional<Subject> subject = FindSubject(source, kSubjectBudgetBytes);
    ASSERT_TRUE(subject);
    EXPECT_TRUE(subject->bounds.contains(Eigen::Vector3d(1, 1, -0.8)));
    EXPECT_EQ(subject->support_plane.has_value(), is_turntable);
  }
}

TEST(FindSubject, DoesNotClassifyTopFaceAsSupportPlane) {
  SolidViewSource source([](const Eigen::Vector3d& point) {
    return ComputeBoxDistance(point, {0, 0, -0.2}, {1.2, 1.2, 0.2});
  });
  source.AddOrbit(4, 4, 10, kSubjectViewSizePx);
  const std::optional<Subject> subject = FindSubject(source, kSubjectBudgetBytes);
  ASSERT_TRUE(subject);
  EXPECT_TRUE(subject->bounds.contains(Eigen::Vector3d(1.2, 1.2, -0.4)));
  EXPECT_FALSE(subject->support_plane);
}

TEST(BuildMesh, CropsExactlyToRegion) {
  SolidViewSource source(ComputeStatueSceneDistance);
  source.AddOrbit(4, 2, 8, kSubjectViewSizePx);
  const Eigen::AlignedBox3d box(Eigen::Vector3d(-1, -0.7, -2), Eigen::Vector3d(0.8, 0.9, 0.5));
  const Eigen::AlignedBox3d bounds =
      ComputeMeshBounds(BuildSolidMesh(source, {.region = ConvexRegion::FromBox(box)}));
  EXPECT_LT((bounds.max() - box.max()).norm(), 1e-5);
  EXPECT_LT((bounds.min() - box.min()).head<2>().norm(), 1e-5);
  EXPECT_NEAR(bounds.min().z(), -1, 0.05);
}

TEST(BuildMesh, ClosesSubjectAboveSupportPlaneIfWatertight) {
  SolidViewSource source(ComputeStatueSceneDistance);
  source.AddOrbit(4, 2, 10, kSubjectViewSizePx);
  const Subject subject = FindSubject(source, kSubjectBudgetBytes).value_or(Subject());
  ASSERT_TRUE(subject.support_plane);
  MeshOptions options{.region = ConvexRegion::FromBox(subject.bounds), .is_watertight = true};
  options.region.planes.push_back(*subject.support_plane);
  const Mesh mesh = BuildSolidMesh(source, options);
  EXPECT_EQ(CountEdges(mesh.faces).boundary_count, 0);
  EXPECT_LT((ComputeMeshBounds(mesh).sizes() - Eigen::Vector3d(0.6, 0.4, 2)).cwiseAbs().maxCoeff(),
            0.2);
}

TEST(BuildMesh, KeepsCentralComponentInsteadOfLargestIfWatertight) {
  SolidViewSource source(
      [](const Eigen::Vector3d& point) { return std::min(point.norm() - 0.5, 3 - point.y()); });
  source.AddOrbit(4, 0, 8, kSubjectViewSizePx, /*arc_rad=*/1.6);
  const Mesh mesh = BuildSolidMesh(source, {.is_watertight = true});
  EXPECT_NEAR(ComputeMeshBounds(mesh).sizes().x(), 1, 0.2);
}

}  // namespace
}  // namespace relievo
