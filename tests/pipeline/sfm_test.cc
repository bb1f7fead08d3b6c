#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <map>
#include <string>

#include "relievo/io/colmap.h"
#include "relievo/io/exif.h"
#include "relievo/io/pfm.h"
#include "tests/pipeline/synthetic_run.h"

namespace relievo {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;

class Sfm : public SyntheticRun {
 protected:
  static constexpr TrajectoryOptions kTrajectory{.image_count = 5, .width = 400, .height = 300};

  Sfm() {
    RenderImages(kTrajectory);
    options = {.until = Phase::kSparse};
  }
  ~Sfm() override { RestoreSearchPath(); }

  SparseModel EstimateModel() {
    RunReconstruction();
    return ReadColmapModel(output_directory);
  }

  // Makes the `colmap` executable unavailable.
  static void ClearSearchPath() { setenv("PATH", "", 1); }
  void RestoreSearchPath() const { setenv("PATH", original_search_path_.c_str(), 1); }

  // Returns the error of the rotation angle between the first and the last image.
  static double ComputeRotationErrorDeg(const SparseModel& estimated_model) {
    const auto compute_angle_rad = [](const SparseModel& model) {
      const auto image_id_by_name = model.GetImageIdsByName();
      const auto get_rotation = [&](const char* name) {
        return model.images.at(image_id_by_name.at(name)).cam_from_world.rotation;
      };
      return get_rotation("0000.jpg").angularDistance(get_rotation("0004.jpg"));
    };
    const double expected_angle_rad = compute_angle_rad(GenerateTrajectory(kTrajectory));
    return std::abs(compute_angle_rad(estimated_model) - expected_angle_rad) / kRadiansPerDegree;
  }

  static ColorImage RenderUnrelatedImage(int image_id) {
    return RenderImage(SyntheticScene({.seed = 12}), GenerateTrajectory(kTrajectory), image_id)
        .color_image;
  }

  // Adds two images that overlap only each other.
  void AddDisconnectedPair() const {
    create_directories(image_directory / "extra");
    for (const int image_id : {1, 2}) {
      WriteJpeg(image_directory / std::format("extra/unrelated {}.jpg", image_id),
                RenderUnrelatedImage(image_id), 95);
    }
  }

  static void RotateImageToPortrait(const Path& path) {
    const ColorImage landscape = ReadColorImage(path);
    ColorImage portrait(300, 400);
    for (int y = 0; y < 400; ++y) {
      for (int x = 0; x < 300; ++x) portrait(x, y) = landscape(y, 299 - x);
    }
    const CameraTags camera_tags = ReadTags(path, {400, 300}).camera;
    WriteJpeg(path, portrait, 95);
    WriteTags(path, {300, 400}, {camera_tags});
  }

 private:
  std::string original_search_path_ = std::getenv("PATH");
};

TEST_F(Sfm, EstimatesPosesWithoutColmap) {
  ClearSearchPath();
  EXPECT_LT(ComputeRotationErrorDeg(EstimateModel()), 0.3);
  EXPECT_THAT(progress.warnings, testing::IsEmpty());
}

TEST_F(Sfm, ReportsMissingColmapExecutable) {
  ClearSearchPath();
  options.mapping.mapper = MapperChoice::kColmap;
  EXPECT_THAT(GetRunError(), HasSubstr("'colmap'"));
}

TEST_F(Sfm, WritesModelThatColmapReads) {
  const SparseModel model = EstimateModel();
  EXPECT_THAT(
      GetCommandOutput({"colmap", "model_analyzer", "--path", output_directory / "sparse/0"}),
      AllOf(HasSubstr("Registered images: 5"),
            HasSubstr(std::format("Points: {}", model.points.size()))));
}

TEST_F(Sfm, ReprojectionErrorMatchesPycolmap) {
  // .ci/run installs pycolmap in this virtual environment.
  const Path python_path = Path(RELIEVO_SOURCE) / "build/venv/bin/python";
  if (!exists(python_path)) GTEST_SKIP() << python_path << " does not exist";
  const SparseModel model = EstimateModel();
  double mean_error_px = 0;
  for (const auto& [point_id, point] : model.points)
    mean_error_px += point.error_px / static_cast<double>(model.points.size());
  EXPECT_LT(mean_error_px, 0.4);
  const std::string script =
      "import pycolmap, sys; model = pycolmap.Reconstruction(sys.argv[1]); "
      "model.update_point_3d_errors(); print(model.compute_mean_reprojection_error())";
  EXPECT_NEAR(
      std::stod(GetCommandOutput({python_path, "-c", script, output_directory / "sparse/0"})),
      mean_error_px, 1e-4);
}

TEST_F(Sfm, ColmapMapperRegistersAllImages) {
  options.mapping.mapper = MapperChoice::kColmap;
  const SparseModel model = EstimateModel();
  EXPECT_EQ(model.images.size(), 5);
  EXPECT_GT(progress.computed_task_counts["colmap"], 0);
  EXPECT_LT(ComputeRotationErrorDeg(model), 0.5);
}

// The inputs include a portrait image, a duplicate, a resized PNG, a black image and a second
// scene.
TEST_F(Sfm, RegistersHeterogeneousImages) {
  RotateImageToPortrait(GetImagePath(2));
  AddDisconnectedPair();
  fs::copy_file(GetImagePath(1), image_directory / "extra/0001.jpg");
  WritePng(image_directory / "0003.png", ReadColorImage(GetImagePath(3), ImageSize{360, 270}));
  fs::remove(GetImagePath(3));
  WriteJpeg(image_directory / "black image.jpg", ColorImage(400, 300, {}), 95);

  const SparseModel model = EstimateModel();
  EXPECT_EQ(model.images.size(), 6);
  EXPECT_LT(ComputeRotationErrorDeg(model), 0.5);
  std::map<int, double> focal_length_px_by_width;
  for (const auto& [camera_id, camera] : model.cameras)
    focal_length_px_by_width[camera.width] = camera.parameters[0];
  EXPECT_EQ(focal_length_px_by_width.at(300), focal_length_px_by_width.at(400));
  EXPECT_NEAR(focal_length_px_by_width.at(360), 342, 10);
  EXPECT_EQ(ReadColmapModel(output_directory / "sparse/1").images.size(), 2);
  EXPECT_THAT(progress.warnings, testing::UnorderedElementsAre(
                                     AllOf(HasSubstr("black image"), HasSubstr("too few features")),
                                     HasSubstr("sparse/1"), HasSubstr("sparse/1")));
}

TEST_F(Sfm, MovesStaleSecondaryModelToPrevious) {
  AddDisconnectedPair();
  RunReconstruction();
  ASSERT_EQ(ReadColmapModel(output_directory / "sparse/1").images.size(), 2);
  fs::remove_all(image_directory / "extra");
  RunReconstruction();
  EXPECT_FALSE(exists(output_directory / "sparse/1"));
  EXPECT_TRUE(exists(output_directory / "previous/1/sparse/1/images.bin"));
}

TEST_F(Sfm, AppliesMasksToKeypointsAndDepth) {
  ColorImage mask(400, 300, {1, 1, 1, 0});
  std::fill_n(mask.begin(), 400 * 100, Color{});
  WritePng(image_directory / "0000.jpg.png", mask);
  WritePng(image_directory / "0001_mask.png", mask);
  options = {.until = Phase::kDepth, .exports = {Format::kDepth}, .masks = image_directory};
  const SparseModel model = EstimateModel();
  ASSERT_EQ(model.images.size(), 5);
  EXPECT_THAT(progress.warnings, testing::IsEmpty());
  const auto is_below_masked_rows = [](const Keypoint& keypoint) {
    return keypoint.pixel.y() >= 100;
  };
  for (const auto& [image_id, image] : model.images) {
    const Image<float> depth =
        ReadPfm(output_directory / std::format("depth/{:06}.depth.pfm", image_id));
    const bool is_masked = image.name < "0002";
    EXPECT_EQ(std::ranges::all_of(image.keypoints, is_below_masked_rows), is_masked);
    EXPECT_EQ(*std::max_element(depth.Row(0), depth.Row(98)) == 0, is_masked);
  }
}

TEST_F(Sfm, IgnoresStationaryWatermark) {
  const ColorImage watermark = RenderUnrelatedImage(1);
  for (int index = 0; index < kTrajectory.image_count; ++index) {
    ColorImage image = ReadColorImage(GetImagePath(index));
    std::copy(watermark.Row(140), watermark.end(), image.Row(140));
    WriteJpeg(GetImagePath(index), image, 95);
  }
  EXPECT_LT(ComputeRotationErrorDeg(EstimateModel()), 2);
}

TEST_F(Sfm, RetriesColmapFallbackWithCachedGlobalModel) {
  // With their halves swapped, three images have matches but no consistent pose, which triggers the
  // fallback.
  for (int index = 0; index < kTrajectory.image_count; ++index) {
    ColorImage image = ReadColorImage(GetImagePath(index));
    for (int y = 0; y < 300 && index % 2 == 0; ++y)
      std::rotate(image.Row(y), &image(200, y), image.Row(y + 1));
    WriteJpeg(GetImagePath(index), image, 95);
  }
  const auto has_fallback_failure = Contains(HasSubstr("COLMAP fallback mapper failed"));
  const Path poses_path = output_directory / "sparse/0/images.bin";
  ClearSearchPath();
  RunReconstruction();
  const std::string initial_poses = ReadFile(poses_path);
  RunReconstruction();
  EXPECT_THAT(progress.warnings, has_fallback_failure);
  EXPECT_EQ(progress.computed_task_counts["mapping"], 0);
  EXPECT_TRUE(ReadFile(poses_path) == initial_poses);
  RestoreSearchPath();
  RunReconstruction();
  EXPECT_THAT(progress.warnings, testing::Not(has_fallback_failure));
}

}  // namespace
}  // namespace relievo
