#include <gmock/gmock.h>

#include <array>

#include "relievo/io/models.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

// A ridge along y whose two faces are in different atlases, with the normals (-3, 0, 4) / 5 and
// (3, 0, 4) / 5.
TexturedModel MakeRidgeModel() {
  const std::vector<std::array<float, 2>> uvs = {{0, 0}, {1, 0}, {0, 1}};
  return {{{{{0, 0, 3}, {0, 1, 3}, {-4, 0, 0}}, {{0, 1, 2}}}, uvs, "left"},
          {{{{0, 1, 3}, {0, 0, 3}, {4, 0, 0}}, {{0, 1, 2}}}, uvs, "right"}};
}

TEST(WriteObj, SharesNormalsAcrossTextureSeams) {
  const TempDirectory directory;
  WriteObj(directory / "ridge.obj", {}, MakeRidgeModel());
  const std::string text = ReadFile(directory / "ridge.obj");
  EXPECT_THAT(text, testing::HasSubstr("vn 0 0 1\nvn 0 0 1\nvn -0.6 0 0.8\nvn 0.6 0 0.8\n"));
  EXPECT_THAT(text, testing::HasSubstr("f 1/1/1 2/2/2 3/3/3\n"));
  EXPECT_THAT(text, testing::HasSubstr("f 2/4/2 1/5/1 4/6/4\n"));
}

TEST(WriteGlb, SharesNormalsAcrossTextureSeams) {
  const TempDirectory directory;
  WriteGlb(directory / "ridge.glb", {}, MakeRidgeModel(), {});
  // Swap the two attribute names, so that the normals are read back as positions.
  std::string bytes = ReadFile(directory / "ridge.glb");
  const std::string_view old_names = R"("NORMAL":0,"POSITION":1)";
  for (size_t offset = 0; (offset = bytes.find("\"NORMAL\"", offset)) != std::string::npos;
       offset += old_names.size())
    std::swap(bytes[offset + old_names.find('0')], bytes[offset + old_names.find('1')]);
  WriteFile(directory / "normals.glb", bytes);
  Placement placement;
  const TexturedModel model = ReadGlb(directory / "normals.glb", placement);
  ASSERT_EQ(model.size(), 2);
  for (int i = 0; i < 2; ++i) {
    EXPECT_TRUE(model[i].mesh.GetVertex(0).isApprox(Eigen::Vector3f::UnitZ()));
    EXPECT_TRUE(model[i].mesh.GetVertex(1).isApprox(Eigen::Vector3f::UnitZ()));
    EXPECT_TRUE(model[i].mesh.GetVertex(2).isApprox(Eigen::Vector3f(1.2 * i - 0.6, 0, 0.8)));
  }
}

}  // namespace
}  // namespace relievo
