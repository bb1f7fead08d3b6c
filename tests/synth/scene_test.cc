#include "relievo/synth/trajectory.h"
#include "tests/support/geometry.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

ColorImage RenderFirstImage(uint32_t scene_seed) {
  const SparseModel model = GenerateTrajectory({.width = 64, .height = 48});
  return RenderImage(SyntheticScene({.seed = scene_seed}), model, 1).color_image;
}

SparseModel GenerateDistortedTrajectory() {
  return GenerateTrajectory({.width = 40, .height = 30, .radial_distortion = -0.15});
}

TEST(SyntheticScene, RendersIdenticallyAtAnyThreadCount) {
  ColorImage single_threaded_image;
  RunWithThreadCount(1, [&] { single_threaded_image = RenderFirstImage(4); });
  EXPECT_TRUE(RenderFirstImage(4) == single_threaded_image);
}

TEST(SyntheticScene, DependsOnSeed) { EXPECT_FALSE(RenderFirstImage(5) == RenderFirstImage(4)); }

TEST(SyntheticScene, DepthBackProjectsOntoSurfaceWithDistortion) {
  const SyntheticScene scene;
  const SparseModel model = GenerateDistortedTrajectory();
  const CameraIntrinsics intrinsics = GetIntrinsics(model.cameras.at(1));
  const Image<float> depth = RenderImage(scene, model, 3).depth;
  const Pose world_from_cam = model.images.at(3).cam_from_world.Inverse();
  for (int y = 0; y < 30; ++y) {
    for (int x = 0; x < 40; ++x) {
      if (depth(x, y) == 0) continue;
      const Eigen::Vector3d ray = Unproject(intrinsics, {x + 0.5, y + 0.5}).value().homogeneous();
      ASSERT_LT(EstimateDistanceToScene(scene, world_from_cam * (depth(x, y) * ray).eval()), 1e-4);
    }
  }
}

TEST(SyntheticScene, HasZeroDepthForSkyPixels) {
  const Image<float> depth = RenderImage(SyntheticScene(), GenerateDistortedTrajectory(), 3).depth;
  EXPECT_THAT(std::ranges::count(depth, 0), testing::AllOf(testing::Gt(10), testing::Lt(500)));
}

const Camera kWideFisheyeCamera{CameraModel::kOpenCvFisheye, 48, 48, {9, 9, 24, 24, 0, 0, 0, 0}};

// Renders a closed room, and expects that the point at each pixel's depth projects to that pixel
// and lies on a surface. Returns the number of such points behind the camera.
int ExpectDepthMatchesProjection(const Camera& camera, const ShutterMotion& motion = {}) {
  const SyntheticScene scene({.is_indoor = true});
  const Pose cam_from_world = LookAt({0.5, -4, 1.6}, {0, 0, 1});
  const CameraIntrinsics intrinsics = GetIntrinsics(camera);
  const Image<float> depth = scene.Render(camera, cam_from_world, {}, motion).depth;
  int rear_point_count = 0;
  for (int y = 0; y < camera.height; ++y) {
    for (int x = 0; x < camera.width; ++x) {
      const Eigen::Vector2d pixel(x + 0.5, y + 0.5);
      std::optional<Eigen::Vector3d> ray = ComputeBearing(intrinsics, pixel);
      EXPECT_EQ(depth(x, y) > 0, ray.has_value());
      if (!ray) continue;
      if (intrinsics.projection == Projection::kPerspective) *ray /= ray->z();
      const Eigen::Vector3d point_in_row = depth(x, y) * *ray;
      Eigen::Vector3d point = point_in_row;
      for (int iteration = 0; iteration < 8; ++iteration)
        point += point_in_row - motion.ToRowFrame(point, pixel.y() / camera.height - 0.5);
      EXPECT_LT(
          (ProjectWithRollingShutter(intrinsics, camera.height, motion, point) - pixel).norm(),
          1e-3);
      EXPECT_LT(EstimateDistanceToScene(scene, cam_from_world.Inverse() * point), 1e-4);
      if (point.z() < 0) ++rear_point_count;
    }
  }
  return rear_point_count;
}

TEST(SyntheticScene, RendersFisheyeBeyond180Degrees) {
  EXPECT_GT(ExpectDepthMatchesProjection(kWideFisheyeCamera), 1000);
}

TEST(SyntheticScene, RendersFullSphere) {
  EXPECT_EQ(ExpectDepthMatchesProjection({CameraModel::kEquirectangular, 64, 32, {64, 32}}), 1024);
}

TEST(SyntheticScene, RendersRollingShutter) {
  const ShutterMotion motion{.rotation_rad = {0.02, -0.03, 0.01}, .translation = {0.1, 0.05, 0.1}};
  EXPECT_EQ(ExpectDepthMatchesProjection(GenerateDistortedTrajectory().cameras.at(1), motion), 0);
}

TEST(SyntheticScene, RendersPixelsWithoutBearingBlack) {
  const ColorImage image =
      SyntheticScene().Render(kWideFisheyeCamera, LookAt({0, -6, 3}, {0, 0, 0})).color_image;
  EXPECT_TRUE(image(0, 0) == Color{});
  EXPECT_FALSE(image(24, 24) == Color{});
}

}  // namespace
}  // namespace relievo
