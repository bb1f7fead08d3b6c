#include "relievo/sfm/gravity.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "relievo/synth/random.h"

namespace relievo {
namespace {

// Builds a scene with z up, and estimates that direction after a random rotation.
class GravityScene : public testing::TestWithParam<uint32_t> {
 protected:
  using Vector = Eigen::Vector3d;

  GravityScene() { model_.cameras[1] = {CameraModel::kPinhole, 800, 600, {700, 700, 400, 300}}; }

  Vector SampleVector() {
    return {random_.SampleNormal(), random_.SampleNormal(), random_.SampleNormal()};
  }

  // A heading of 0 looks along +y. Each angle gets a noise of 1 degree.
  Pose SamplePose(const Vector& center, double heading_deg, double pitch_deg, double roll_deg = 0) {
    const auto rotate = [&](double angle_deg, const Vector& axis) {
      return Eigen::AngleAxisd((angle_deg + random_.SampleNormal()) * kRadiansPerDegree, axis);
    };
    Eigen::Quaterniond world_from_cam(rotate(heading_deg, Vector::UnitZ()));
    world_from_cam *= Eigen::Quaterniond(rotate(pitch_deg - 90, Vector::UnitX()));
    world_from_cam *= Eigen::Quaterniond(rotate(roll_deg, Vector::UnitZ()));
    return Pose{world_from_cam, center + 0.03 * SampleVector()}.Inverse();
  }
  uint32_t AddImage(const Pose& cam_from_world) {
    const auto image_id = static_cast<uint32_t>(model_.images.size() + 1);
    model_.images[image_id] = {.camera_id = 1, .cam_from_world = cam_from_world};
    return image_id;
  }
  void AddOrbit(double height, double pitch_deg, const std::function<double(int)>& get_roll_deg) {
    for (int i = 0; i < 12; ++i) {
      const double angle_rad = 30 * i * kRadiansPerDegree;
      AddImage(SamplePose({8 * std::sin(angle_rad), -8 * std::cos(angle_rad), height}, 30 * i,
                          pitch_deg, get_roll_deg(i)));
    }
  }
  void AddWalkAlongFacade(double pitch_deg, double roll_deg) {
    for (int i = 0; i < 8; ++i) AddImage(SamplePose({i - 3.5, -10, 1.6}, 0, pitch_deg, roll_deg));
  }

  void AddPoint(const Vector& position) {
    model_.points[std::ssize(model_.points)] = {.position = position, .track = {{1, 0}}};
  }
  void AddPlane(const Vector& center, const Vector& axis1, const Vector& axis2, int point_count) {
    for (int i = 0; i < point_count; ++i) {
      const Vector offset = random_.SampleUniform(-1, 1) * axis1;
      AddPoint(center + offset + random_.SampleUniform(-1, 1) * axis2 + 0.01 * SampleVector());
    }
  }
  void AddGround(int point_count) { AddPlane({0, 0, 0}, {6, 0, 0}, {0, 6, 0}, point_count); }
  void AddFacade() { AddPlane({0, 0, 4}, {6, 0, 0}, {0, 0, 4}, 600); }
  void AddClutter() {
    for (int i = 0; i < 400; ++i) AddPoint(Vector(0, 0, 2) + 0.6 * SampleVector());
  }

  // Adds segments along each of `directions` to every image; a zero vector gives random ones.
  void AddSegments(const std::vector<Vector>& directions) {
    const Camera& camera = model_.cameras.at(1);
    const CameraIntrinsics intrinsics = GetIntrinsics(camera);
    for (const auto& [image_id, image] : model_.images) {
      const auto project = [&](const Vector& point) -> Eigen::Vector2f {
        const Eigen::Vector2d pixel =
            intrinsics.ProjectPoint(image.cam_from_world * point) + 0.2 * SampleVector().head<2>();
        return pixel.cwiseQuotient(Eigen::Vector2d(camera.width, camera.height)).cast<float>();
      };
      for (int i = 0; i < 30 * std::ssize(directions); ++i) {
        const Vector& direction = directions[i % directions.size()];
        const Vector start = Vector(0, 0, 3) + 2 * SampleVector();
        const LineSegment segment{
            project(start), project(start + (direction.isZero() ? SampleVector() : direction))};
        if (segment.start.cwiseMin(segment.end).minCoeff() > 0 &&
            segment.start.cwiseMax(segment.end).maxCoeff() < 1)
          cues_[image_id].appearance.line_segments.push_back(segment);
      }
    }
  }
  void AddBuildingSegments() { AddSegments({Vector::UnitX(), Vector::UnitZ(), Vector::Zero()}); }

  // Sets `estimate_`.
  double MeasureErrorDeg() {
    const Eigen::Quaterniond rotation(
        Eigen::AngleAxisd(random_.SampleUniform(0, 3), SampleVector().normalized()));
    SparseModel model = model_;
    RotateModel(rotation, model);
    estimate_ = EstimateGravity(model, cues_);
    return std::acos(std::min(1.0, (rotation.conjugate() * estimate_.up_in_model).z())) /
           kRadiansPerDegree;
  }

  SeededRandom random_{GetParam()};
  SparseModel model_;
  GravityCuesByImageId cues_;
  GravityEstimate estimate_;
};

// A tilt of 1 degree is visible on a building, and one of 3 degrees on a scene without lines.
constexpr double kMaxErrorWithLinesDeg = 1, kMaxErrorWithoutLinesDeg = 3;

TEST_P(GravityScene, VanishingDirectionsCorrectRolledAndPitchedImagesOfFacade) {
  AddWalkAlongFacade(15, 20);
  AddFacade();
  AddPlane({0, -1, 0}, {6, 0, 0}, {0, 1, 0}, 100);  // The pavement.
  AddBuildingSegments();
  EXPECT_LT(MeasureErrorDeg(), kMaxErrorWithLinesDeg);
  EXPECT_EQ(estimate_.cues[0].cue, GravityCue::kVanishingDirections);
  const auto orientation =
      std::ranges::find(estimate_.cues, GravityCue::kCameraOrientation, &GravityCueSummary::cue);
  EXPECT_NEAR(orientation->deviation_rad / kRadiansPerDegree, 20, 5);
  EXPECT_LT(orientation->weight_fraction, 0.05);
}

TEST_P(GravityScene, FacadeWithoutLinesIsNotGround) {
  AddWalkAlongFacade(12, 0);
  AddFacade();
  AddSegments({Vector::Zero()});
  EXPECT_LT(MeasureErrorDeg(), kMaxErrorWithoutLinesDeg);
  EXPECT_FALSE(std::ranges::contains(estimate_.cues, GravityCue::kVanishingDirections,
                                     &GravityCueSummary::cue));
}

TEST_P(GravityScene, FrontalViewOfPlaneIsTakenAsWall) {
  AddWalkAlongFacade(0, 0);
  AddFacade();
  EXPECT_LT(MeasureErrorDeg(), kMaxErrorWithoutLinesDeg);
  EXPECT_LT(estimate_.stddev_rad, kMaxErrorWithoutLinesDeg * kRadiansPerDegree);
}

TEST_P(GravityScene, SlopeIsNotLevelGround) {
  AddOrbit(6, -30, [](int) { return 0; });
  AddPlane({0, 0, 0}, {6, 0, 1.5}, {0, 6, 0}, 1000);
  EXPECT_LT(MeasureErrorDeg(), kMaxErrorWithoutLinesDeg);
}

TEST_P(GravityScene, OrbitToleratesAnyConstantRoll) {
  for (const double roll_deg : {0, 35, 90, -90}) {
    model_.images.clear();
    model_.points.clear();
    AddOrbit(8, -40, [&](int) { return roll_deg; });
    AddClutter();
    EXPECT_LT(MeasureErrorDeg(), kMaxErrorWithoutLinesDeg) << roll_deg;
  }
}

TEST_P(GravityScene, ToleratesUntaggedPortraitImages) {
  AddOrbit(2, 0, [](int index) { return index % 2 * 90; });
  AddClutter();
  EXPECT_LT(MeasureErrorDeg(), kMaxErrorWithoutLinesDeg);
  EXPECT_FALSE(estimate_.is_ambiguous);
}

TEST_P(GravityScene, OrientationTagDecidesWhichEndIsUp) {
  AddOrbit(2, 0, [](int) { return 90; });
  AddClutter();
  MeasureErrorDeg();
  EXPECT_TRUE(estimate_.is_ambiguous);
  for (const auto& [image_id, image] : model_.images) cues_[image_id].up_in_image = {-1, 0};
  EXPECT_LT(MeasureErrorDeg(), kMaxErrorWithoutLinesDeg);
  EXPECT_FALSE(estimate_.is_ambiguous);
}

TEST_P(GravityScene, NadirGridOverRoadsIsNotFacade) {
  for (const double y : {-2, 0, 2}) {
    for (const double x : {-4, -2, 0, 2, 4}) AddImage(SamplePose({x, y, 15}, 0, -90));
  }
  AddGround(1000);
  AddSegments({Vector::UnitX(), Vector::UnitY()});
  EXPECT_LT(MeasureErrorDeg(), kMaxErrorWithoutLinesDeg);
}

TEST_P(GravityScene, ForwardNadirStripIsNotFacade) {
  for (int i = 0; i < 8; ++i) AddImage(SamplePose({0, i - 3.5, 15}, 0, -90));
  AddGround(1000);
  EXPECT_LT(MeasureErrorDeg(), kMaxErrorWithoutLinesDeg);
}

TEST_P(GravityScene, ObliqueStripIsNotFacade) {
  for (int i = 0; i < 8; ++i) AddImage(SamplePose({i - 3.5, -10, 10}, 0, -50));
  AddGround(1000);
  EXPECT_LT(MeasureErrorDeg(), kMaxErrorWithoutLinesDeg);
}

TEST_P(GravityScene, GimbalIdentifiesNadirStrip) {
  for (int i = 0; i < 8; ++i) {
    const Pose pose = SamplePose({i - 3.5, 0, 15}, 0, -90);
    cues_[AddImage(pose)].gimbal_up_in_cam = pose.rotation * Vector::UnitZ();
  }
  AddGround(1000);
  EXPECT_LT(MeasureErrorDeg(), kMaxErrorWithLinesDeg);
  EXPECT_EQ(estimate_.cues[0].cue, GravityCue::kGimbal);
}

TEST_P(GravityScene, RigSensorsMayHaveAnyOrientation) {
  std::array<Pose, 3> sensors_from_rig;
  for (Pose& pose : sensors_from_rig)
    pose.rotation = Eigen::AngleAxisd(random_.SampleUniform(0, 3), SampleVector().normalized());
  for (uint32_t i = 0; i < 10; ++i) {
    const Pose rig_from_world =
        SamplePose({4 * std::cos(i * 0.3), 4 * std::sin(i * 0.3), 1.6}, 17 * i, 0);
    model_.frames[i] = {.rig_id = 1, .rig_from_world = rig_from_world};
    for (const Pose& sensor_from_rig : sensors_from_rig) AddImage(sensor_from_rig * rig_from_world);
  }
  AddGround(600);
  AddClutter();
  EXPECT_LT(MeasureErrorDeg(), kMaxErrorWithoutLinesDeg);
}

TEST_P(GravityScene, BackProjectsSegmentsOfWideCameras) {
  for (const Camera& camera :
       {Camera{CameraModel::kOpenCvFisheye, 800, 800, {230, 230, 400, 400, 0.02, 0, 0, 0}},
        Camera{CameraModel::kEquirectangular, 1600, 800, {1600, 800}}}) {
    model_ = {.cameras = {{1, camera}}};
    cues_.clear();
    for (int i = 0; i < 8; ++i) AddImage(SamplePose({i - 3.5, -3, 1.6}, 0, 10, 10));
    AddBuildingSegments();
    EXPECT_LT(MeasureErrorDeg(), kMaxErrorWithLinesDeg) << GetCameraModelName(camera.model);
  }
}

TEST_P(GravityScene, TwoImagesWithoutPointsGiveTheirUpAxis) {
  for (const double x : {0, 1}) AddImage(SamplePose({x, -10, 1.6}, 0, 0));
  const double error_deg = MeasureErrorDeg();
  EXPECT_LT(error_deg, 10);
  EXPECT_LT(error_deg, 3 * estimate_.stddev_rad / kRadiansPerDegree);
}

TEST_P(GravityScene, AlignmentNormalizesUnlessScaleIsMetric) {
  AddOrbit(3, 0, [](int) { return 90; });
  for (const auto& [is_scale_metric, expected_radius] : {std::pair{false, 5}, {true, 8}}) {
    SparseModel model = model_;
    RotateModel(ComputeAxisRotation(UpAxis::kZ, UpAxis::kNegativeX), model);
    AlignToGravity(-Vector::UnitX(), is_scale_metric, model);
    for (const auto& [image_id, image] : model.images) {
      EXPECT_NEAR(image.cam_from_world.Center().head<2>().norm(), expected_radius, 0.15);
      EXPECT_NEAR(image.cam_from_world.Center().z(), 0, 0.15);
    }
    EXPECT_NEAR(model.images.at(1).cam_from_world.Center().y(), -expected_radius, 0.15);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, GravityScene, testing::Range(1U, 6U));

TEST(AppearanceCues, FindsEdgeAndBrighterSide) {
  ColorImage image(1000, 600);
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x)
      image(x, y) = y < 200 + 0.1 * x ? Color{200, 200, 250} : Color{60, 80, 40};
  }
  const AppearanceCues cues = DetectAppearanceCues(image);
  ASSERT_FALSE(cues.line_segments.empty());
  for (const auto& [start, end] : cues.line_segments) {
    for (const Eigen::Vector2f& point : {start, end})
      EXPECT_NEAR(600 * point.y(), 200 + 100 * point.x(), 1.5);
  }
  EXPECT_LT(cues.brightness_trend.y(), -0.8);
  EXPECT_TRUE(DetectAppearanceCues(ColorImage(900, 2, {})).line_segments.empty());
}

TEST(UpAxis, RotationMapsEveryAxisToEveryOther) {
  EXPECT_EQ(GetUpVector(UpAxis::kNegativeY), Eigen::Vector3d(0, -1, 0));
  for (int i = 0; i < 36; ++i) {
    const auto from = static_cast<UpAxis>(1 + i / 6), to = static_cast<UpAxis>(1 + i % 6);
    EXPECT_TRUE((ComputeAxisRotation(from, to) * GetUpVector(from)).isApprox(GetUpVector(to))) << i;
  }
}

}  // namespace
}  // namespace relievo
