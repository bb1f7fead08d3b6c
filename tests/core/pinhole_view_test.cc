#include "relievo/core/pinhole_view.h"

#include "relievo/core/mirrored_cameras.h"
#include "relievo/core/undistort.h"
#include "relievo/synth/random.h"
#include "relievo/synth/scene.h"
#include "tests/support/support.h"
#include "tests/support/tie_points.h"

namespace relievo {
namespace {

const Camera kSphericalCamera{CameraModel::kEquirectangular, 800, 400, {800, 400}};

// Returns an equidistant fisheye whose width spans `field_of_view_deg`.
Camera MakeEquidistantCamera(int width, int height, double field_of_view_deg) {
  return {CameraModel::kSimpleFisheye,
          width,
          height,
          {width / (field_of_view_deg * kRadiansPerDegree), width / 2.0, height / 2.0}};
}

// Returns full-frame, cropped and circular wide lenses of several models.
std::vector<FieldOfView> GenerateWideFieldsOfView() {
  using enum CameraModel;
  std::vector<FieldOfView> fields = {
      FieldOfView(kSphericalCamera), FieldOfView({kEucm, 640, 480, {220, 225, 322, 238, 0.6, 1.1}}),
      FieldOfView({kFov, 640, 480, {230, 230, 322, 238, 0.95}}),
      FieldOfView({kSimpleDivision, 640, 480, {270, 322, 238, -0.3}}),
      FieldOfView({kOpenCvFisheye, 640, 480, {230, 230, 322, 238, -0.08, 0, 0, 0}})};
  SeededRandom random(5);
  for (int i = 0; i < 12; ++i) {
    const double field_of_view_deg = random.SampleUniform(125, 230);
    Camera camera = MakeEquidistantCamera(640, static_cast<int>(random.SampleUniform(360, 900)),
                                          field_of_view_deg);
    camera.parameters[1] += random.SampleUniform(-15, 15);
    fields.emplace_back(camera, (i % 2 == 0 ? 180 : field_of_view_deg / 2) * kRadiansPerDegree);
  }
  return fields;
}

struct LayoutCoverage {
  double covered_fraction;  // Of the original pixels in the field of view.
  double pixel_count_ratio;
};

LayoutCoverage MeasureCoverage(const FieldOfView& field, std::span<const RotatedPinhole> pinholes) {
  constexpr int kStridePx = 5;
  double valid_count = 0, covered_count = 0, view_pixel_count = 0;
  for (int y = 0; y < field.size_px().y(); y += kStridePx) {
    for (int x = 0; x < field.size_px().x(); x += kStridePx) {
      const auto bearing = ComputeBearing(field.intrinsics(), {x + 0.5, y + 0.5});
      if (!bearing || !field.Contains(*bearing)) continue;
      ++valid_count;
      covered_count +=
          std::ranges::any_of(pinholes,
                              [&](const RotatedPinhole& pinhole) {
                                return pinhole.camera.IsInFrustum(pinhole.view_from_cam * *bearing);
                              })
              ? 1
              : 0;
    }
  }
  for (const RotatedPinhole& pinhole : pinholes)
    view_pixel_count += pinhole.camera.width * pinhole.camera.height;
  return {covered_count / valid_count, view_pixel_count / (valid_count * kStridePx * kStridePx)};
}

SparseModel MakeOneImageModel(const Camera& camera,
                              const std::optional<ShutterMotion>& motion = {}) {
  return {.cameras = {{1, camera}},
          .images = {{1, {"a.jpg", 1, LookAt({0, -5, 2.5}, {0, 0, 0.5}), {}, motion}}}};
}

// Returns the mean absolute difference between the warped `image` and a rendering of `view`, in
// gray levels.
double ComputeWarpError(const SyntheticScene& scene, const SparseModel& model,
                        const ColorImage& image, const PinholeView& view) {
  const ColorImage actual = WarpToView(image, view);
  const ColorImage expected =
      scene
          .Render(ToCamera(view.camera), view.GetViewFromWorld(model.images.at(1).cam_from_world),
                  {.noise_stddev = 0})
          .color_image;
  double error_sum = 0;
  for (size_t i = 0; i < actual.size(); ++i) error_sum += std::abs(actual[i].g - expected[i].g);
  return error_sum / static_cast<double>(actual.size());
}

TEST(ViewLayout, DividesOnlyWideCameras) {
  using enum CameraModel;
  EXPECT_FALSE(IsWideCamera({kSimplePinhole, 640, 480, {150, 320, 240}}));
  EXPECT_FALSE(IsWideCamera({kRadial, 5472, 3648, {3650, 2736, 1824, -0.27, 0.11}}));  // A drone.
  EXPECT_FALSE(IsWideCamera({kSimpleRadial, 4000, 3000, {1450, 2000, 1500, 0.005}}));  // A phone.
  EXPECT_FALSE(IsWideCamera(MakeEquidistantCamera(1280, 960, 65)));
  EXPECT_TRUE(IsWideCamera(MakeEquidistantCamera(640, 480, 122)));
  EXPECT_TRUE(IsWideCamera(MakeEquidistantCamera(640, 640, 360)));
  EXPECT_TRUE(IsWideCamera({kSimpleRadial, 640, 480, {110, 320, 240, 0.001}}));
  EXPECT_TRUE(IsWideCamera(kSphericalCamera));
}

TEST(ViewLayout, CoversWholeFieldOfView) {
  for (const FieldOfView& field : GenerateWideFieldsOfView()) {
    const std::vector<RotatedPinhole> pinholes = PlanCoveringViews(field);
    const LayoutCoverage coverage = MeasureCoverage(field, pinholes);
    EXPECT_GT(coverage.covered_fraction, 0.999);
    EXPECT_NEAR(coverage.pixel_count_ratio, 1.3, 0.1);
    EXPECT_LE(pinholes.size(), 9);
  }
}

TEST(ViewLayout, InscribesViewsWithoutBlankPixels) {
  for (const FieldOfView& field : GenerateWideFieldsOfView()) {
    const std::vector<RotatedPinhole> pinholes = PlanInscribedViews(field);
    EXPECT_GT(MeasureCoverage(field, pinholes).covered_fraction, 0.9);
    for (const auto& [camera, view_from_cam] : pinholes) {
      const auto is_valid = [&](int x, int y) {
        return field.Contains(view_from_cam.conjugate() * camera.GetRay(x, y));
      };
      // `CropBlankBorder` removes a corner that protrudes between two samples of the border.
      EXPECT_EQ(ComputePixelFraction(camera.width, camera.height, 3, is_valid), 1);
    }
  }
}

TEST(FieldOfView, ExcludesDirectionsThatDistortionFoldsIntoImage) {
  const FieldOfView field({CameraModel::kSimpleRadial, 400, 300, {200, 200, 150, -0.2}});
  ASSERT_TRUE(field.ContainsPixel(field.intrinsics().ProjectPoint({2, 0, 1})));
  EXPECT_FALSE(field.Contains({2, 0, 1}));
  EXPECT_TRUE(field.Contains({1, 0, 1}));
}

TEST(FieldOfView, DetectsImageCircle) {
  const Camera camera = MakeEquidistantCamera(400, 300, 260);
  const auto detect_angle_deg = [&](double circle_deg) {
    ColorImage image(400, 300);
    SeededRandom random(2);
    for (int i = 0; i < 400 * 300; ++i) {
      const int x = i % 400, y = i / 400;
      const bool is_lit =
          std::hypot(x - 199.5, y - 149.5) < circle_deg * kRadiansPerDegree * camera.parameters[0];
      const auto gray = static_cast<uint8_t>(random.SampleUniform(0, is_lit ? 255 : 20));
      image[i] = {gray, gray, gray};
    }
    return DetectImageCircle(image, camera) / kRadiansPerDegree;
  };
  for (const double circle_deg : {92.0, 110.0, 140.0})
    EXPECT_NEAR(detect_angle_deg(circle_deg), circle_deg - 2, 1.9);
  EXPECT_DOUBLE_EQ(detect_angle_deg(180), 180);  // A full-frame image.
  EXPECT_DOUBLE_EQ(detect_angle_deg(30), 180);   // A lit object in a dark scene.
}

TEST(PinholeView, ShowsEachDirectionAtItsPixel) {
  // A shift of 0.2 px changes this pattern by about 3 gray levels.
  const auto get_color = [](const Eigen::Vector3d& direction) {
    const Eigen::Array3d levels = 128.5 + 100 * (18 * direction.normalized().array()).sin();
    return Color{static_cast<uint8_t>(levels.x()), static_cast<uint8_t>(levels.y()),
                 static_cast<uint8_t>(levels.z())};
  };
  for (const Camera& camera : {kSphericalCamera, MakeEquidistantCamera(400, 300, 190)}) {
    const FieldOfView field(camera);
    ColorImage image(camera.width, camera.height);
    for (int y = 0; y < camera.height; ++y) {
      for (int x = 0; x < camera.width; ++x)
        image(x, y) = get_color(ComputeBearing(field.intrinsics(), {x + 0.5, y + 0.5}).value());
    }
    const ViewLayout layout{field, PlanCoveringViews(field)};
    for (const PinholeView& view :
         CreatePinholeViews(MakeOneImageModel(camera), 1, {camera.width, camera.height}, &layout)) {
      const ColorImage actual = WarpToView(image, view);
      const auto is_correct = [&](int x, int y) {
        const Eigen::Vector3d direction = view.view_from_cam.conjugate() * view.camera.GetRay(x, y);
        return ComputeColorDistance(
                   actual(x, y), field.Contains(direction) ? get_color(direction) : Color{}) <= 2;
      };
      // The outermost half pixel of the original replicates its border.
      EXPECT_GT(ComputePixelFraction(actual.width(), actual.height(), 0, is_correct), 0.98);
    }
  }
}

TEST(PinholeView, CompensatesRollingShutter) {
  const SyntheticScene scene({.seed = 1, .is_indoor = true});
  const Camera camera{CameraModel::kSimpleRadial, 320, 240, {300, 160, 120, -0.05}};
  const ShutterMotion motion{0.03, {0.01, -0.02, 0.01}, {0.2, 0.05, 0.1}};
  SparseModel model = MakeOneImageModel(camera, motion);
  const ColorImage image =
      scene.Render(camera, model.images.at(1).cam_from_world, {.noise_stddev = 0}, motion)
          .color_image;
  const auto compute_error = [&] {
    return ComputeWarpError(scene, model, image,
                            CreatePinholeViews(model, 1, {320, 240}, nullptr)[0]);
  };
  const double rotation_only_error = compute_error();
  AddTiePoints(scene, 500, model);
  EXPECT_LT(compute_error(), 3);
  EXPECT_GT(rotation_only_error, 6);
}

TEST(ShutterCompensation, IsExactForPlaneDespiteOutliers) {
  const Camera camera{CameraModel::kSimplePinhole, 4000, 3000, {3000, 2000, 1500}};
  const ShutterMotion motion{0.03, {0.004, 0.002, -0.003}, {0.1, 0.3, 0}};
  SeededRandom random(4);
  const auto sample_point = [&]() -> Eigen::Vector3d {
    const Eigen::Vector3d ray(random.SampleUniform(-0.66, 0.66), random.SampleUniform(-0.5, 0.5),
                              1);
    return 50 * ray / ray.dot(Eigen::Vector3d(0.2, 0.6, 1));
  };
  std::vector<Eigen::Vector3d> points(400);
  for (size_t i = 0; i < points.size(); ++i) points[i] = sample_point() * (i % 100 == 0 ? 0.01 : 1);
  const ShutterCompensation compensation(camera, motion, points);
  for (int i = 0; i < 200; ++i) {
    const Eigen::Vector3d point = sample_point();
    const Eigen::Vector2d expected =
        ProjectWithRollingShutter(GetIntrinsics(camera), 3000, motion, point);
    ASSERT_LT((compensation.ProjectDirection(point) - expected).norm(), 0.05);
  }
}

TEST(PinholeModel, KeepsObservationsBehindCameraAndTheirReprojection) {
  const SyntheticScene scene({.seed = 1, .is_indoor = true});
  SparseModel model =
      MakeOneImageModel(kSphericalCamera, ShutterMotion{0.03, {0.01, 0, 0}, {0.1, 0, 0.1}});
  AddTiePoints(scene, 300, model);
  const ViewLayout layout{FieldOfView(kSphericalCamera),
                          PlanInscribedViews(FieldOfView(kSphericalCamera))};
  const std::vector<std::string> stems = {"0", "1", "2", "3", "4", "5"};
  const SparseModel result = CreatePinholeModel(
      model, CreatePinholeViews(model, 1, {800, 400}, &layout), stems, {1, 2, 3});
  EXPECT_EQ(result.images.size(), 6);
  EXPECT_EQ(result.points.size(), model.points.size());
  for (const auto& [point_id, point] : result.points) {
    for (const auto [image_id, keypoint_index] : point.track) {
      const RegisteredImage& image = result.images.at(image_id);
      const Eigen::Vector2d pixel = GetIntrinsics(result.cameras.at(image.camera_id))
                                        .ProjectPoint(image.cam_from_world * point.position);
      ASSERT_LT((pixel - image.keypoints.at(keypoint_index).pixel).norm(), 0.01);
    }
  }
}

TEST(MirroredCameras, KeepsFramesConsistentWithDuplicatedCamera) {
  SparseModel model = MakeOneImageModel(kSphericalCamera);
  model.images[2] = {"b.jpg", 1};
  const SensorId sensor{SensorType::kCamera, 1};
  model.rigs[1] = {{{sensor}}};
  for (const auto& [id, image] : model.images)
    model.frames[id] = {1, image.cam_from_world, {{sensor, id}}};
  SparseModel encoded = EncodeMirroredCameras(model, {"b.jpg"});
  EXPECT_EQ(encoded.frames.at(1).data[0].sensor, sensor);
  EXPECT_EQ(encoded.frames.at(2).data[0].sensor.id, encoded.images.at(2).camera_id);
  EXPECT_EQ(encoded.rigs.at(1).sensors.at(1).sensor, encoded.frames.at(2).data[0].sensor);
  EXPECT_TRUE(encoded.rigs.at(1).sensors.at(1).sensor_from_rig);
  EXPECT_THAT(DecodeMirroredCameras(encoded), testing::ElementsAre("b.jpg"));
  EXPECT_EQ(encoded.cameras.at(2), kSphericalCamera);
}

}  // namespace
}  // namespace relievo
