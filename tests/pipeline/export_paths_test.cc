#include <array>

#include "relievo/io/colmap.h"
#include "relievo/pipeline/align_files.h"
#include "tests/pipeline/export_fixture.h"
#include "tests/support/ply_file.h"

namespace relievo {
namespace {

using testing::HasSubstr;

class ExportDestination : public ExportFixture {};

TEST_F(ExportDestination, PreservesUserFiles) {
  RunReconstruction();
  const std::array user_files = {"user.stl", "a.mtl", "user/images/0001.jpg"};
  for (const char* name : user_files) WriteTextFile(directory / name, "user data");
  EXPECT_THAT(GetExportError(Format::kStl, "user.stl"), HasSubstr("not made by Relievo"));
  EXPECT_THAT(GetExportError(Format::kObj, "a.obj"), HasSubstr("a.mtl was not made by Relievo"));
  EXPECT_THAT(GetExportError(Format::kSplats, "user"), HasSubstr("not made by Relievo"));
  for (const char* name : user_files) EXPECT_EQ(ReadFile(directory / name), "user data");
}

TEST_F(ExportDestination, RejectsImageDirectory) {
  RunUntil(Phase::kCloud);
  EXPECT_THAT(GetExportError(Format::kSplats, "scene"), HasSubstr("inside the image or mask"));
  EXPECT_THAT(GetExportError(Format::kPcd, "scene/images/a.pcd"),
              HasSubstr("inside the image or mask"));
}

TEST_F(ExportDestination, RejectsMaskDirectory) {
  AddMask("project/masks/0001_mask.png", 0);
  RunUntil(Phase::kSparse);
  EXPECT_THAT(GetExportError(Format::kNerfstudio, "project"),
              HasSubstr("inside the image or mask"));
}

TEST_F(ExportDestination, RejectsReconstructionResults) {
  RunUntil(Phase::kMesh);
  EXPECT_THAT(GetExportError(Format::kMeshPly, "out/cloud.ply"),
              HasSubstr("belongs to a reconstruction"));
  EXPECT_THAT(GetExportError(Format::kOpenMvs, "out"), HasSubstr("belongs to a reconstruction"));
}

TEST_F(ExportDestination, RejectsResultsOfAnotherCommand) {
  RunUntil(Phase::kCloud);
  AlignFiles(GetImagePath(1), GetImagePath(1), directory / "aligned", {.should_train = false});
  EXPECT_THAT(GetExportError(Format::kSplats, "aligned"), HasSubstr("results of another command"));
  EXPECT_TRUE(exists(directory / "aligned/homography.txt"));
}

TEST_F(ExportDestination, ReplacesUnmodifiedExport) {
  RunReconstruction();
  for (const FormatInfo& info : kFormats) {
    // The scene has no maps.
    if (info.IsDirectory() || info.required_phase == Phase::kMaps) continue;
    ExportTo(info.format, info.relative_path);
    EXPECT_EQ(GetExportError(info.format, info.relative_path), "no error") << info.name;
  }
}

TEST_F(ExportDestination, RejectsModifiedMaterialFile) {
  RunReconstruction();
  const Path material_path = ExportTo(Format::kObj, "model.obj").replace_extension(".mtl");
  WriteTextFile(material_path, ReadFile(material_path) + "d 0.5\n");
  EXPECT_THAT(GetExportError(Format::kObj, "model.obj"), HasSubstr("has been modified"));
}

TEST_F(ExportDestination, PreservesDirectoryWithModifiedFile) {
  RunUntil(Phase::kSparse);
  WriteTextFile(ExportTo(Format::kOpenMvs, "mvs") / "images/0002.jpg", "edited");
  EXPECT_THAT(GetExportError(Format::kOpenMvs, "mvs"), HasSubstr("has been modified"));
  EXPECT_TRUE(exists(directory / "mvs/images/0003.jpg"));
}

class ExportSource : public ExportFixture {
 protected:
  void ScaleOutputPoses() const {
    SparseModel model = ReadColmapModel(output_directory);
    for (auto& [image_id, image] : model.images) image.cam_from_world.translation *= 2;
    WriteColmapModel(output_directory / "sparse/0", model);
  }
};

TEST_F(ExportSource, RequiresPathOfMovedImageDirectory) {
  RunUntil(Phase::kCloud);
  rename(image_directory, directory / "moved");
  EXPECT_THAT(GetExportError(Format::kSplats, "splats"), HasSubstr("--photos"));
  Export(output_directory, Format::kSplats, directory / "splats",
         {.image_directory = directory / "moved"}, progress);
  EXPECT_TRUE(exists(directory / "splats/images/0003.jpg"));
}

TEST_F(ExportSource, RequiresPathOfMovedMaskDirectory) {
  AddMask("project/masks/0001_mask.png", 0);
  RunUntil(Phase::kSparse);
  rename(*options.masks, directory / "masks");
  EXPECT_THAT(GetExportError(Format::kSplats, "splats"), HasSubstr("--masks"));
}

TEST_F(ExportSource, UsesMovedInputDirectoriesOfLaterRun) {
  AddMask("project/masks/0001_mask.png", 0);
  RunUntil(Phase::kCloud);
  rename(*options.masks, directory / "masks");
  options.masks = directory / "masks";
  rename(image_directory, directory / "moved");
  image_directory = directory / "moved";
  options.exports = {Format::kSplats};
  RunUntil(Phase::kSparse);
  EXPECT_TRUE(exists(output_directory / "3dgs/masks/0001.jpg.png"));
  EXPECT_TRUE(exists(output_directory / "cloud.ply"));
}

TEST_F(ExportSource, RejectsCloudAfterIntrinsicsChange) {
  RunUntil(Phase::kCloud);
  // A run that keeps the cloud must also keep the record of its cameras.
  options.depth.quality = Quality::kDraft;
  RunUntil(Phase::kDepth);
  SparseModel model = ReadColmapModel(output_directory);
  model.cameras.begin()->second.parameters[0] += 5;
  WriteColmapModel(output_directory / "sparse/0", model);
  EXPECT_THAT(GetExportError(Format::kSplats, "splats"), HasSubstr("have changed"));
}

TEST_F(ExportSource, RejectsCloudAfterPoseChange) {
  RunUntil(Phase::kCloud);
  ScaleOutputPoses();
  EXPECT_THAT(GetExportError(Format::kSplats, "splats"), HasSubstr("have changed"));
}

TEST_F(ExportSource, MovesCloudToPreviousAfterRunWithEditedPoses) {
  RunUntil(Phase::kCloud);
  ScaleOutputPoses();
  options.cameras = output_directory;
  RunUntil(Phase::kSparse);
  EXPECT_FALSE(exists(output_directory / "cloud.ply"));
  EXPECT_TRUE(exists(output_directory / "previous/1/cloud.ply"));
}

}  // namespace
}  // namespace relievo
