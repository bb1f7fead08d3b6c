#include "relievo/pipeline/reconstruct.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <format>
#include <string>
#include <vector>

#include "pipeline/runtime/cache_key.h"
#include "relievo/io/colmap.h"
#include "relievo/io/pfm.h"
#include "tests/pipeline/synthetic_run.h"
#include "tests/support/geometry.h"
#include "tests/support/ply_file.h"

namespace relievo {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

class ReconstructionAccuracy : public SyntheticRun {
 protected:
  enum class VertexSelection { kAll, kMeasured };

  // Returns the fraction of the vertices in `file_name` that are within `threshold_gsd` times the
  // GSD of the ground-truth surface.
  double ComputeInlierRatio(const Path& file_name, double threshold_gsd,
                            VertexSelection selection = VertexSelection::kAll) const {
    // The scene is about 7 m away, and the focal length is 0.95 times the image width.
    const double gsd_m = 7 / (0.95 * ReadImageSize(GetImagePath(0)).width);
    const PlyFile ply(output_directory / file_name);
    const size_t stride = ply.size() / 3000 + 1;
    double inlier_count = 0;
    double sample_count = 0;
    for (size_t i = 0; i < ply.size(); i += stride) {
      if (selection == VertexSelection::kMeasured && ply.properties.at("filled")[i] != 0) continue;
      ++sample_count;
      const double distance_m =
          EstimateDistanceToScene(scene, scene_from_result * ply.GetVector(i));
      inlier_count += distance_m < threshold_gsd * gsd_m ? 1 : 0;
    }
    return inlier_count / sample_count;
  }

  // Sets `scene_from_result` by aligning the tie points with the surface points that their
  // keypoints observe. Each image name must start with the index of its ground-truth pose.
  void AlignResultToScene() {
    const SparseModel model = ReadColmapModel(output_directory);
    const SparseModel ground_truth = ReadColmapModel(ground_truth_directory);
    const CameraIntrinsics intrinsics = GetIntrinsics(ground_truth.cameras.at(1));
    std::vector<Eigen::Vector3d> points_in_result;
    std::vector<Eigen::Vector3d> points_in_scene;
    for (const auto& [image_id, image] : model.images) {
      const Pose cam_from_scene = ground_truth.images.at(std::stoi(image.name) + 1).cam_from_world;
      for (const Keypoint& keypoint : image.keypoints) {
        // A short track may be a false match along the epipolar line.
        const SparsePoint& point = model.points.at(keypoint.point_id);
        if (point.track.size() < 4) continue;
        const Eigen::Vector3d ray = cam_from_scene.rotation.conjugate() *
                                    Unproject(intrinsics, keypoint.pixel).value().homogeneous();
        if (const auto depth = scene.CastRay(cam_from_scene.Center(), ray)) {
          points_in_result.push_back(point.position);
          points_in_scene.emplace_back(cam_from_scene.Center() + *depth * ray);
        }
      }
    }
    const auto to_matrix = [](auto& points) {
      return Eigen::Matrix3Xd::Map(points[0].data(), 3, points.size());
    };
    scene_from_result = Eigen::umeyama(to_matrix(points_in_result), to_matrix(points_in_scene));
  }

  const SyntheticScene scene{kSceneOptions};
  Eigen::Affine3d scene_from_result = Eigen::Affine3d::Identity();
};

TEST_F(ReconstructionAccuracy, MatchesGroundTruthWithEstimatedPoses) {
  RenderImages(6, 480);
  rename(GetImagePath(2), image_directory / "2 $(name) é.JPG");
  options.cameras.reset();
  ASSERT_EQ(RunReconstruction().registered_image_count, 6);
  AlignResultToScene();
  EXPECT_GT(ComputeInlierRatio("cloud.ply", 3), 0.93);
  EXPECT_GT(ComputeInlierRatio("mesh.ply", 3), 0.93);
}

TEST_F(ReconstructionAccuracy, CloudMatchesGroundTruthWithKnownPoses) {
  RenderImages(5, 400);
  options.until = Phase::kCloud;
  EXPECT_GT(RunReconstruction().points, 400 * 300 * 0.75);
  EXPECT_GT(ComputeInlierRatio("cloud.ply", 0.5), 0.75);
  EXPECT_GT(ComputeInlierRatio("cloud.ply", 3), 0.97);
  EXPECT_THAT(PlyFile(output_directory / "cloud.ply").properties.at("confidence"),
              testing::Each(AllOf(testing::Gt(0), testing::Le(1))));
}

TEST_F(ReconstructionAccuracy, ManifoldMeshMatchesGroundTruthWithKnownPoses) {
  RenderImages(5, 400);
  RunReconstruction();
  EXPECT_GT(ComputeInlierRatio("mesh.ply", 0.5), 0.68);
  EXPECT_GT(ComputeInlierRatio("mesh.ply", 3), 0.92);
  EXPECT_EQ(CountEdges(PlyFile(output_directory / "mesh.ply").faces).duplicate_count, 0);
}

TEST_F(ReconstructionAccuracy, PreservesKnownPosesExactly) {
  RenderImages(5, 400);
  options.until = Phase::kSparse;
  RunReconstruction();
  WriteColmapModel(directory / "text-model", ReadColmapModel(output_directory / "sparse/0"),
                   ModelFormat::kText);
  EXPECT_EQ(ReadFile(directory / "text-model/images.txt"),
            ReadFile(ground_truth_directory / "images.txt"));
}

TEST_F(ReconstructionAccuracy, ReportsCalibratedPointUncertainty) {
  RenderImages(6, 400);
  options.until = Phase::kCloud;
  RunReconstruction();
  const PlyFile cloud(output_directory / "cloud.ply");
  double inlier_count = 0;
  double sample_count = 0;
  for (size_t i = 0; i < cloud.size(); i += 41, ++sample_count) {
    const double stddev_m = cloud.properties.at("deviation")[i];
    inlier_count += EstimateDistanceToScene(scene, cloud.GetVector(i)) < 2 * stddev_m ? 1 : 0;
  }
  EXPECT_THAT(inlier_count / sample_count, AllOf(testing::Gt(0.9), testing::Lt(0.99)));
  const auto& view_counts = cloud.properties.at("views");
  EXPECT_THAT(view_counts, testing::Each(AllOf(testing::Ge(1), testing::Le(6))));
  EXPECT_LT(std::ranges::count(view_counts, 1), std::ssize(view_counts) / 10);
}

TEST_F(ReconstructionAccuracy, MatchesGroundTruthWithCornerSeeds) {
  RenderImages(4, 400);
  options.depth.method = DenseMethod::kCorners;
  options.until = Phase::kCloud;
  EXPECT_GT(RunReconstruction().points, 400 * 300 * 0.6);
  EXPECT_GT(ComputeInlierRatio("cloud.ply", 3), 0.97);
}

TEST_F(ReconstructionAccuracy, MatchesGroundTruthWithNetwork) {
  RenderImages(3, 192);
  options.depth.method = DenseMethod::kMvsNet;
  options.until = Phase::kCloud;
  EXPECT_GT(RunReconstruction().points, 192 * 144 * 0.4);
  EXPECT_GT(ComputeInlierRatio("cloud.ply", 3), 0.9);
}

TEST_F(ReconstructionAccuracy, MatchesGroundTruthWithTwoImages) {
  RenderImages(2, 320);
  EXPECT_GT(RunReconstruction().points, 320 * 240 * 0.4);
  EXPECT_GT(ComputeInlierRatio("cloud.ply", 3), 0.95);
}

TEST_F(ReconstructionAccuracy, PreservesPrecisionAtUtmCoordinates) {
  RenderImages(3, 320);
  const Eigen::Vector3d offset_m(500'000, 5'000'000, 100);
  SparseModel model = ReadColmapModel(ground_truth_directory);
  for (auto& [image_id, image] : model.images)
    image.cam_from_world = image.cam_from_world * Pose{.translation = -offset_m};
  WriteColmapModel(ground_truth_directory, model);
  RunReconstruction();
  scene_from_result = Eigen::Translation3d(-offset_m);
  EXPECT_GT(ComputeInlierRatio("cloud.ply", 1), 0.8);
  EXPECT_GT(ComputeInlierRatio("mesh.ply", 1, VertexSelection::kMeasured), 0.75);
}

class DepthExport : public SyntheticRun {
 protected:
  DepthExport() {
    RenderImages(3, 320);
    options.exports = {Format::kDepth};
    options.until = Phase::kCloud;
    RunReconstruction();
  }

  Path depth_directory = output_directory / "depth";
};

TEST_F(DepthExport, MatchesGroundTruthOfExportedCamera) {
  const SparseModel model = ReadColmapModel(depth_directory);
  ASSERT_EQ(model.images.at(2).name, "000002.jpg");
  const Rendering ground_truth =
      SyntheticScene(kSceneOptions).Render(model.cameras.at(2), model.images.at(2).cam_from_world);
  const Image<float> depth = ReadPfm(depth_directory / "000002.depth.pfm");
  const auto is_inlier = [&](int x, int y) {
    return std::abs(depth(x, y) / ground_truth.depth(x, y) - 1) < 0.01;
  };
  EXPECT_GT(ComputePixelFraction(320, 240, 0, is_inlier), 0.6);
}

TEST_F(DepthExport, WritesConfidenceExactlyWhereDepthIsValid) {
  const Image<float> depth = ReadPfm(depth_directory / "000002.depth.pfm");
  const Image<float> confidence = ReadPfm(depth_directory / "000002.confidence.pfm");
  const auto is_consistent = [&](int x, int y) {
    return (depth(x, y) > 0) == (confidence(x, y) > 0);
  };
  EXPECT_EQ(ComputePixelFraction(320, 240, 0, is_consistent), 1);
}

TEST_F(DepthExport, WritesNormalsAsThreeChannelPfm) {
  const Image<float> depth = ReadPfm(depth_directory / "000002.depth.pfm");
  const std::string expected_header = std::format("PF\n{} {}\n-1\n", depth.width(), depth.height());
  const std::string content = ReadFile(depth_directory / "000002.normal.pfm");
  EXPECT_EQ(content.substr(0, expected_header.size()), expected_header);
  EXPECT_EQ(content.size(), expected_header.size() + 3 * sizeof(float) * depth.size());
}

TEST_F(DepthExport, RefusesToOverwriteEditedFile) {
  WriteTextFile(depth_directory / "000001.jpg", "edited");
  EXPECT_THAT(GetRunError(), HasSubstr("000001.jpg was not made by Relievo"));
  EXPECT_TRUE(exists(depth_directory / "000002.depth.pfm"));
}

TEST_F(DepthExport, MovesOnlyUneditedStaleFilesToPrevious) {
  WriteTextFile(depth_directory / "000001.jpg", "edited");
  options.exports = {};
  options.depth.quality = Quality::kDraft;
  RunReconstruction();
  EXPECT_FALSE(exists(depth_directory / "000002.depth.pfm"));
  EXPECT_TRUE(exists(output_directory / "previous/1/depth/000002.depth.pfm"));
  EXPECT_EQ(ReadFile(depth_directory / "000001.jpg"), "edited");
}

class IncrementalRun : public SyntheticRun {
 protected:
  void RemoveOneCacheEntry(StageId stage) const {
    // An entry is named by its digest; the directory also contains an index file.
    const size_t digest_length = CacheKey().Add("").digest().size();
    for (const auto& entry :
         fs::directory_iterator(output_directory / "cache" / GetStageName(stage))) {
      if (entry.path().filename().string().size() != digest_length) continue;
      fs::remove(entry);
      return;
    }
    FAIL() << "the cache has no entry of stage " << GetStageName(stage);
  }

  // Sets `options.cameras` to a model in which all images have the same pose.
  void UseZeroBaselineCameras() {
    SparseModel model = ReadColmapModel(ground_truth_directory);
    for (auto& [image_id, image] : model.images) image.cam_from_world = {};
    options.cameras = directory / "zero baseline";
    WriteColmapModel(*options.cameras, model);
  }
};

TEST_F(IncrementalRun, RecomputesNothingForUnchangedInputs) {
  RenderImages(4, 280);
  options.cameras.reset();
  RunReconstruction();
  RunReconstruction();
  EXPECT_THAT(progress.computed_task_counts, testing::ElementsAre(testing::Key("read")));
}

TEST_F(IncrementalRun, ResumesToIdenticalResultsAtAnyThreadCount) {
  RenderImages(4, 200);
  const Path reference_directory = directory / "reference";
  RunWithThreadCount(1, [&] { RunReconstructionInto(reference_directory); });
  options.until = Phase::kDepth;
  RunWithThreadCount(3, [&] { RunReconstruction(); });
  EXPECT_FALSE(exists(output_directory / "cloud.ply"));
  RemoveOneCacheEntry(StageId::kDepth);
  options.until = Phase::kTexture;
  RunWithThreadCount(3, [&] { RunReconstruction(); });
  EXPECT_EQ(progress.computed_task_counts["depth"], 1);
  EXPECT_EQ(progress.computed_task_counts["undistort"], 0);
  for (const char* name : {"cloud.ply", "mesh.ply", "model.glb"})
    EXPECT_TRUE(ReadFile(output_directory / name) == ReadFile(reference_directory / name)) << name;
}

TEST_F(IncrementalRun, RecomputesDependentsOfModifiedImage) {
  RenderImages(3, 200);
  RunReconstruction();
  WriteJpeg(GetImagePath(1), ReadColorImage(GetImagePath(1)), 80);
  RunReconstruction();
  EXPECT_EQ(progress.computed_task_counts["undistort"], 1);
  EXPECT_EQ(progress.computed_task_counts["depth"], 3);
}

TEST_F(IncrementalRun, RecomputesAllViewsAfterQualityChange) {
  RenderImages(3, 200);
  RunReconstruction();
  options.depth.quality = Quality::kDraft;
  RunReconstruction();
  EXPECT_EQ(progress.computed_task_counts["undistort"], 3);
}

TEST_F(IncrementalRun, PreservesResultsIfNewCamerasFail) {
  RenderImages(3, 200);
  RunReconstruction();
  const std::string initial_poses = ReadFile(output_directory / "sparse/0/images.bin");
  UseZeroBaselineCameras();
  EXPECT_THAT(GetRunError(), HasSubstr("do not overlap"));
  EXPECT_EQ(ReadFile(output_directory / "sparse/0/images.bin"), initial_poses);
  EXPECT_TRUE(exists(output_directory / "mesh.ply"));
}

TEST_F(IncrementalRun, MovesResultsOfReplacedCamerasToPrevious) {
  RenderImages(3, 200);
  RunReconstruction();
  UseZeroBaselineCameras();
  options.until = Phase::kSparse;
  RunReconstruction();
  for (const char* name : {"cloud.ply", "mesh.ply", "model.glb"}) {
    EXPECT_FALSE(exists(output_directory / name)) << name;
    EXPECT_TRUE(exists(output_directory / "previous/1" / name)) << name;
  }
}

class InvalidInput : public SyntheticRun {
 protected:
  void RenderNonOverlappingPair() {
    RenderImages(2, 240);
    const SparseModel model = ReadColmapModel(ground_truth_directory);
    WriteJpeg(GetImagePath(1), RenderImage(SyntheticScene({.seed = 12}), model, 2).color_image, 95);
  }
};

TEST_F(InvalidInput, ReportsAndSkipsCorruptImages) {
  RenderImages(5, 200);
  resize_file(GetImagePath(0), file_size(GetImagePath(0)) / 2);
  WriteTextFile(GetImagePath(4), "not an image");
  WriteTextFile(image_directory / "not in the model.jpg", "never opened");
  EXPECT_EQ(RunReconstruction().registered_image_count, 3);
  EXPECT_THAT(progress.warnings,
              testing::UnorderedElementsAre(HasSubstr("0000.jpg"), HasSubstr("0004.jpg")));
}

TEST_F(InvalidInput, ReportsImagesWithoutDepthInVerdict) {
  RenderImages(4, 240);
  SparseModel model = ReadColmapModel(ground_truth_directory);
  // The last camera is rotated by 180 degrees, so it faces away from the scene.
  auto& cam_from_world = model.images.at(4).cam_from_world;
  const Eigen::Quaterniond half_turn(0, 1, 0, 0);
  cam_from_world = {half_turn * cam_from_world.rotation, half_turn * cam_from_world.translation};
  options.cameras = directory / "rotated";
  WriteColmapModel(*options.cameras, model);
  options.until = Phase::kCloud;
  RunReconstruction();
  EXPECT_THAT(ReadFile(output_directory / "report.json"),
              testing::AllOf(HasSubstr("images_without_depth"), HasSubstr("1 of 4 images")));
}

TEST_F(InvalidInput, ReportsMissingOverlapWithKnownPoses) {
  RenderNonOverlappingPair();
  EXPECT_THAT(GetRunError(), HasSubstr("overlap"));
}

TEST_F(InvalidInput, ReportsMissingOverlapWithEstimatedPoses) {
  RenderNonOverlappingPair();
  options.cameras.reset();
  EXPECT_THAT(GetRunError(), HasSubstr("overlaps no other"));
}

TEST_F(InvalidInput, RejectsImageSizeThatDiffersFromCamera) {
  RenderImages(2, 80);
  WriteJpeg(GetImagePath(1), ReadColorImage(GetImagePath(1), ImageSize{40, 30}), 95);
  EXPECT_THAT(GetRunError(),
              HasSubstr("0001.jpg is 40x30 pixels, but its camera is calibrated for 80x60"));
}

TEST(ComputeMatchingSize, ScalesWithQuality) {
  EXPECT_EQ(ComputeMatchingSize({3072, 2048}, Quality::kDraft), (ImageSize{768, 512}));
  EXPECT_EQ(ComputeMatchingSize({3072, 2048}, Quality::kStandard), (ImageSize{1536, 1024}));
  EXPECT_EQ(ComputeMatchingSize({3072, 2048}, Quality::kFull), (ImageSize{3072, 2048}));
}

TEST(ComputeMatchingSize, LimitsDownscalingOfSmallImages) {
  EXPECT_EQ(ComputeMatchingSize({900, 1200}, Quality::kStandard), (ImageSize{600, 800}));
  EXPECT_EQ(ComputeMatchingSize({640, 480}, Quality::kStandard), (ImageSize{640, 480}));
}

}  // namespace
}  // namespace relievo
