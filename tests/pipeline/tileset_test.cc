#include "relievo/pipeline/tileset.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <string>

#include "relievo/core/statistics.h"
#include "relievo/io/models.h"
#include "relievo/io/photo.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

// A sphere whose color is a function of the position. Each of its six atlases is a face of a cube.
class TexturedSphereTileset : public testing::Test {
 protected:
  static constexpr int kAtlasSizePx = 900, kMarginPx = 10, kGridSize = 40;

  static Color ComputeColor(const Eigen::Vector3f& position) {
    const auto get_channel = [&](int axis) {
      return static_cast<uint8_t>(128 + 100 * std::sin(12 * position.normalized()[axis]));
    };
    return {get_channel(0), get_channel(1), get_channel(2)};
  }

  // `u` and `v` are in [-1, 1].
  static Eigen::Vector3f ComputePosition(int cube_face, float u, float v) {
    const float sign = cube_face < 3 ? 1 : -1;
    Eigen::Vector3f position;
    position[cube_face % 3] = sign;
    position[(cube_face + 1) % 3] = sign * u + 0;  // Adding 0 removes the sign of a zero.
    position[(cube_face + 2) % 3] = v;
    return (position.cast<double>().normalized()).cast<float>();
  }

  static TexturedSubmesh CreateSubmesh(int cube_face) {
    constexpr float kRadiusPx = kAtlasSizePx / 2.0F - kMarginPx;
    TexturedSubmesh submesh;
    for (int y = 0; y <= kGridSize; ++y) {
      for (int x = 0; x <= kGridSize; ++x) {
        const float u = (2.0F * x - kGridSize) / kGridSize, v = (2.0F * y - kGridSize) / kGridSize;
        const Eigen::Vector3f position = ComputePosition(cube_face, u, v);
        submesh.mesh.positions.push_back({position.x(), position.y(), position.z()});
        submesh.uvs.push_back(
            {0.5F + u * kRadiusPx / kAtlasSizePx, 0.5F + v * kRadiusPx / kAtlasSizePx});
        if (x == kGridSize || y == kGridSize) continue;
        const uint32_t top = y * (kGridSize + 1) + x, bottom = top + kGridSize + 1;
        submesh.mesh.faces.push_back({top, top + 1, bottom + 1});
        submesh.mesh.faces.push_back({top, bottom + 1, bottom});
      }
    }
    ColorImage atlas(kAtlasSizePx, kAtlasSizePx);
    for (int y = 0; y < kAtlasSizePx; ++y) {
      for (int x = 0; x < kAtlasSizePx; ++x) {
        atlas(x, y) =
            ComputeColor(ComputePosition(cube_face, (x + 0.5F - kAtlasSizePx / 2.0F) / kRadiusPx,
                                         (y + 0.5F - kAtlasSizePx / 2.0F) / kRadiusPx));
      }
    }
    submesh.texture_jpeg = EncodeJpeg(atlas, 95);
    return submesh;
  }

  void SetUp() override {
    TexturedModel model;
    for (int cube_face = 0; cube_face < 6; ++cube_face) model.push_back(CreateSubmesh(cube_face));
    WriteGlb(directory / "model.glb", {}, model, {});
  }

  // Returns the files by name. A tile's name starts with its depth.
  std::map<std::string, std::string> WriteTiles(const Path& destination, size_t memory_bytes) {
    create_directory(destination);
    WriteLocalTileset(directory.path(), TilesetContent::kModel, destination, memory_bytes,
                      progress);
    std::map<std::string, std::string> files = {{"json", ReadFile(destination / "tileset.json")}};
    for (const auto& entry : std::filesystem::directory_iterator(destination / "tiles"))
      files[entry.path().filename()] = ReadFile(entry);
    return files;
  }

  TempDirectory directory;
  Progress progress;
};

TEST_F(TexturedSphereTileset, EveryLevelIsClosedAndHasTheTrueColors) {
  const std::map<std::string, std::string> files = WriteTiles(directory / "a", 1 << 30);
  EXPECT_TRUE(WriteTiles(directory / "b", 0) == files);

  struct Level {
    double texel_count = 0;
    size_t face_count = 0;
    std::vector<int> color_errors;
    std::map<std::array<std::array<float, 3>, 2>, int> edge_balances;
  };
  std::array<Level, 3> levels;
  for (const auto& [name, bytes] : files) {
    if (name == "json") continue;
    Level& level = levels.at(name[0] - '0');
    Placement placement;
    for (const auto& [mesh, uvs, jpeg] : ReadGlb(directory / "a/tiles" / name, placement)) {
      const ColorImage texture = DecodeJpeg(jpeg, 0);
      level.face_count += mesh.faces.size();
      for (const Mesh::Face& face : mesh.faces) {
        Eigen::Matrix3f corners_px;
        for (int i = 0; i < 3; ++i) {
          corners_px.col(i) << uvs[face[i]][0] * texture.width(),
              uvs[face[i]][1] * texture.height(), 1;
          ++level.edge_balances[{mesh.positions[face[i]], mesh.positions[face[(i + 1) % 3]]}];
          --level.edge_balances[{mesh.positions[face[(i + 1) % 3]], mesh.positions[face[i]]}];
        }
        level.texel_count += std::abs(corners_px.determinant()) / 2;
        const Eigen::Vector3i centroid_px = corners_px.rowwise().mean().cast<int>();
        level.color_errors.push_back(ComputeColorDistance(
            texture(centroid_px.x(), centroid_px.y()), ComputeColor(mesh.ComputeCentroid(face))));
      }
    }
  }
  EXPECT_EQ(levels[2].face_count, 6U * 2 * kGridSize * kGridSize);
  EXPECT_NEAR(levels[2].texel_count / (6 * std::pow(kAtlasSizePx - 2 * kMarginPx, 2)), 1, 1e-3);
  for (int depth = 0; depth < 3; ++depth) {
    SCOPED_TRACE(depth);
    const Level& level = levels[depth];
    EXPECT_TRUE(std::ranges::all_of(level.edge_balances,
                                    [](const auto& entry) { return entry.second == 0; }));
    // The color changes by up to 8 per texel of the root, and JPEG's chroma bleeds between charts.
    // Another part of the surface would differ by up to 200.
    EXPECT_LE(ComputeMedian(level.color_errors), 5);
    EXPECT_LE(std::ranges::max(level.color_errors), 40);
    if (depth == 2) continue;
    EXPECT_LT(level.texel_count, 0.26 * levels[depth + 1].texel_count);
    EXPECT_LT(level.face_count, 0.5 * levels[depth + 1].face_count);
  }
}

TEST(CloudPreview, SamplesAllPartsOfTheFile) {
  constexpr int kPointCount = 100'000;
  const TempDirectory directory;
  WriteMinimalCloudPly(directory / "cloud.ply", {}, kPointCount, 1, [](int /*chunk_index*/) {
    std::vector<CloudPoint> points(kPointCount);
    for (int i = 0; i < kPointCount; ++i) points[i].position[0] = static_cast<float>(i);
    return points;
  });
  for (const int max_count : {3'200, 40'000, 200'000}) {
    std::array<int, 10> counts_by_decile{};
    PlyReader(directory / "cloud.ply").ForEachSampledPoint(max_count, [&](const CloudPoint& point) {
      ++counts_by_decile.at(static_cast<int>(point.position[0]) * 10 / kPointCount);
    });
    const int expected_count = std::min(max_count, kPointCount) / 10;
    EXPECT_THAT(counts_by_decile, testing::Each(testing::AllOf(testing::Gt(expected_count / 2),
                                                               testing::Le(expected_count + 32))));
  }
  EXPECT_THAT(CreateCloudPreviewGlb(directory.path()).substr(0, 2000),
              testing::HasSubstr(R"("count":100000)"));
}

}  // namespace
}  // namespace relievo
