#include <nlohmann/json.hpp>

#include "relievo/core/field_of_view.h"
#include "relievo/core/statistics.h"
#include "relievo/core/undistort.h"
#include "relievo/io/colmap.h"
#include "relievo/io/models.h"
#include "relievo/io/pfm.h"
#include "relievo/io/photo.h"
#include "relievo/pipeline/export.h"
#include "relievo/synth/model_rendering.h"
#include "tests/pipeline/synthetic_run.h"
#include "tests/support/raster.h"
#include "tests/support/tie_points.h"

// The dense stages and the exports for cameras that are not ordinary pinholes, with known poses.
namespace relievo {
namespace {

class GeneralCamera : public SyntheticRun {
 protected:
  static constexpr SceneOptions kRoomOptions{
      .seed = 11, .textureless_fraction = 0, .is_indoor = true};

  // Renders `image_count` images. Pixels beyond `max_off_axis_deg` are black.
  void RenderRoom(const Camera& camera, int image_count, double max_off_axis_deg = 180,
                  const std::optional<ShutterMotion>& motion = {}) {
    model = {.cameras = {{1, camera}}};
    create_directories(image_directory);
    const FieldOfView field_of_view(camera, max_off_axis_deg * kRadiansPerDegree);
    for (int i = 0; i < image_count; ++i) {
      const Eigen::Vector3d center(0.6 * i - 1.2, -5 + 0.6 * (i % 2), 2 + 0.5 * (i % 3));
      RegisteredImage& image = model.images[i + 1] = {
          GetImagePath(i).filename(), 1, LookAt(center, {0, 0, 0.5}), {}, motion};
      // A motion that all images share would displace the surface, but not impair the matching.
      if (motion && i % 2 == 1)
        image.shutter_motion = {motion->readout_time_s, -motion->rotation_rad,
                                -motion->translation};
      ColorImage pixels = scene
                              .Render(camera, image.cam_from_world,
                                      {.seed = static_cast<uint32_t>(i)}, image.shutter_motion)
                              .color_image;
      for (int y = 0; y < camera.height; ++y) {
        for (int x = 0; x < camera.width; ++x) {
          const auto bearing = ComputeBearing(field_of_view.intrinsics(), {x + 0.5, y + 0.5});
          if (!bearing || !field_of_view.IsWithinMaxAngle(*bearing)) pixels(x, y) = {};
        }
      }
      WriteJpeg(GetImagePath(i), pixels, 95);
    }
    AddTiePoints(scene, 200, model);
    WriteColmapModel(ground_truth_directory, model);
    options.exports = {Format::kDepth};
  }

  struct DepthMetrics {
    double median_error;      // Relative to the depth.
    double outlier_fraction;  // Of the depths, with an error over 5%.
    double min_completeness;  // Of any view, as a fraction of its pixels that are not blank.
  };

  // Compares the exported depth maps with the ray tracer.
  DepthMetrics EvaluateDepthMaps() const {
    const SparseModel views = ReadColmapModel(output_directory / "depth");
    std::vector<double> errors;
    double min_completeness = 1;
    for (const auto& [image_id, image] : views.images) {
      const Path path = output_directory / "depth" / image.name;
      const Image<float> depth = ReadPfm(Path(path).replace_extension(".depth.pfm"));
      const ColorImage colors = ReadColorImage(path);
      const CameraIntrinsics intrinsics = GetIntrinsics(views.cameras.at(image.camera_id));
      double valid_count = 0, lit_count = 0;
      for (int y = 0; y < depth.height(); y += 3) {
        for (int x = 0; x < depth.width(); x += 3) {
          lit_count += colors(x, y).g > 8 ? 1 : 0;
          if (depth(x, y) == 0) continue;
          ++valid_count;
          const Eigen::Vector3d ray =
              Unproject(intrinsics, {x + 0.5, y + 0.5}).value().homogeneous();
          const auto expected = scene.CastRay(image.cam_from_world.Center(),
                                              image.cam_from_world.rotation.conjugate() * ray);
          errors.push_back(std::abs(depth(x, y) / expected.value() - 1));
        }
      }
      min_completeness = std::min(min_completeness, valid_count / lit_count);
    }
    const auto outlier_count =
        std::ranges::count_if(errors, [](double error) { return error > 0.05; });
    return {ComputeMedian(errors),
            static_cast<double>(outlier_count) / static_cast<double>(errors.size()),
            min_completeness};
  }

  // Returns the mean difference, in gray levels, between the textured model and the scene in a
  // view from near the second camera toward `target`.
  double EvaluateTexture(const Eigen::Vector3d& target) const {
    Placement placement;
    const TexturedModel textured_model = ReadGlb(output_directory / "model.glb", placement);
    std::vector<ColorImage> atlases;
    for (const TexturedSubmesh& submesh : textured_model)
      atlases.push_back(DecodeJpeg(submesh.texture_jpeg, 0));
    const View view{{160, 120, 150, 150, 80, 60}, LookAt({-0.5, -4.5, 2.4}, target)};
    const ColorImage actual = RenderTexturedModel(textured_model, atlases, {&view, 1}, {})[0];
    const ColorImage expected =
        scene.Render(ToCamera(view.camera), view.cam_from_world, {.noise_stddev = 0}).color_image;
    // The limit bounds the influence of holes in the model.
    constexpr int kMaxError = 15;
    double error_sum = 0;
    for (size_t i = 0; i < actual.size(); ++i)
      error_sum += std::min(kMaxError, std::abs(actual[i].g - expected[i].g));
    return error_sum / static_cast<double>(actual.size());
  }

  // Checks that the images of an export exist, and show the scene from their cameras.
  void ExpectExportMatchesScene(Format format, size_t min_image_count) {
    const Path destination = directory / GetFormatInfo(format).name;
    Export(output_directory, format, destination, {}, progress);
    const SparseModel exported = ReadColmapModel(destination);
    EXPECT_GE(exported.images.size(), min_image_count);
    for (const auto& [image_id, image] : exported.images) {
      const Camera& camera = exported.cameras.at(image.camera_id);
      const ColorImage actual = ReadColorImage(destination / "images" / image.name);
      ASSERT_EQ(actual.size(), size_t{1} * camera.width * camera.height);
      if (image_id > min_image_count / 3 || format == Format::kColmap) continue;
      const ColorImage expected =
          scene.Render(camera, image.cam_from_world, {.noise_stddev = 0}).color_image;
      double error_sum = 0;
      for (size_t i = 0; i < actual.size(); ++i) error_sum += std::abs(actual[i].g - expected[i].g);
      EXPECT_LT(error_sum / actual.size(), 5) << image.name;
    }
  }

  SyntheticScene scene{kRoomOptions};
  SparseModel model;
};

TEST_F(GeneralCamera, ReconstructsAllDirectionsOfEquirectangularImages) {
  RenderRoom({CameraModel::kEquirectangular, 720, 360, {720, 360}}, 5);
  EXPECT_EQ(RunReconstruction().registered_image_count, 5);
  EXPECT_THAT(progress.warnings, testing::IsEmpty());
  const DepthMetrics metrics = EvaluateDepthMaps();
  EXPECT_LT(metrics.median_error, 0.01);
  EXPECT_LT(metrics.outlier_fraction, 0.03);
  EXPECT_GT(metrics.min_completeness, 0.6);
  EXPECT_LE(EvaluateTexture({0, 0, 0.5}), 7);
  EXPECT_LE(EvaluateTexture({-0.5, -10, 1}), 7);  // Across the seam.
  ExpectExportMatchesScene(Format::kSplats, 30);
  ExpectExportMatchesScene(Format::kColmap, 30);
}

TEST_F(GeneralCamera, ReconstructsCircularFisheyeWithoutItsBlackCorners) {
  RenderRoom({CameraModel::kSimpleFisheye, 480, 400, {112, 240, 200}}, 5, 100);
  EXPECT_EQ(RunReconstruction().registered_image_count, 5);
  const DepthMetrics metrics = EvaluateDepthMaps();
  EXPECT_LT(metrics.median_error, 0.01);
  EXPECT_LT(metrics.outlier_fraction, 0.03);
  EXPECT_GT(metrics.min_completeness, 0.6);
  EXPECT_LE(EvaluateTexture({-6, -2, 1}), 7);
  ExpectExportMatchesScene(Format::kSplats, 25);

  Export(output_directory, Format::kNerfstudio, directory / "nerfstudio", {}, progress);
  const auto frames =
      nlohmann::json::parse(ReadFile(directory / "nerfstudio/transforms.json")).at("frames");
  double solid_angle_sr = 0;
  for (const nlohmann::json& frame : frames) {
    const ColorImage mask =
        ReadColorImage(directory / "nerfstudio" / frame.at("mask_path").get<std::string>());
    const double focal_length_px = frame.at("fl_x");
    const PinholeCamera camera{mask.width(),    mask.height(),  focal_length_px,
                               focal_length_px, frame.at("cx"), frame.at("cy")};
    for (int y = 0; y < mask.height(); ++y) {
      for (int x = 0; x < mask.width(); ++x) {
        if (mask(x, y).g != 0)
          solid_angle_sr +=
              std::pow(camera.GetRay(x, y).norm(), -3) / (focal_length_px * focal_length_px);
      }
    }
  }
  // The views overlap, so they exceed the solid angle of the image circle, but not by its corners.
  const double expected_sr = 5 * 2 * std::numbers::pi * (1 - std::cos(100 * kRadiansPerDegree));
  EXPECT_THAT(solid_angle_sr / expected_sr, testing::AllOf(testing::Gt(1), testing::Lt(1.5)));
}

TEST_F(GeneralCamera, ReconstructsFisheyeWithoutTiePoints) {
  RenderRoom({CameraModel::kSimpleFisheye, 400, 300, {143, 200, 150}}, 4);
  model.points.clear();
  WriteColmapModel(ground_truth_directory, model);
  options.until = Phase::kDepth;
  RunReconstruction();
  const DepthMetrics metrics = EvaluateDepthMaps();
  EXPECT_LT(metrics.median_error, 0.01);
  EXPECT_GT(metrics.min_completeness, 0.6);
}

TEST_F(GeneralCamera, AcceptsEveryColmapModel) {
  using enum CameraModel;
  options.until = Phase::kDepth;
  // The other tests cover the polynomial, equidistant and equirectangular models.
  for (const Camera& camera : std::vector<Camera>{
           {kFov, 200, 150, {150, 152, 100, 75, 0.9}},
           {kRadTanThinPrismFisheye,
            200,
            150,
            {90, 91, 100, 75, 0.05, -0.02, 0, 0, 0, 0, 0.004, -0.003, 0.002, 0, -0.005, 0}},
           {kSimpleDivision, 200, 150, {150, 100, 75, -0.2}},
           {kDivision, 200, 150, {150, 152, 100, 75, 0.1}},
           {kEucm, 200, 150, {90, 91, 100, 75, 0.6, 1.1}}}) {
    RenderRoom(camera, 3);
    RunReconstruction();
    EXPECT_LT(EvaluateDepthMaps().median_error, 0.01) << GetCameraModelName(camera.model);
  }
}

TEST_F(GeneralCamera, CompensatesRollingShutter) {
  const Camera camera{CameraModel::kSimpleRadial, 320, 240, {280, 160, 120, -0.05}};
  options.maps.plane_points = {0, 0, 0, 1, 0, 0, 0, 1, 0};
  options.maps.gsd_m = 0.02;
  RenderRoom(camera, 5);
  RunReconstruction();
  const DepthMetrics global_metrics = EvaluateDepthMaps();
  const double global_texture_error = EvaluateTexture({0, 0, 0.5});
  const Raster global_orthophoto(output_directory / "orthophoto.tif");

  RenderRoom(camera, 5, 180, ShutterMotion{0.03, {0.01, -0.02, 0.01}, {0.08, 0.03, 0.03}});
  RunReconstruction();
  const DepthMetrics metrics = EvaluateDepthMaps();
  EXPECT_LT(metrics.median_error, 1.5 * global_metrics.median_error);
  EXPECT_GT(metrics.min_completeness, 0.85 * global_metrics.min_completeness);
  EXPECT_LE(EvaluateTexture({0, 0, 0.5}), 1.15 * global_texture_error);
  const Raster orthophoto(output_directory / "orthophoto.tif");
  std::vector<float> differences;
  for (int i = 0; i < 2500; ++i) {
    const int column = i % 50, row = i / 50;
    const Eigen::Vector3d position(0.06 * column - 1.51, 0.04 * row - 2.51, 0);
    differences.push_back(
        std::abs(orthophoto.GetValueAt(position, 1) - global_orthophoto.GetValueAt(position, 1)));
  }
  EXPECT_LE(ComputeMedian(differences), 3);
  ExpectExportMatchesScene(Format::kSplats, 5);

  // The motion is part of the cache keys.
  for (auto& [image_id, image] : model.images) image.shutter_motion.reset();
  WriteColmapModel(ground_truth_directory, model);
  options.until = Phase::kDepth;
  options.maps = {};
  RunReconstruction();
  EXPECT_GT(EvaluateDepthMaps().median_error, 2 * metrics.median_error);
}

}  // namespace
}  // namespace relievo
