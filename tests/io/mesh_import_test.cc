#include "relievo/io/mesh_import.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <format>
#include <numbers>
#include <numeric>
#include <string>
#include <vector>

#include "io/models/triangulation.h"
#include "relievo/core/text.h"
#include "relievo/synth/random.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

// Returns the sum of the signed areas of `faces` along `normal`, and the smallest of them.
std::pair<double, double> MeasureFaceAreas(const std::vector<Eigen::Vector3d>& positions,
                                           const std::vector<Mesh::Face>& faces,
                                           const Eigen::Vector3d& normal) {
  double total_area = 0, min_area = INFINITY;
  for (const auto [a, b, c] : faces) {
    const double area =
        normal.dot((positions[b] - positions[a]).cross(positions[c] - positions[a])) / 2;
    total_area += area;
    min_area = std::min(min_area, area);
  }
  return {total_area, min_area};
}

class MeshImport : public testing::Test {
 protected:
  // An L-shaped polygon with an area of 3. A fan from its first vertex would leave it.
  const std::vector<Eigen::Vector3d> l_shape = {{2, 1, 5}, {1, 1, 5}, {1, 2, 5},
                                                {0, 2, 5}, {0, 0, 5}, {2, 0, 5}};

  // Has the properties and elements that MeshLab and Blender can add, in an unusual order.
  std::string FormatLShapePly(const std::string& encoding, const char* line_ending) const {
    std::string bytes;
    for (const char* line :
         {"ply", "format ENCODING 1.0", "comment VCGLIB generated", "obj_info none",
          "element edge 1", "property int vertex1", "property int vertex2", "element face 1",
          "property int flags", "property list uchar float texcoord",
          "property list ushort short vertex_index", "element vertex 6", "property float quality",
          "property double x", "property float32 z", "property double y", "property uchar alpha",
          "end_header"})
      bytes += ReplaceFirst(line, "ENCODING", encoding) + line_ending;
    const auto append_record = [&](auto... values) {
      const auto append_value = [&](auto value) {
        auto value_bytes = std::bit_cast<std::array<char, sizeof(value)>>(value);
        if (encoding == "binary_big_endian") std::ranges::reverse(value_bytes);
        bytes += encoding == "ascii" ? std::format("{} ", value)
                                     : std::string(value_bytes.data(), value_bytes.size());
      };
      (append_value(values), ...);
      if (encoding == "ascii") bytes += line_ending;
    };
    append_record(0, 1);
    append_record(7, uint8_t{2}, 0.5F, 0.25F, uint16_t{6}, int16_t{0}, int16_t{1}, int16_t{2},
                  int16_t{3}, int16_t{4}, int16_t{5});
    for (const Eigen::Vector3d& position : l_shape)
      append_record(NAN, position.x(), static_cast<float>(position.z()), position.y(),
                    uint8_t{255});
    return bytes;
  }

  ImportedMesh ImportBytes(const char* name, const std::string& bytes) const {
    WriteTextFile(directory / name, bytes);
    return ImportMesh(directory / name);
  }
  std::string GetImportError(const char* name, const std::string& bytes) const {
    return GetErrorMessage([&] { ImportBytes(name, bytes); });
  }
  void ExpectLShape(const ImportedMesh& mesh) const {
    EXPECT_EQ(mesh.positions, l_shape);
    EXPECT_EQ(mesh.faces.size(), 4);
    EXPECT_THAT(MeasureFaceAreas(mesh.positions, mesh.faces, {0, 0, 1}),
                testing::Pair(3, testing::Gt(0)));
  }

  TempDirectory directory;
};

TEST_F(MeshImport, ReadsEveryPlyEncodingAndLineEnding) {
  for (const char* encoding : {"ascii", "binary_little_endian", "binary_big_endian"}) {
    SCOPED_TRACE(encoding);
    for (const char* line_ending : {"\n", "\r\n"})
      ExpectLShape(ImportBytes("mesh.ply", FormatLShapePly(encoding, line_ending)));
  }
  ExpectLShape(ImportBytes("mesh.ply", "\xEF\xBB\xBF" + FormatLShapePly("ascii", "\r\n")));
}

TEST_F(MeshImport, ReadsPlacementComments) {
  const ImportedMesh mesh =
      ImportBytes("mesh.ply", ReplaceFirst(FormatLShapePly("ascii", "\r\n"), "VCGLIB generated",
                                           "crs EPSG:32633\r\ncomment offset 500000 5000000.5 0"));
  EXPECT_EQ(mesh.placement.crs, "EPSG:32633");
  EXPECT_EQ(mesh.placement.offset, Eigen::Vector3d(500'000, 5'000'000.5, 0));
}

TEST_F(MeshImport, ReadsObjIndexForms) {
  ExpectLShape(
      ImportBytes("mesh.OBJ",
                  "# Blender\r\nmtllib a.mtl\r\no mesh\r\nv 2 1 5 0.5 0.5 0.5\r\nv 1 1 5\r\n"
                  "v 1 2 5\r\nv 0 2 5\r\nv 0 0 5\r\nv 2 0 5\r\nvt 0 0\r\nvn 0 0 1\r\ns 0\r\n"
                  "f 1 2/1 3//1 4/1/1 -2 -1/1\r\nl 1 2\r\n"));
}

TEST_F(MeshImport, NamesFileLineAndCauseOfError) {
  const std::string text = FormatLShapePly("ascii", "\n");
  for (const auto& [original, replacement, expected_message] :
       std::vector<std::array<const char*, 3>>{
           {"ply", "solid", "mesh.ply: it is not a PLY file"},
           {"uchar alpha", "byte alpha", "mesh.ply, line 17: 'property byte alpha' is not a valid"},
           {"face 1", "face 0", "mesh.ply has no faces"},
           {"double y", "double v", "has no vertices with the properties x, y and z"},
           {"vertex 6", "vertex 7", "mesh.ply is truncated"},
           {"vertex 6", "vertex 5", "line 26: there are more values than the header declares"},
           {"3 4 5", "3 4 6", "face 0 has the vertex index 6, but there are 6 vertices"},
           {"3 4 5", "3 4 -1", "line 20: -1 is not a valid vertex index"},
           {"nan 2 5", "nan 2,5 5", "line 21: '2,5' is not a number"},
           {"nan 2 5", "nan nan 5", "the position of vertex 0 is not finite"}}) {
    EXPECT_THAT(GetImportError("mesh.ply", ReplaceFirst(text, original, replacement)),
                testing::HasSubstr(expected_message));
  }
  EXPECT_THAT(GetImportError("mesh.obj", "v 0 0 0\nf 1 1 2\n"),
              testing::HasSubstr("mesh.obj, line 2: '2' is not a valid vertex index"));
}

TEST_F(MeshImport, ThrowsOrReturnsValidMeshForCorruptFile) {
  SeededRandom random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::string bytes = FormatLShapePly(trial % 2 == 0 ? "ascii" : "binary_big_endian", "\n");
    bytes.replace(random.SampleInt(0, static_cast<int>(bytes.size()) - 1), random.SampleInt(0, 2),
                  std::array{"9999999999", " ", "\xFF"}[trial % 3]);
    GetErrorMessage([&] {
      const ImportedMesh mesh = ImportBytes("mesh.ply", bytes);
      for (const Mesh::Face& face : mesh.faces)
        EXPECT_LT(std::ranges::max(face), mesh.positions.size());
    });
  }
}

TEST(TriangulatePolygon, CoversRandomConcavePolygonsWithoutOverlap) {
  SeededRandom random(2);
  for (int trial = 0; trial < 200; ++trial) {
    const Eigen::Quaterniond rotation = random.SampleSmallRotation(2);
    std::vector<uint32_t> polygon(random.SampleInt(4, 40));
    std::ranges::iota(polygon, 0U);
    std::vector<Eigen::Vector3d> positions;
    for (const uint32_t i : polygon) {
      const double angle_rad = 2 * std::numbers::pi * i / polygon.size();
      positions.emplace_back(rotation *
                             Eigen::Vector3d(std::cos(angle_rad), std::sin(angle_rad), 0) *
                             random.SampleUniform(0.1, 1));
    }
    double expected_area = 0;
    for (const uint32_t i : polygon)
      expected_area += positions[i].cross(positions[(i + 1) % polygon.size()]).norm() / 2;
    std::vector<Mesh::Face> faces;
    TriangulatePolygon(positions, polygon, faces);
    ASSERT_EQ(faces.size(), polygon.size() - 2);
    ASSERT_THAT(MeasureFaceAreas(positions, faces, rotation * Eigen::Vector3d::UnitZ()),
                testing::Pair(testing::DoubleNear(expected_area, 1e-12), testing::Gt(0)));
  }
}

TEST(TriangulatePolygon, CreatesNoZeroAreaFaceFromCollinearVertices) {
  const std::vector<Eigen::Vector3d> positions = {
      {0, 0, 0}, {1, 0, 0}, {2, 0, 0}, {3, 0, 0}, {0, 9, 0}};
  std::vector<Mesh::Face> faces;
  TriangulatePolygon(positions, std::array<uint32_t, 5>{0, 1, 2, 3, 4}, faces);
  EXPECT_THAT(MeasureFaceAreas(positions, faces, {0, 0, 1}), testing::Pair(13.5, 4.5));
}

}  // namespace
}  // namespace relievo
