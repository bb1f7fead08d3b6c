#include "pipeline/runtime/output_directory.h"
#include "pipeline/runtime/previous_results.h"
#include "relievo/io/colmap.h"
#include "relievo/pipeline/clean.h"
#include "relievo/pipeline/export.h"
#include "tests/pipeline/directory_snapshot.h"
#include "tests/pipeline/synthetic_run.h"
#include "tests/support/ply_file.h"

namespace relievo {
namespace {

// Starts from a finished reconstruction.
class FinishedRun : public SyntheticRun {
 protected:
  FinishedRun() {
    RenderImages(3, 200);
    RunReconstruction();
    initial_results = HashResultFiles(output_directory);
  }

  // Transforms the known poses by `new_from_old_scale` and `translation`.
  void TransformKnownCameras(double new_from_old_scale, const Eigen::Vector3d& translation) {
    SparseModel model = ReadColmapModel(ground_truth_directory);
    for (auto& [image_id, image] : model.images) {
      image.cam_from_world.translation *= new_from_old_scale;
      image.cam_from_world = image.cam_from_world * Pose{.translation = -translation};
    }
    options.cameras = directory / "transformed";
    WriteColmapModel(*options.cameras, model);
  }

  size_t CountCacheEntries(StageId stage) const {
    const auto files = HashResultFiles(output_directory / "cache" / GetStageName(stage));
    // The siblings of an entry have an extension.
    return std::ranges::count_if(files, [](const auto& file) {
      return file.first != "index" && !Path(file.first).has_extension();
    });
  }

  FileDigests initial_results;
};

using StaleResults = FinishedRun;

TEST_F(StaleResults, MoveToPreviousAsConsistentSet) {
  TransformKnownCameras(2, {0, 0, 0});
  options.until = Phase::kSparse;
  RunReconstruction();
  EXPECT_EQ(HashResultFiles(output_directory / "previous/1"), initial_results);
  EXPECT_FALSE(exists(output_directory / "cloud.ply"));
  EXPECT_THAT(progress.info_messages, testing::Contains(testing::HasSubstr("previous/1")));
}

TEST_F(StaleResults, DoNotOverwriteEarlierPreviousResults) {
  options.depth.quality = Quality::kDraft;
  options.until = Phase::kMesh;
  RunReconstruction();
  const FileDigests first_results = HashResultFiles(output_directory / "previous/1");
  options.depth.use_forest = false;
  options.until = Phase::kCloud;
  RunReconstruction();
  EXPECT_EQ(HashResultFiles(output_directory / "previous/1"), first_results);
  EXPECT_TRUE(exists(output_directory / "previous/2/mesh.ply"));
}

TEST_F(StaleResults, LeaveNoCopyWhenAllAreReplaced) {
  TransformKnownCameras(2, {0, 0, 0});
  RunReconstruction();
  EXPECT_NE(HashResultFiles(output_directory).at("mesh.ply"), initial_results.at("mesh.ply"));
  EXPECT_FALSE(exists(output_directory / "previous"));
}

TEST_F(StaleResults, AreNotMovedIfLaterStageFails) {
  options.depth.quality = Quality::kDraft;
  // A regular file at the path of its cache directory makes the texture stage fail.
  remove_all(output_directory / "cache/texture");
  WriteTextFile(output_directory / "cache/texture", "");
  EXPECT_ANY_THROW(RunReconstruction());
  EXPECT_EQ(HashResultFiles(output_directory), initial_results);
}

TEST_F(StaleResults, AreRemovedOnlyOnceInterruptedPublishingIsResumed) {
  // The state after a run was killed between moving the stale results and writing the new ones.
  {
    const OutputDirectory output(output_directory);
    MoveToPrevious(output, output.ListArtifacts(""), Retention::kUntilReplaced);
  }
  ASSERT_EQ(HashResultFiles(output_directory / "previous/1"), initial_results);
  options.depth.quality = Quality::kDraft;
  RunReconstruction();
  EXPECT_FALSE(exists(output_directory / "previous"));
}

TEST_F(StaleResults, MoveAcrossFileSystems) {
  if (!is_directory(Path("/dev/shm"))) GTEST_SKIP() << "no second file system";
  const Path other_directory = "/dev/shm" / directory.path().filename();
  create_directories(other_directory);
  create_directory_symlink(other_directory, output_directory / "previous");
  TransformKnownCameras(2, {0, 0, 0});
  options.until = Phase::kSparse;
  EXPECT_EQ(GetRunError(), "no error");
  EXPECT_EQ(HashResultFiles(other_directory / "1"), initial_results);
  remove_all(other_directory);
}

TEST_F(StaleResults, AreNotMovedWhenOnlyCamerasAreExported) {
  options = {.until = Phase::kSparse, .exports = {Format::kSplats}};
  EXPECT_FALSE(RunReconstruction().has_written_results);
  EXPECT_EQ(ReadColmapModel(output_directory / "3dgs").images.size(), 3);
  remove_all(output_directory / "3dgs");
  EXPECT_EQ(HashResultFiles(output_directory), initial_results);
}

TEST_F(StaleResults, AreRestoredIfOnlyTheirKeysChanged) {
  OutputDirectory(output_directory).SetStageKey(StageId::kDepthFilter, "another-release");
  // Rewrites the cloud, which would otherwise be up to date by its own key.
  OutputDirectory(output_directory)
      .WriteArtifact({"cloud.ply", CacheKey().Add("another-release"), [](const Path&) {}});
  options.until = Phase::kCloud;
  RunReconstruction();
  EXPECT_EQ(HashResultFiles(output_directory).at("model.glb"), initial_results.at("model.glb"));
  EXPECT_FALSE(exists(output_directory / "previous"));
}

TEST_F(StaleResults, DoNotIncludeKnownCameras) {
  options.cameras = output_directory / "sparse/0";
  SparseModel model = ReadColmapModel(*options.cameras);
  for (auto& [image_id, image] : model.images) image.cam_from_world.translation *= 2;
  OutputDirectory(output_directory).WriteArtifact("sparse/1", [&](const Path& path) {
    WriteColmapModel(path, model);
  });
  options = {.until = Phase::kSparse, .cameras = output_directory / "sparse/1"};
  RunReconstruction();
  EXPECT_TRUE(exists(output_directory / "sparse/1/images.bin"));
}

using FileExport = FinishedRun;

TEST_F(FileExport, RefusesToOverwriteEditedExport) {
  for (const FormatInfo& info : kFormats) {
    // The scene has no maps.
    if (info.IsDirectory() || info.required_phase == Phase::kMaps) continue;
    const Path path = directory / info.relative_path;
    const auto run_export = [&] { Export(output_directory, info.format, path, {}, progress); };
    run_export();
    std::string edited = ReadFile(path);
    edited[edited.size() - 2] ^= 1;
    WriteFile(path, edited);
    EXPECT_THAT(GetErrorMessage(run_export), testing::HasSubstr("has been modified")) << info.name;
    EXPECT_TRUE(ReadFile(path) == edited) << info.name;
  }
}

TEST_F(FileExport, ReplacesUneditedExportOfEarlierResults) {
  Export(output_directory, Format::kPly, directory / "exports/a.ply", {}, progress);
  options.depth.quality = Quality::kDraft;
  RunReconstruction();
  Export(output_directory, Format::kPly, directory / "exports/a.ply", {}, progress);
  EXPECT_EQ(HashResultFiles(directory / "exports"),
            (FileDigests{{"a.ply", HashResultFiles(output_directory).at("cloud.ply")}}));
}

TEST_F(FileExport, KeepsDifferentUnrecordedExportUnderAnotherName) {
  const std::string edited = ReadFile(output_directory / "cloud.ply") + "edited";
  WriteFile(directory / "a.ply", edited);
  Export(output_directory, Format::kPly, directory / "a.ply", {}, progress);
  EXPECT_TRUE(ReadFile(directory / "a.previous-1.ply") == edited);
}

TEST_F(FileExport, LeavesNoCopyOfIdenticalUnrecordedExport) {
  copy_file(output_directory / "cloud.ply", directory / "a.ply");
  Export(output_directory, Format::kPly, directory / "a.ply", {}, progress);
  EXPECT_FALSE(exists(directory / "a.previous-1.ply"));
}

using CacheReuse = FinishedRun;

TEST_F(CacheReuse, KeepsDepthWhenWorldFrameIsTranslated) {
  TransformKnownCameras(1, {500'000, 5'000'000, 100});
  RunReconstruction();
  EXPECT_EQ(progress.computed_task_counts["depth"], 0);
  EXPECT_EQ(progress.computed_task_counts["filter"], 0);
  EXPECT_NEAR(PlyFile(output_directory / "cloud.ply").GetVector(0).y(), 5'000'000, 100);
}

TEST_F(CacheReuse, ResamplesDepthWhenWorldFrameIsScaled) {
  TransformKnownCameras(1.001, {0, 0, 0});
  RunReconstruction();
  EXPECT_EQ(progress.computed_task_counts["depth"], 0);
  EXPECT_EQ(progress.computed_task_counts["resample"], 3);
}

using CachePruning = FinishedRun;

TEST_F(CachePruning, RemovesSupersededEntries) {
  options.depth.quality = Quality::kDraft;
  RunReconstruction();
  EXPECT_EQ(CountCacheEntries(StageId::kDepth), 3);
  EXPECT_EQ(CountCacheEntries(StageId::kMesh), 1);
}

TEST_F(CachePruning, KeepsDepthAfterSparseOnlyRunWithTranslatedCameras) {
  TransformKnownCameras(1, {10, 0, 0});
  options.until = Phase::kSparse;
  RunReconstruction();
  options.until = Phase::kDepth;
  RunReconstruction();
  EXPECT_EQ(progress.computed_task_counts["depth"], 0);
}

TEST_F(CachePruning, KeepsEntriesOfValidStagesThatDidNotRun) {
  options.until = Phase::kSparse;
  RunReconstruction();
  options.until = Phase::kMaps;
  RunReconstruction();
  EXPECT_THAT(progress.computed_task_counts, testing::ElementsAre(testing::Key("read")));
}

using Clean = FinishedRun;

TEST_F(Clean, RemovesOnlyEntriesOfUnfinishedRuns) {
  const FileDigests live_entries = HashResultFiles(output_directory / "cache");
  options.depth.quality = Quality::kDraft;
  options.shard = Shard::Parse("depth:1/1");
  RunReconstruction();
  EXPECT_GT(CleanCache(output_directory, {}).removed_bytes, 0);
  EXPECT_EQ(HashResultFiles(output_directory / "cache"), live_entries);
}

TEST_F(Clean, AllKeepsResultsAndUserFiles) {
  WriteTextFile(output_directory / "cache/depth/notes.txt", "user data");
  EXPECT_LT(CleanCache(output_directory, {.should_remove_all = true}).remaining_bytes, 2000);
  EXPECT_EQ(HashResultFiles(output_directory), initial_results);
  EXPECT_TRUE(exists(output_directory / "cache/depth/notes.txt"));
}

TEST_F(Clean, RejectsLockedDirectory) {
  const OutputDirectory lock(output_directory, LockMode::kShared);
  EXPECT_THAT(GetErrorMessage([&] { CleanCache(output_directory, {}); }),
              testing::HasSubstr("another run is using"));
}

TEST_F(Clean, RejectsDirectoryWithoutManifest) {
  EXPECT_THAT(GetErrorMessage([&] { CleanCache(image_directory, {}); }),
              testing::HasSubstr("is not an output directory"));
}

}  // namespace
}  // namespace relievo
