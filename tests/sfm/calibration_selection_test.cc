#include "tests/sfm/synthetic_view_graph.h"

namespace relievo {
namespace {

// The bounds are the position errors that count as correct: 1% of the cameras' spread for varying
// intrinsics, and 0.3% for wide lenses.
class CalibrationSelection : public SyntheticViewGraph {
 protected:
  static constexpr int kImageCount = 10;

  // `get_camera(i)` returns the true camera of image i.
  MappedModel MapRoom(const std::function<Camera(int)>& get_camera, int points_per_side = 1200) {
    AddRoom(points_per_side);
    AddPoints({-1.5, 1, 0}, {1.5, 3, 2.5}, points_per_side / 4);
    for (int i = 0; i < kImageCount; ++i)
      AddImage(GetRoomPose(i / (kImageCount - 1.0)), {.camera = get_camera(i)});
    AddExhaustivePairs();
    return MapAllImages();
  }

  static Camera CreatePerspectiveCamera(double focal_length_px,
                                        const Eigen::Vector2d& offset_px = {0, 0}) {
    return {CameraModel::kSimpleRadial,
            1000,
            750,
            {focal_length_px, 500 + offset_px.x(), 375 + offset_px.y(), -0.05}};
  }
  static double GetFocalLength(const SparseModel& model, uint32_t image_id) {
    return model.cameras.at(model.images.at(image_id).camera_id).parameters[0];
  }
};

TEST_P(CalibrationSelection, SharesOneCalibrationWhereItFits) {
  const MappedModel mapped = MapRoom([](int) { return CreatePerspectiveCamera(900); });
  ASSERT_EQ(mapped.model.cameras.size(), 1);
  EXPECT_EQ(mapped.model.cameras.at(1).model, CameraModel::kOpenCv);
  EXPECT_FALSE(mapped.model.images.at(1).shutter_motion);
}

TEST_P(CalibrationSelection, PredictsItsErrors) {
  const MappedModel mapped = MapRoom([](int) { return CreatePerspectiveCamera(900); });
  // The prediction is conservative by design: it doubles the noise and uses a subset of the tracks.
  const double position_error = ComputeRelativePositionError(mapped.model);
  EXPECT_GT(mapped.uncertainty.position_error_fraction, position_error);
  EXPECT_LT(mapped.uncertainty.position_error_fraction, 10 * position_error);
  ASSERT_EQ(mapped.uncertainty.images.size(), kImageCount);
  const double focal_length_stddev = mapped.uncertainty.images[0].focal_length_fraction;
  EXPECT_NEAR(GetFocalLength(mapped.model, 1) / 900, 1, 3 * focal_length_stddev);
  EXPECT_LT(focal_length_stddev, 0.01);
}

TEST_P(CalibrationSelection, ReportsUnconstrainedFocalLength) {
  // Under pure translation, any focal length explains the images.
  view_graph_.cameras[0].focal_length_px.reset();
  image_options_.camera.parameters[3] = 0;
  AddPoints({-4, 5, -3}, {4, 9, 3}, 800);
  for (int i = 0; i < 6; ++i)
    AddImage(LookAt({0.4 * i, 0, 0.3 * (i % 2)}, {0.4 * i, 5, 0.3 * (i % 2)}));
  AddExhaustivePairs();
  EXPECT_GT(MapAllImages().uncertainty.images.at(0).focal_length_fraction, 0.05);
}

TEST_P(CalibrationSelection, SplitsCalibrationAtZoomChange) {
  const MappedModel mapped =
      MapRoom([](int i) { return CreatePerspectiveCamera(i < 5 ? 900 : 1300); });
  EXPECT_LT(ComputeRelativePositionError(mapped.model), 0.01);
  EXPECT_EQ(mapped.model.cameras.size(), 2);
  EXPECT_NEAR(GetFocalLength(mapped.model, 1), 900, 9);
  EXPECT_NEAR(GetFocalLength(mapped.model, kImageCount), 1300, 13);
}

TEST_P(CalibrationSelection, FreesFocalLengthOfContinuousZoom) {
  const MappedModel mapped = MapRoom([](int i) { return CreatePerspectiveCamera(800 + 50 * i); });
  EXPECT_LT(ComputeRelativePositionError(mapped.model), 0.01);
  for (int i = 0; i < kImageCount; ++i)
    EXPECT_NEAR(GetFocalLength(mapped.model, i + 1) / (800 + 50 * i), 1, 0.02);
}

TEST_P(CalibrationSelection, FreesPrincipalPointOfCrops) {
  const MappedModel mapped = MapRoom([&](int) {
    return CreatePerspectiveCamera(
        900, {random_.SampleUniform(-120, 120), random_.SampleUniform(-90, 90)});
  });
  EXPECT_LT(ComputeRelativePositionError(mapped.model), 0.01);
}

TEST_P(CalibrationSelection, OverrulesFalseExifFocalLength) {
  view_graph_.cameras[0].focal_length_px = 2200;
  const MappedModel mapped = MapRoom([](int) { return CreatePerspectiveCamera(900); });
  EXPECT_NEAR(GetFocalLength(mapped.model, 1), 900, 9);
}

TEST_P(CalibrationSelection, KeepsFixedFocalLength) {
  view_graph_.cameras[0] = {.focal_length_px = 905, .is_focal_length_fixed = true};
  EXPECT_EQ(GetFocalLength(MapRoom([](int) { return CreatePerspectiveCamera(900); }).model, 1),
            905);
}

TEST_P(CalibrationSelection, SelectsFisheyeBeyond180Degrees) {
  const MappedModel mapped = MapRoom(
      [](int) {
        return Camera{CameraModel::kSimpleRadialFisheye, 1000, 750, {290, 500, 375, -0.01}};
      },
      200);
  EXPECT_EQ(mapped.model.cameras.at(1).model, CameraModel::kOpenCvFisheye);
  EXPECT_NEAR(GetFocalLength(mapped.model, 1), 290, 3);
  EXPECT_LT(ComputeRelativePositionError(mapped.model), 0.003);
}

TEST_P(CalibrationSelection, SelectsEquirectangularWithoutTags) {
  Camera camera{CameraModel::kEquirectangular, 2000, 1000, {2000, 1000}};
  const MappedModel mapped = MapRoom([&](int) { return camera; }, 150);
  EXPECT_EQ(mapped.model.cameras.at(1), camera);
  EXPECT_LT(ComputeRelativePositionError(mapped.model), 0.003);
}

TEST_P(CalibrationSelection, EstimatesReadoutTimeOfFlight) {
  constexpr double kReadoutTimeS = 0.03, kSpeedMps = 10, kSpacingM = 10;
  view_graph_.cameras[0] = {.focal_length_px = 900, .readout_time_s = std::nullopt};
  AddPoints({-25, -20, 0}, {55, 70, 8}, 2500);
  // The camera keeps its heading, so alternate strips are stretched and compressed.
  for (int i = 0; i < 18; ++i) {
    const int strip = i / 6, step = strip % 2 == 0 ? i % 6 : 5 - i % 6;
    const Eigen::Vector3d center(15 * strip, kSpacingM * step, 40 + random_.SampleNormal());
    const Pose pose = LookAt(center, {center.x(), center.y() + 5, 0});
    const Eigen::Vector3d velocity(0, strip % 2 == 0 ? kSpeedMps : -kSpeedMps, 0);
    AddImage(pose, {.shutter_motion = {.translation = pose.rotation * velocity * kReadoutTimeS}})
        .timestamp_s = i * kSpacingM / kSpeedMps + 5 * strip;
  }
  AddExhaustivePairs();
  const SparseModel model = MapAllImages().model;
  EXPECT_NEAR(model.images.at(1).shutter_motion.value_or(ShutterMotion()).readout_time_s,
              kReadoutTimeS, 0.003);
  EXPECT_LT(ComputeRelativePositionError(model), 0.003);
}

INSTANTIATE_TEST_SUITE_P(Seeds, CalibrationSelection, testing::Values(1, 2));

}  // namespace
}  // namespace relievo
