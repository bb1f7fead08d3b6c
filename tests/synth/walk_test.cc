#include "relievo/synth/walk.h"

#include "relievo/core/error.h"
#include "tests/support/geometry.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

TEST(SyntheticWalk, StaysClearOfObjects) {
  for (uint32_t seed = 0; seed < 6; ++seed) {
    const WalkOptions options{.seed = seed, .is_indoor = seed % 2 == 0, .frame_count = 45};
    const SyntheticScene scene(options.GetSceneOptions());
    for (const auto& [image_id, image] : GenerateWalk(options).images)
      EXPECT_GT(EstimateDistanceToScene(scene, image.cam_from_world.Center()), 0.5) << seed;
  }
}

TEST(SyntheticWalk, HasRequestedFieldOfView) {
  for (const auto& [lens, angle_deg] :
       {std::pair{WalkLens::kPinhole, 80.0}, {WalkLens::kFisheye, 220.0}}) {
    const Camera camera =
        GenerateWalk({.lens = lens, .field_of_view_deg = angle_deg}).cameras.at(1);
    const Eigen::Vector3d bearing =
        ComputeBearing(GetIntrinsics(camera), {0, camera.height / 2.0}).value();
    EXPECT_NEAR(2 * std::acos(bearing.z()) / kRadiansPerDegree, angle_deg, 1e-6);
  }
}

TEST(SyntheticWalk, RejectsImpossibleFieldOfView) {
  EXPECT_THROW(GenerateWalk({.field_of_view_deg = 180}), Error);
}

TEST(SyntheticWalk, RigConfigRelatesImagesOfEachFrame) {
  const SparseModel model =
      GenerateWalk({.frame_count = 3, .rig_layout = RigLayout::kRing, .ring_camera_count = 4});
  const RigConfig config = GetWalkRigConfig(model);
  ASSERT_EQ(config.cameras.size(), 4);
  const auto get_pose = [&](const RigCameraConfig& camera) {
    return model.images.at(model.GetImageIdsByName().at(camera.image_prefix + "0002.jpg"))
        .cam_from_world;
  };
  for (const RigCameraConfig& camera : config.cameras) {
    const Pose residual =
        get_pose(camera).Inverse() * camera.cam_from_rig.value() * get_pose(config.cameras[0]);
    EXPECT_LT(residual.translation.norm() + residual.rotation.vec().norm(), 1e-12);
  }
  // The opposite camera is one diameter behind the first, and looks away from it.
  const Pose rig_from_opposite = config.cameras[2].cam_from_rig.value().Inverse();
  EXPECT_TRUE(rig_from_opposite.translation.isApprox(Eigen::Vector3d(0, 0, -0.3)));
  EXPECT_LT((rig_from_opposite.rotation * Eigen::Vector3d::UnitZ()).z(), -0.99);
}

}  // namespace
}  // namespace relievo
