#include "relievo/core/camera.h"

#include "relievo/core/camera_parameter_names.h"
#include "relievo/core/mirrored_cameras.h"
#include "relievo/core/resample.h"
#include "relievo/core/text.h"
#include "relievo/core/undistort.h"
#include "relievo/core/view_layout.h"
#include "relievo/synth/random.h"
#include "relievo/synth/scene.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

struct ProjectionCase {
  Camera camera;
  Eigen::Vector2d expected_pixel;  // pycolmap 4.2's projection of the ray (0.4, -0.25, 1).
};

std::vector<ProjectionCase> GetProjectionCases() {
  using enum CameraModel;
  return {
      {{kSimplePinhole, 640, 480, {500, 322, 238}}, {522.0000000, 113.0000000}},
      {{kPinhole, 640, 480, {500, 510, 322, 238}}, {522.0000000, 110.5000000}},
      {{kSimpleRadial, 640, 480, {500, 322, 238, -0.12}}, {516.6600000, 116.3375000}},
      {{kRadial, 640, 480, {500, 322, 238, 0.1, -0.03}}, {526.1529625, 110.4043984}},
      {{kOpenCv, 640, 480, {500, 510, 322, 238, -0.2, 0.06, 0.004, -0.003}},
       {512.4803250, 116.8099272}},
      {{kOpenCvFisheye, 640, 480, {500, 510, 322, 238, 0.05, -0.02, 0.01, -0.004}},
       {510.5650688, 117.7897686}},
      {{kFullOpenCv,
        640,
        480,
        {500, 510, 322, 238, -0.2, 0.06, 0.004, -0.003, 0.01, 0.03, -0.02, 0.01}},
       {511.3977566, 117.5000646}},
      {{kSimpleRadialFisheye, 640, 480, {500, 322, 238, 0.05}}, {510.6934805, 120.0665747}},
      {{kRadialFisheye, 640, 480, {500, 322, 238, 0.05, -0.02}}, {510.5524333, 120.1547292}},
      {{kThinPrismFisheye,
        640,
        480,
        {500, 510, 322, 238, 0.05, -0.02, 0.004, -0.003, 0.01, -0.004, 0.002, -0.005}},
       {509.6996207, 118.1804972}},
      {{kSimpleFisheye, 640, 480, {500, 322, 238}}, {508.8783129, 121.2010544}},
      {{kFisheye, 640, 480, {500, 510, 322, 238}}, {508.8783129, 118.8650755}},
      {{kFov, 640, 480, {500, 510, 322, 238, 0.9}}, {523.4442996, 109.5792590}},
      {{kRadTanThinPrismFisheye,
        640,
        480,
        {500, 510, 322, 238, 0.05, -0.02, 0.01, -0.004, 0.002, -0.001, 0.004, -0.003, 0.002, -0.006,
         -0.005, 0.007}},
       {511.8767454, 116.5897157}},
      {{kSimpleDivision, 640, 480, {500, 322, 238, -0.2}}, {513.8136721, 118.1164549}},
      {{kDivision, 640, 480, {500, 510, 322, 238, 0.15}}, {529.1615952, 105.9344830}},
      {{kEucm, 640, 480, {500, 510, 322, 238, 0.6, 1.1}}, {509.0189776, 118.7754018}},
      {{kEquirectangular, 640, 480, {640, 480}}, {358.7580613, 205.1519193}},
  };
}

TEST(Camera, MatchesColmapProjectionBehindCamera) {
  const auto project = [](const Camera& camera) {
    return GetIntrinsics(camera).ProjectPoint({1, -0.5, -0.2});
  };
  EXPECT_TRUE(project({CameraModel::kEquirectangular, 640, 480, {640, 480}})
                  .isApprox(Eigen::Vector2d(500.1065466, 170.3512885), 1e-9));
  EXPECT_TRUE(project({CameraModel::kSimpleDivision, 640, 480, {500, 322, 238, -0.2}})
                  .isApprox(Eigen::Vector2d(1541.8039027, -371.9019514), 1e-9));
  EXPECT_TRUE(project({CameraModel::kSimplePinhole, 640, 480, {500, 322, 238}}).hasNaN());
}

TEST(Camera, ProjectPointInvertsComputeBearing) {
  SeededRandom random(3);
  int behind_camera_count = 0;
  for (const ProjectionCase& test_case : GetProjectionCases()) {
    CameraIntrinsics intrinsics = GetIntrinsics(test_case.camera);
    // Without a polynomial, which would fold back, the image can extend beyond 90 degrees.
    if (intrinsics.radial[0] == 0 && test_case.camera.model != CameraModel::kEquirectangular)
      intrinsics.focal_length_px /= 2.7;
    int bearing_count = 0;
    for (int i = 0; i < 500; ++i) {
      const Eigen::Vector2d pixel{random.SampleUniform(0, 640), random.SampleUniform(0, 480)};
      const std::optional<Eigen::Vector3d> bearing = ComputeBearing(intrinsics, pixel);
      if (!bearing) continue;
      ++bearing_count;
      behind_camera_count += bearing->z() < 0 ? 1 : 0;
      ASSERT_NEAR(bearing->norm(), 1, 1e-12);
      ASSERT_LT((intrinsics.ProjectPoint(7 * *bearing) - pixel).norm(), 1e-6)
          << GetCameraModelName(test_case.camera.model);
    }
    EXPECT_GT(bearing_count, 450) << GetCameraModelName(test_case.camera.model);
  }
  EXPECT_GT(behind_camera_count, 300);
}

TEST(Camera, RoundTripsThroughIntrinsicsAndMirroring) {
  for (const auto& [camera, expected_pixel] : GetProjectionCases()) {
    SparseModel model = EncodeMirroredCameras(
        {.cameras = {{1, ToCamera(GetIntrinsics(camera), 640, 480)}, {2, camera}},
         .images = {{1, {"a", 1}}, {2, {"b", 2}}}},
        {"a", "b"});
    EXPECT_EQ(DecodeMirroredCameras(model).size(), 2);
    for (const auto& [camera_id, decoded_camera] : model.cameras) {
      EXPECT_LT((GetIntrinsics(decoded_camera).Project({0.4, -0.25}) - expected_pixel).norm(), 1e-6)
          << GetCameraModelName(camera.model);
    }
  }
}

TEST(Camera, MatchesColmapProjection) {
  for (const auto& [camera, expected_pixel] : GetProjectionCases()) {
    EXPECT_LT((GetIntrinsics(camera).Project({0.4, -0.25}) - expected_pixel).norm(), 1e-6)
        << GetCameraModelName(camera.model);
  }
}

TEST(Camera, UnprojectInvertsProject) {
  SeededRandom random(3);
  for (const ProjectionCase& test_case : GetProjectionCases()) {
    const CameraIntrinsics intrinsics = GetIntrinsics(test_case.camera);
    for (int i = 0; i < 200; ++i) {
      const Eigen::Vector2d ray{random.SampleUniform(-0.6, 0.6), random.SampleUniform(-0.5, 0.5)};
      ASSERT_LT((Unproject(intrinsics, intrinsics.Project(ray)).value() - ray).norm(), 1e-9);
    }
  }
}

TEST(Camera, UnprojectRejectsPixelOutsideInvertibleRange) {
  const Camera camera{CameraModel::kSimpleRadial, 100, 100, {50, 50, 50, -0.5}};
  EXPECT_FALSE(Unproject(GetIntrinsics(camera), {100, 100}));
}

TEST(Camera, UnprojectRejectsFisheyeRayBehindCamera) {
  const Camera camera{CameraModel::kSimpleFisheye, 100, 100, {20, 50, 50}};
  EXPECT_FALSE(Unproject(GetIntrinsics(camera), {100, 50}));
}

TEST(Camera, NamesParametersInColmapOrder) {
  const auto get_names = [](CameraModel model) {
    return JoinValues(GetParameterNames(model), " ");
  };
  EXPECT_EQ(get_names(CameraModel::kFullOpenCv), "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6");
  EXPECT_EQ(get_names(CameraModel::kThinPrismFisheye), "fx fy cx cy k1 k2 p1 p2 k3 k4 sx1 sy1");
  EXPECT_EQ(get_names(CameraModel::kFov), "fx fy cx cy omega");
  EXPECT_EQ(get_names(CameraModel::kSimpleDivision), "f cx cy k");
  EXPECT_EQ(get_names(CameraModel::kEucm), "fx fy cx cy alpha beta");
  EXPECT_EQ(get_names(CameraModel::kEquirectangular), "w h");
}

TEST(Camera, RejectsZeroFocalLength) {
  const Camera camera{CameraModel::kSimplePinhole, 2, 1, {0, 1, 1}};
  EXPECT_THAT(GetErrorMessage([&] { GetIntrinsics(camera); }), testing::HasSubstr("focal length"));
}

TEST(Undistort, MatchesPinholeRendering) {
  const SyntheticScene scene({.seed = 1, .is_indoor = true});
  const Pose cam_from_world = LookAt({0, -6, 3}, {0, 0, 0.5});
  const auto render_image = [&](const Camera& camera) {
    return scene.Render(camera, cam_from_world, {.noise_stddev = 0}).color_image;
  };
  for (const ProjectionCase& test_case : GetProjectionCases()) {
    if (IsWideCamera(test_case.camera)) continue;
    const ColorImage expected =
        render_image(ToCamera(ComputeUndistortedCamera(test_case.camera, 160, 120)));
    const ColorImage actual =
        UndistortImage(render_image(ResizeCamera(test_case.camera, 160, 120)), test_case.camera);
    ASSERT_EQ(actual.size(), expected.size());
    double error_sum = 0;
    for (size_t i = 0; i < actual.size(); ++i) error_sum += std::abs(actual[i].g - expected[i].g);
    // Interpolation alone causes a mean error of about 2 gray levels on these sharp images.
    EXPECT_LT(error_sum / actual.size(), 2.8) << GetCameraModelName(test_case.camera.model);
  }
}

TEST(Undistort, MatchesExactPerPixelProjection) {
  const ColorImage image = TransformImage(MakeRandomTexture(400, 300, 1), [](float value) {
    return Color{static_cast<uint8_t>(value)};
  });
  for (const ProjectionCase& test_case : GetProjectionCases()) {
    if (IsWideCamera(test_case.camera)) continue;
    const PinholeCamera pinhole = ComputeUndistortedCamera(test_case.camera, 400, 300);
    const Camera camera = ResizeCamera(test_case.camera, 400, 300);
    const CameraIntrinsics intrinsics = GetIntrinsics(camera);
    const auto map_row = [&](int y, std::span<float> source_x, std::span<float> source_y) {
      for (int x = 0; x < pinhole.width; ++x) {
        const Eigen::Vector2d pixel = intrinsics.Project(pinhole.GetRay(x, y).head<2>());
        std::tie(source_x[x], source_y[x]) = std::pair(pixel.x() - 0.5, pixel.y() - 0.5);
      }
    };
    const ColorImage actual = UndistortImage(image, camera, pinhole);
    const ColorImage expected = RemapImage(image, pinhole.width, pinhole.height, map_row);
    const auto is_within_tolerance = [&](int x, int y) {
      return ComputeColorDistance(actual(x, y), expected(x, y)) <= 1;
    };
    EXPECT_EQ(ComputePixelFraction(pinhole.width, pinhole.height, 0, is_within_tolerance), 1);
  }
}

TEST(Undistort, LimitsFieldOfViewToInvertibleRange) {
  const PinholeCamera pinhole = ComputeUndistortedCamera(
      {CameraModel::kSimpleRadial, 4000, 3000, {1800, 2000, 1500, -0.2}}, 4000, 3000);
  const double max_radius = 1 / std::sqrt(3 * 0.2);  // Where r * (1 + k1 * r^2) has its maximum.
  EXPECT_THAT(pinhole.GetRay(0, 0).head<2>().norm(),
              testing::AllOf(testing::Lt(max_radius), testing::Gt(0.9 * max_radius)));
}

TEST(Undistort, LimitsFisheyeTo60DegreesOffAxis) {
  const PinholeCamera pinhole = ComputeUndistortedCamera(
      {CameraModel::kSimpleFisheye, 1000, 1000, {280, 500, 500}}, 1000, 1000);
  EXPECT_NEAR(pinhole.width, 2 * 280 * std::sqrt(3), 1);
}

}  // namespace
}  // namespace relievo
