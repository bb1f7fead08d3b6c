#include <ranges>

#include "pipeline/runtime/run_record.h"
#include "relievo/io/colmap.h"
#include "relievo/io/models.h"
#include "relievo/pipeline/export.h"
#include "tests/pipeline/directory_snapshot.h"
#include "tests/support/files.h"
#include "tests/support/ply_file.h"

namespace relievo {
namespace {

// A survey and its output directory in format 1, as commit 63c7953 wrote it, without the cache.
class ReleasedOutput : public testing::Test {
 protected:
  void SetUp() override {
    const Path archive = FindTestData("released/63c7953.tar.xz");
    if (archive.empty()) GTEST_SKIP() << "no test data";
    GetCommandOutput({"tar", "xf", archive, "-C", directory.path()});
    released_results = HashResultFiles(output_directory);
    ASSERT_EQ(released_results.size(), 13);
  }

  Summary ResumeReconstruction() {
    return Reconstruct(image_directory, output_directory, options, progress);
  }
  Path ExportTo(Format format) {
    Path path = directory / "exports" / GetFormatInfo(format).relative_path;
    Export(output_directory, format, path, {.image_directory = image_directory}, progress);
    return path;
  }

  static constexpr size_t kReleasedPointCount = 42'798;
  TempDirectory directory;
  Path image_directory = directory / "images";
  Path output_directory = directory / "output";
  FileDigests released_results;
  ReconstructOptions options{.depth = {.quality = Quality::kDraft}};
  RecordingProgress progress;
};

TEST_F(ReleasedOutput, RunRecordIsRead) {
  const RunRecord record = ReadRunRecord(output_directory).value();
  EXPECT_EQ(record.image_directory, "/example/01/images");
  EXPECT_EQ(record.depth_options.quality, Quality::kDraft);
  EXPECT_TRUE(record.depth_options.use_patch_expansion);
  EXPECT_EQ(record.cameras_digest, ComputeCamerasDigest(ReadColmapModel(output_directory)));
  EXPECT_EQ(record.frame.GetMapOffset(),
            PlyReader(output_directory / "cloud.ply").placement().offset);
}

TEST_F(ReleasedOutput, ExportsEveryFormatWithoutChangingResults) {
  for (const FormatInfo& info : kFormats) EXPECT_TRUE(exists(ExportTo(info.format))) << info.name;
  EXPECT_EQ(HashResultFiles(output_directory), released_results);
}

TEST_F(ReleasedOutput, ExportsWholeCloudInCameraFrame) {
  const PlyFile points(ExportTo(Format::kSplats) / "sparse/0/points3D.ply");
  ASSERT_EQ(points.size(), kReleasedPointCount);
  EXPECT_LT(points.GetVector(0).norm(), 200);  // Map coordinates are in the millions.
}

TEST_F(ReleasedOutput, ResumesAndReplacesEveryResult) {
  const Summary summary = ResumeReconstruction();
  EXPECT_EQ(summary.registered_image_count, 28);
  EXPECT_NEAR(summary.points, kReleasedPointCount, 0.05 * kReleasedPointCount);
  const auto get_names = [](const FileDigests& digests) {
    return std::ranges::to<std::vector>(std::views::keys(digests));
  };
  EXPECT_EQ(get_names(HashResultFiles(output_directory)), get_names(released_results));
}

TEST_F(ReleasedOutput, PreservesAllResultsWhenRunStopsEarly) {
  options.until = Phase::kCloud;
  ResumeReconstruction();
  const FileDigests results = HashResultFiles(output_directory);
  for (const auto& [name, digest] : released_results) {
    if (name.starts_with("report")) continue;  // Every run replaces these.
    EXPECT_THAT(results, testing::Contains(testing::Pair(testing::EndsWith(name), digest))) << name;
  }
}

TEST_F(ReleasedOutput, DoesNotMoveDenseResultsWhenCamerasAreExported) {
  options.until = Phase::kSparse;
  options.exports = {Format::kSplats};
  ResumeReconstruction();
  const FileDigests results = HashResultFiles(output_directory);
  for (const auto& [name, digest] : released_results) {
    if (name.starts_with("report")) continue;
    EXPECT_THAT(results, testing::Contains(testing::Pair(name, digest)));
  }
}

TEST_F(ReleasedOutput, ExportsTiePointsWithoutRunRecord) {
  remove(output_directory / ".relievo-run");
  EXPECT_EQ(PlyFile(ExportTo(Format::kSplats) / "sparse/0/points3D.ply").size(),
            ReadColmapModel(output_directory).points.size());
}

TEST_F(ReleasedOutput, SidecarOfReplacedRasterIsMoved) {
  WriteTextFile(output_directory / "dsm.tif.aux.xml", "<PAMDataset/>");
  options.maps.gsd_m = 2;
  ResumeReconstruction();
  EXPECT_FALSE(exists(output_directory / "dsm.tif.aux.xml"));
  EXPECT_EQ(HashResultFiles(output_directory / "previous/1").size(), 1);
}

TEST_F(ReleasedOutput, GlbIsScaledToMetersForCrsInFeet) {
  options.georeference.crs = "+proj=utm +zone=33 +datum=WGS84 +units=ft";
  options.until = Phase::kTexture;
  ResumeReconstruction();
  EXPECT_THAT(ReadFile(output_directory / "model.glb").substr(0, 10'000),
              testing::HasSubstr(R"("scale":[0.3048,0.3048,)"));
}

}  // namespace
}  // namespace relievo
