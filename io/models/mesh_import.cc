#include "relievo/io/mesh_import.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <span>
#include <string>
#include <utility>

#include "io/models/ply_header.h"
#include "io/models/triangulation.h"
#include "io/system/text_reader.h"
#include "relievo/core/cancellation.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

struct PolygonMesh {
  std::vector<Eigen::Vector3d> positions;
  std::vector<uint32_t> vertex_indices;  // Of all polygons; not yet checked against `positions`.
  std::vector<uint32_t> polygon_sizes;
};

// Reads the values after the header of a PLY file.
class PlyValueReader {
 public:
  PlyValueReader(const Path& path, const PlyHeader& header)
      : path_(path),
        encoding_(header.encoding),
        bytes_(ReadFile(path)),
        offset_(std::min(header.size_bytes, bytes_.size())) {}

  double ReadValue(size_t type_index) {
    const PlyType& type = kPlyTypes[type_index];
    const std::string_view field = ReadField(type);
    if (encoding_ == PlyEncoding::kLittleEndian) return type.read_value(&field.front());
    if (encoding_ == PlyEncoding::kBigEndian) {
      std::array<char, sizeof(double)> reversed_bytes{};
      std::ranges::reverse_copy(field, reversed_bytes.begin());
      return type.read_value(reversed_bytes.data());
    }
    if (const std::optional<double> value = ParseNumber<double>(field)) return *value;
    if (const std::string text = ToLower(field); text.contains("nan") || text.contains("inf"))
      return NAN;
    ThrowError(std::format("'{}' is not a number", field.substr(0, 40)));
  }

  uint32_t ReadUnsigned(size_t type_index, std::string_view value_name) {
    const double value = ReadValue(type_index);
    if (!(value >= 0 && value <= UINT32_MAX) || value != static_cast<uint32_t>(value))
      ThrowError(std::format("{} is not a valid {}", value, value_name));
    return static_cast<uint32_t>(value);
  }

  uint32_t ReadItemCount(const PlyProperty& property) {
    return property.count_type_index ? ReadUnsigned(*property.count_type_index, "list length") : 1;
  }

  void SkipProperty(const PlyProperty& property) {
    for (uint32_t count = ReadItemCount(property); count > 0; --count)
      ReadField(kPlyTypes[property.type_index]);
  }

  // Surplus text means that a count in the header is wrong, and that records were misread.
  void CheckEndOfFile() {
    if (encoding_ != PlyEncoding::kAscii) return;
    SkipWhitespace();
    if (offset_ < bytes_.size()) ThrowError("there are more values than the header declares");
  }

 private:
  bool IsWhitespace(size_t offset) const {
    return static_cast<unsigned char>(bytes_[offset]) <= ' ';
  }

  void SkipWhitespace() {
    while (offset_ < bytes_.size() && IsWhitespace(offset_)) ++offset_;
  }

  std::string_view ReadField(const PlyType& type) {
    size_t end = offset_ + type.size_bytes;
    if (encoding_ == PlyEncoding::kAscii) {
      SkipWhitespace();
      end = offset_ + 1;
      while (end < bytes_.size() && !IsWhitespace(end)) ++end;
    }
    if (end > bytes_.size())
      throw Error("{} is truncated: it has fewer records than its header declares", path_.string());
    const size_t begin = std::exchange(offset_, end);
    return {bytes_.data() + begin, end - begin};
  }

  [[noreturn]] void ThrowError(std::string_view reason) const {
    if (encoding_ != PlyEncoding::kAscii)
      throw Error("{}, byte {}: {}", path_.string(), offset_, reason);
    throw Error("{}, line {}: {}", path_.string(),
                1 + std::ranges::count(std::string_view(bytes_).substr(0, offset_), '\n'), reason);
  }

  const Path& path_;
  PlyEncoding encoding_;
  std::string bytes_;
  size_t offset_;
};

// The values of the first three are the indices of the coordinates.
enum class PlyPropertyRole { kX, kY, kZ, kVertexIndices, kIgnored };

std::vector<PlyPropertyRole> ListPropertyRoles(const PlyElement& element) {
  std::vector<PlyPropertyRole> roles;
  for (const auto& [name, type_index, count_type_index] : element.properties) {
    PlyPropertyRole role = PlyPropertyRole::kIgnored;
    if (element.name == "vertex" && !count_type_index && name.size() == 1 && name >= "x" &&
        name <= "z") {
      role = static_cast<PlyPropertyRole>(name[0] - 'x');
    } else if (element.name == "face" && count_type_index &&
               (name == "vertex_indices" || name == "vertex_index")) {
      role = PlyPropertyRole::kVertexIndices;
    }
    roles.push_back(role);
  }
  return roles;
}

Error MakeNoFacesError(const Path& path) {
  return Error("{} has no faces; save the mesh, not a point cloud or an empty selection",
               path.string());
}

PlyHeader ReadMeshPlyHeader(const Path& path) {
  PlyHeader header = ReadPlyHeader(path);
  const auto has_role = [&](PlyPropertyRole role) {
    return std::ranges::any_of(header.elements, [&](const PlyElement& element) {
      return element.record_count > 0 && std::ranges::contains(ListPropertyRoles(element), role);
    });
  };
  if (!has_role(PlyPropertyRole::kVertexIndices)) throw MakeNoFacesError(path);
  if (!std::ranges::all_of(
          std::array{PlyPropertyRole::kX, PlyPropertyRole::kY, PlyPropertyRole::kZ}, has_role))
    throw Error("{} has no vertices with the properties x, y and z", path.string());
  return header;
}

PolygonMesh ReadPlyPolygons(const Path& path, const PlyHeader& header) {
  PlyValueReader reader(path, header);
  PolygonMesh mesh;
  for (const PlyElement& element : header.elements) {
    const std::vector<PlyPropertyRole> roles = ListPropertyRoles(element);
    const bool is_vertex = element.name == "vertex";
    for (size_t record = 0; record < element.record_count && !roles.empty(); ++record) {
      if (is_vertex) mesh.positions.emplace_back(0, 0, 0);
      for (size_t i = 0; i < roles.size(); ++i) {
        const PlyProperty& property = element.properties[i];
        if (roles[i] == PlyPropertyRole::kIgnored) {
          reader.SkipProperty(property);
        } else if (is_vertex) {
          mesh.positions.back()[std::to_underlying(roles[i])] =
              reader.ReadValue(property.type_index);
        } else {
          mesh.polygon_sizes.push_back(reader.ReadItemCount(property));
          for (uint32_t count = mesh.polygon_sizes.back(); count > 0; --count)
            mesh.vertex_indices.push_back(reader.ReadUnsigned(property.type_index, "vertex index"));
        }
      }
    }
  }
  reader.CheckEndOfFile();
  return mesh;
}

PolygonMesh ReadObjPolygons(const Path& path) {
  PolygonMesh mesh;
  for (TextReader reader(path, " \t", TextReader::kMaxModelFileBytes); reader.ReadNextRow();) {
    const std::string_view keyword = reader.ReadField("keyword");
    if (keyword == "v") {
      for (double& coordinate : mesh.positions.emplace_back())
        coordinate = reader.ReadNumber<double>("coordinate");
    } else if (keyword == "f") {
      mesh.polygon_sizes.push_back(reader.remaining_field_count());
      while (reader.remaining_field_count() > 0) {
        // The syntax is VERTEX[/UV[/NORMAL]]. Indices start at 1, or count back from -1.
        const std::string_view field = reader.ReadField("vertex index");
        const int64_t number = ParseNumber<int>(field.substr(0, field.find('/'))).value_or(0);
        const int64_t index = number < 0 ? std::ssize(mesh.positions) + number : number - 1;
        if (index < 0 || index >= std::ssize(mesh.positions))
          reader.ThrowInvalidField(field, "vertex index");
        mesh.vertex_indices.push_back(index);
      }
    }
  }
  return mesh;
}

ImportedMesh TriangulatePolygonMesh(const Path& path, PolygonMesh polygon_mesh) {
  constexpr size_t kMaxPolygonSize = 20'000;  // Triangulation takes quadratic time.
  ImportedMesh mesh{.positions = std::move(polygon_mesh.positions)};
  mesh.faces.reserve(polygon_mesh.polygon_sizes.size());
  std::span<const uint32_t> remaining_indices = polygon_mesh.vertex_indices;
  for (size_t face_index = 0; face_index < polygon_mesh.polygon_sizes.size(); ++face_index) {
    const auto polygon = remaining_indices.first(polygon_mesh.polygon_sizes[face_index]);
    remaining_indices = remaining_indices.subspan(polygon.size());
    if (polygon.size() > kMaxPolygonSize) {
      throw Error("{}: face {} has {} vertices, but the limit is {}; triangulate it", path.string(),
                  face_index, polygon.size(), kMaxPolygonSize);
    }
    for (const uint32_t vertex_index : polygon) {
      if (vertex_index >= mesh.positions.size()) {
        throw Error("{}: face {} has the vertex index {}, but there are {} vertices", path.string(),
                    face_index, vertex_index, mesh.positions.size());
      }
      if (!mesh.positions[vertex_index].allFinite())
        throw Error("{}: the position of vertex {} is not finite", path.string(), vertex_index);
    }
    if (polygon.size() > 3) ThrowIfCancelled();
    TriangulatePolygon(mesh.positions, polygon, mesh.faces);
  }
  if (mesh.faces.empty()) throw MakeNoFacesError(path);
  return mesh;
}

bool HasObjExtension(const Path& path) { return ToLower(path.extension().string()) == ".obj"; }

}  // namespace

ImportedMesh ImportMesh(const Path& path) {
  if (HasObjExtension(path)) return TriangulatePolygonMesh(path, ReadObjPolygons(path));
  const PlyHeader header = ReadMeshPlyHeader(path);
  ImportedMesh mesh = TriangulatePolygonMesh(path, ReadPlyPolygons(path, header));
  mesh.placement = header.placement;
  return mesh;
}

void CheckMeshFileHeader(const Path& path) {
  if (!HasObjExtension(path)) {
    ReadMeshPlyHeader(path);
  } else if (BinaryReader(path).remaining_bytes() == 0) {
    throw MakeNoFacesError(path);
  }
}

}  // namespace relievo
