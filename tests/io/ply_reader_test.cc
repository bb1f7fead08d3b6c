#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "relievo/io/ply.h"
#include "relievo/synth/random.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

class PlyReading : public testing::Test {
 protected:
  static Mesh ReadMesh(PlyReader reader) {
    Mesh mesh;
    reader.ForEachPoint([&](const CloudPoint& point) { mesh.positions.push_back(point.position); });
    reader.ForEachFaceBatch([&](auto faces) { mesh.faces.append_range(faces); });
    return mesh;
  }

  // Writes a triangle in the plane at `x` as a mesh editor might: without comments, with double
  // positions, additional face properties and a trailing element.
  Path WriteThirdPartyPly(double x) const {
    const Path path = directory / "third-party.ply";
    WriteFile(path, [&](std::ostream& stream) {
      stream << "ply\nformat binary_little_endian 1.0\nelement vertex 3\nproperty double x\n"
                "property double y\nproperty double z\nelement face 1\nproperty uchar flags\n"
                "property list uchar int vertex_indices\nproperty uchar red\nelement camera 1\n"
                "property float focal\nend_header\n";
      WriteValue(stream, std::array<double, 9>{x, 0, 0, x, 1, 0, x, 0, 1});
      stream << "f\3";  // `flags` and the index count.
      WriteValue(stream, Mesh::Face{2, 0, 1});
      stream << "rfour";  // `red` and the four bytes of `focal`.
    });
    return path;
  }

  TempDirectory directory;
  const Eigen::Vector3d fallback_offset{500'000, 0, 200};
  const Placement utm_placement{{500'000, 5'000'000.5, 0}, "EPSG:32633"};
  const Mesh triangle{
      {{0, 0, 0}, {1, 0, 0}, {0, 1.5, 0}}, {{0, 1, 2}}, {{}, {}, {1, 2, 3}}, {0, 0, 1}};
};

TEST_F(PlyReading, ReadsThirdPartyLayout) {
  const Mesh mesh = ReadMesh(PlyReader(WriteThirdPartyPly(60)));
  EXPECT_EQ(mesh.positions.at(0)[0], 60);
  EXPECT_EQ(mesh.faces.at(0), (Mesh::Face{2, 0, 1}));
}

TEST_F(PlyReading, AppliesFallbackOffsetToLocalPositions) {
  EXPECT_EQ(PlyReader(WriteThirdPartyPly(60), fallback_offset).placement().offset, fallback_offset);
}

TEST_F(PlyReading, DerivesOffsetFromGlobalPositions) {
  EXPECT_EQ(PlyReader(WriteThirdPartyPly(500'020), fallback_offset).placement().offset,
            Eigen::Vector3d(500'000, 0, 0));
}

TEST_F(PlyReading, ConvertsThirdPartyLayoutToAscii) {
  PlyReader(WriteThirdPartyPly(60)).WriteAsciiCopy(directory / "ascii.ply");
  EXPECT_THAT(ReadFile(directory / "ascii.ply"),
              testing::EndsWith("double z\nelement face 1\nproperty list uchar int vertex_indices\n"
                                "end_header\n60 0 0\n60 1 0\n60 0 1\n3 2 0 1\n"));
}

TEST_F(PlyReading, RoundTripsPlacementAndPositions) {
  WriteMeshPly(directory / "mesh.ply", utm_placement, triangle);
  PlyReader reader(directory / "mesh.ply");
  EXPECT_EQ(reader.placement().offset, utm_placement.offset);
  EXPECT_EQ(reader.placement().crs, utm_placement.crs);
  EXPECT_EQ(ReadMesh(std::move(reader)).positions, triangle.positions);
}

TEST_F(PlyReading, ThrowsOrReturnsValidMeshForCorruptFile) {
  WriteMeshPly(directory / "mesh.ply", utm_placement, triangle);
  const std::string valid_bytes = ReadFile(directory / "mesh.ply");
  SeededRandom random(1);
  for (int trial = 0; trial < 600; ++trial) {
    std::string bytes = valid_bytes;
    const int offset = random.SampleInt(0, static_cast<int>(bytes.size()) - 1);
    if (trial % 3 == 0) {
      bytes.resize(offset);
    } else {
      bytes.replace(offset, 1, trial % 3 == 1 ? "9999999999" : " ");
    }
    WriteTextFile(directory / "corrupt.ply", bytes);
    GetErrorMessage([&] {
      const Mesh mesh = ReadMesh(PlyReader(directory / "corrupt.ply"));
      for (const Mesh::Face& face : mesh.faces)
        EXPECT_LT(std::ranges::max(face), mesh.positions.size());
    });
  }
}

}  // namespace
}  // namespace relievo
