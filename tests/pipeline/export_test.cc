#include <algorithm>
#include <array>
#include <filesystem>
#include <format>
#include <sstream>
#include <string>

#include "relievo/io/models.h"
#include "relievo/synth/model_rendering.h"
#include "tests/pipeline/export_fixture.h"
#include "tests/support/ply_file.h"

namespace relievo {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

class TexturedOutput : public ExportFixture {
 protected:
  double ComputeNovelViewInlierRatio() const {
    const View view{{200, 150, 260, 260, 100, 75}, LookAt({0.4, -6.2, 3.3}, {0, 0.3, 0.5})};
    Placement placement;
    const TexturedModel model = ReadGlb(output_directory / "model.glb", placement);
    const std::array textures = {DecodeJpeg(model.at(0).texture_jpeg, 0)};
    return ComputeColorInlierRatio(RenderTexturedModel(model, textures, {&view, 1}, {})[0],
                                   {CameraModel::kSimplePinhole, 200, 150, {260, 100, 75}},
                                   view.cam_from_world);
  }
};

TEST_F(TexturedOutput, MatchesGroundTruthInNovelView) {
  RunReconstruction();
  EXPECT_GT(ComputeNovelViewInlierRatio(), 0.75);
}

TEST_F(TexturedOutput, MatchesGroundTruthInNovelViewAfterDecimation) {
  options.mesh.max_face_count = 2000;
  RunReconstruction();
  EXPECT_GT(ComputeNovelViewInlierRatio(), 0.75);
}

TEST_F(TexturedOutput, DecimatesToManifoldMeshWithinFaceLimit) {
  options.mesh.max_face_count = 2000;
  const Summary summary = RunReconstruction();
  EXPECT_THAT(summary.face_count, AllOf(testing::Le(2000), testing::Gt(1800)));
  EXPECT_EQ(summary.textured_face_count, summary.face_count);
  EXPECT_EQ(CountEdges(PlyFile(output_directory / "mesh.ply").faces).duplicate_count, 0);
}

TEST_F(TexturedOutput, MovesToPreviousAfterFaceLimitChange) {
  options.mesh.max_face_count = 2000;
  RunReconstruction();
  options.mesh.max_face_count = 3000;
  RunUntil(Phase::kMesh);
  EXPECT_FALSE(exists(output_directory / "model.glb"));
  EXPECT_TRUE(exists(output_directory / "previous/1/model.glb"));
}

class ExportInterop : public ExportFixture {};

TEST_F(ExportInterop, AssimpReadsEveryMeshFormat) {
  if (!IsProgramInstalled("assimp")) GTEST_SKIP() << "assimp is not installed";
  const Summary summary = RunReconstruction();
  const PlyFile mesh(output_directory / "mesh.ply");
  for (const auto& [format, file_name] : {std::pair{Format::kGlb, "a.glb"},
                                          {Format::kObj, "a b.obj"},
                                          {Format::kStl, "a.stl"},
                                          {Format::kMeshPly, "a.ply"},
                                          {Format::kMeshPlyAscii, "b.ply"}}) {
    SCOPED_TRACE(file_name);
    const bool is_textured = GetFormatInfo(format).required_phase == Phase::kTexture;
    const size_t expected_face_count =
        is_textured ? summary.textured_face_count : summary.face_count;
    const std::string output =
        GetCommandOutput({"assimp", "info", ExportTo(format, file_name), "--raw"});
    EXPECT_THAT(output, testing::ContainsRegex(std::format("Faces: +{}\n", expected_face_count)));
    // The line has the form "Maximum point (X Y Z)".
    const size_t line_offset = output.find("Maximum point");
    ASSERT_NE(line_offset, std::string::npos);
    std::istringstream coordinates(output.substr(output.find('(', line_offset) + 1));
    double max_x = 0;
    double max_y = 0;
    ASSERT_TRUE(coordinates >> max_x >> max_y);
    EXPECT_NEAR(max_x, std::ranges::max(mesh.properties.at("x")), 0.02);
    EXPECT_NEAR(max_y, std::ranges::max(mesh.properties.at("y")), 0.02);
    if (format == Format::kObj) {
      EXPECT_THAT(output, HasSubstr("'a_b_0.jpg'"));
    }
  }
}

TEST_F(ExportInterop, ObjPreservesTextureCoordinates) {
  if (!IsProgramInstalled("assimp")) GTEST_SKIP() << "assimp is not installed";
  RunReconstruction();
  GetCommandOutput({"assimp", "export", ExportTo(Format::kObj, "a b.obj"),
                    directory / "converted.glb", "-fglb2"});
  Placement placement;
  const TexturedSubmesh original = ReadGlb(output_directory / "model.glb", placement).at(0);
  const TexturedSubmesh converted = ReadGlb(directory / "converted.glb", placement).at(0);
  EXPECT_THAT(
      converted.uvs[converted.mesh.faces[7][1]],
      testing::Pointwise(testing::FloatNear(1e-5), original.uvs[original.mesh.faces[7][1]]));
}

TEST_F(ExportInterop, PclReadsEveryCloudFormat) {
  if (!IsProgramInstalled("pcl_pcd2ply")) GTEST_SKIP() << "pcl-tools is not installed";
  RunUntil(Phase::kCloud);
  const PlyFile original(output_directory / "cloud.ply");
  const Path pcd_path = directory / "a.pcd";
  for (const Format format : {Format::kPcd, Format::kPly, Format::kPlyAscii}) {
    SCOPED_TRACE(GetFormatInfo(format).name);
    fs::remove(pcd_path);
    if (format == Format::kPcd) {
      ExportTo(format, "a.pcd");
    } else {
      GetCommandOutput({"pcl_ply2pcd", ExportTo(format, "a.ply"), pcd_path});
    }
    GetCommandOutput({"pcl_pcd2ply", "-use_camera", "0", pcd_path, directory / "converted.ply"});
    const PlyFile converted(directory / "converted.ply");
    for (const char* property : {"x", "z", "ny", "red", "blue"})
      EXPECT_TRUE(converted.properties.at(property) == original.properties.at(property))
          << property;
  }
}

class ColmapWorkspaceExport : public ExportFixture {
 protected:
  ColmapWorkspaceExport() { options = {.until = Phase::kCloud}; }
};

TEST_F(ColmapWorkspaceExport, ReusesCachedDepthMaps) {
  RunReconstruction();
  progress.computed_task_counts.clear();
  ExportTo(Format::kColmap, "dense");
  EXPECT_EQ(progress.computed_task_counts["depth"], 0);
}

TEST_F(ColmapWorkspaceExport, IsFusedByColmapAfterCacheRemoval) {
  const size_t point_count = RunReconstruction().points;
  ExportTo(Format::kColmap, "dense");
  fs::remove_all(output_directory / "cache");
  const Path workspace = ExportTo(Format::kColmap, "dense");
  EXPECT_EQ(PlyFile(workspace / "fused.ply").size(), point_count);
  GetCommandOutput({"colmap", "stereo_fusion", "--workspace_path", workspace, "--output_path",
                    directory / "fused.ply", "--StereoFusion.min_num_pixels", "2"});
  EXPECT_GT(PlyFile(directory / "fused.ply").size(), point_count / 3);
}

TEST_F(ColmapWorkspaceExport, WritesValidVisibilityFile) {
  const size_t point_count = RunReconstruction().points;
  BinaryReader reader(ExportTo(Format::kColmap, "dense") / "fused.ply.vis");
  ASSERT_EQ(reader.Read<uint64_t>(), point_count);
  size_t observation_count = 0;
  for (size_t point_index = 0; point_index < point_count; ++point_index) {
    const auto view_count = reader.Read<uint32_t>();
    observation_count += view_count;
    for (uint32_t i = 0; i < view_count; ++i) ASSERT_LT(reader.Read<uint32_t>(), 4);
  }
  EXPECT_GT(observation_count, 2 * point_count);
  EXPECT_EQ(reader.remaining_bytes(), 0);
}

TEST_F(ColmapWorkspaceExport, MatchesExistingCloudAfterDepthOnlyRun) {
  options.cameras = ground_truth_directory;
  const size_t point_count = RunReconstruction().points;
  options.depth.quality = Quality::kDraft;
  RunUntil(Phase::kDepth);
  EXPECT_EQ(PlyFile(ExportTo(Format::kColmap, "dense") / "fused.ply").size(), point_count);
}

}  // namespace
}  // namespace relievo
