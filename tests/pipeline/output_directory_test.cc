#include "pipeline/runtime/output_directory.h"

#include <filesystem>
#include <iterator>
#include <string>

#include "relievo/io/colmap.h"
#include "tests/pipeline/synthetic_run.h"

namespace relievo {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class ArtifactOwnership : public testing::Test {
 protected:
  ArtifactOwnership() {
    OutputDirectory(directory / "out").WriteArtifact("artifact", [&](const Path& path) {
      WriteFile(path, content);
    });
  }

  std::string GetReplacementError(const Path& relative_path) const {
    return GetErrorMessage(
        [&] { OutputDirectory(directory / relative_path).CheckReplaceable("artifact"); });
  }

  TempDirectory directory;
  std::string content = std::string(3 << 20, 'a');
};

TEST_F(ArtifactOwnership, IsPreservedInCopiedDirectory) {
  fs::copy(directory / "out", directory / "copy");
  EXPECT_EQ(GetReplacementError("copy"), "no error");
}

TEST_F(ArtifactOwnership, DetectsModifiedLastByte) {
  content.back() = 'b';
  WriteTextFile(directory / "out/artifact", content);
  EXPECT_THAT(GetReplacementError("out"), HasSubstr("has been modified"));
}

class OutputProtection : public SyntheticRun {};

TEST_F(OutputProtection, RejectsOutputInsideImageDirectory) {
  RenderImages(2, 80);
  create_directory_symlink(image_directory, directory / "link");
  for (const char* relative_path : {"scene/images", "scene/images/out", "link/out/"}) {
    output_directory = directory / relative_path;
    EXPECT_THAT(GetRunError(), HasSubstr("inside the image directory")) << relative_path;
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(image_directory), {}), 2);
}

TEST_F(OutputProtection, RejectsOutputLinkedFromImageDirectory) {
  RenderImages(2, 80);
  create_directories(output_directory);
  create_directory_symlink(output_directory, image_directory / "day2");
  rename(GetImagePath(1), image_directory / "day2/0001.jpg");
  options.cameras.reset();
  EXPECT_THAT(GetRunError(), HasSubstr("inside the image directory"));
}

TEST_F(OutputProtection, RejectsLockedOutputDirectory) {
  RenderImages(2, 80);
  const OutputDirectory lock(output_directory);
  EXPECT_THAT(GetRunError(), HasSubstr("another run"));
}

TEST_F(OutputProtection, PreservesUserFile) {
  RenderImages(2, 80);
  WriteTextFile(output_directory / "mesh.ply", "user data");
  EXPECT_THAT(GetRunError(), HasSubstr("not made by Relievo"));
  EXPECT_EQ(ReadFile(output_directory / "mesh.ply"), "user data");
}

TEST_F(OutputProtection, PreservesEditedResult) {
  RenderImages(3, 200);
  RunReconstruction();
  WriteTextFile(output_directory / "mesh.ply", "edited");
  EXPECT_THAT(GetRunError(), HasSubstr("mesh.ply was not made by Relievo, or has been modified"));
  options.depth.quality = Quality::kDraft;
  options.until = Phase::kCloud;
  RunReconstruction();
  EXPECT_EQ(ReadFile(output_directory / "mesh.ply"), "edited");
}

TEST_F(OutputProtection, RejectsExistingColmapModel) {
  RenderImages(3, 200);
  WriteColmapModel(output_directory / "sparse/0", ReadColmapModel(ground_truth_directory),
                   ModelFormat::kText);
  EXPECT_THAT(GetRunError(), HasSubstr("not made by Relievo"));
}

TEST_F(OutputProtection, PreservesInputModelInOutputDirectory) {
  RenderImages(3, 200);
  WriteColmapModel(output_directory / "sparse/0", ReadColmapModel(ground_truth_directory),
                   ModelFormat::kText);
  options.cameras = output_directory;
  EXPECT_GT(RunReconstruction().points, 10'000);
  EXPECT_FALSE(exists(output_directory / "sparse/0/cameras.bin"));
}

}  // namespace
}  // namespace relievo
