#include <cmath>

#include "relievo/sfm/solver_logging.h"
#include "sfm/mapping/bundle_adjustment.h"
#include "sfm/mapping/global_positioning.h"
#include "sfm/mapping/initial_cameras.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

// Two cameras with a unit baseline that observe a 4 x 4 grid of points.
class SolverFailure : public testing::Test {
 protected:
  SolverFailure() {
    SilenceSolverLogging();
    view_graph_.images.assign(2, ViewGraphImage{"image", 1000, 1000});
    for (int i = 0; i < 16; ++i) {
      const int row = i / 4, column = i % 4;
      const Eigen::Vector3d position(column - 1.0, row - 1.5, 5 + i % 3);
      tracks_.push_back({{{0, i}, {1, i}}, position});
      for (const int image_index : {0, 1}) {
        const Eigen::Array2d pixel =
            500 + 1000 * (GetPose(image_index) * position).hnormalized().array();
        view_graph_.images[image_index].keypoints.push_back(
            {static_cast<float>(pixel.x()), static_cast<float>(pixel.y())});
      }
    }
  }

  static Pose GetPose(int image_index) {
    return {Eigen::Quaterniond::Identity(), Eigen::Vector3d(-image_index, 0, 0)};
  }

  Reconstruction CreateReconstruction() const {
    Reconstruction reconstruction(view_graph_, ProposeInitialCameras(view_graph_).front(),
                                  {true, true});
    reconstruction.poses = {GetPose(0), GetPose(1)};
    return reconstruction;
  }

  static constexpr BundleAdjustmentOptions kOptions{
      .loss_scale_px = 1, .refine_all_intrinsics = false, .max_iteration_count = 5};
  ViewGraph view_graph_{{{.focal_length_px = 1000}}};
  std::vector<Track> tracks_;
};

TEST_F(SolverFailure, IsNotReportedForFiniteObservations) {
  Reconstruction reconstruction = CreateReconstruction();
  EXPECT_TRUE(RunBundleAdjustment(kOptions, tracks_, reconstruction).has_value());
}

TEST_F(SolverFailure, LeavesPosesUnchangedInBundleAdjustment) {
  view_graph_.images[1].keypoints[3].x = NAN;
  Reconstruction reconstruction = CreateReconstruction();
  const auto status = RunBundleAdjustment(kOptions, tracks_, reconstruction);
  ASSERT_FALSE(status.has_value());
  EXPECT_THAT(status.error(), testing::HasSubstr("evaluation failed"));
  EXPECT_EQ(reconstruction.poses[1]->translation, GetPose(1).translation);
}

TEST_F(SolverFailure, LeavesPosesUnchangedInGlobalPositioning) {
  view_graph_.images[1].keypoints[3].x = NAN;
  Reconstruction reconstruction = CreateReconstruction();
  const auto status = RunGlobalPositioning(tracks_, reconstruction);
  ASSERT_FALSE(status.has_value());
  EXPECT_THAT(status.error(), testing::HasSubstr("evaluation failed"));
  EXPECT_EQ(reconstruction.poses[1]->translation, GetPose(1).translation);
}

}  // namespace
}  // namespace relievo
