#include <array>
#include <format>

#include "io/system/buffered_writer.h"
#include "relievo/io/ply.h"

namespace relievo {
namespace {

constexpr std::string_view kPlyNormalProperties =
    "property float nx\nproperty float ny\nproperty float nz\n";
constexpr std::string_view kPlyColorProperties =
    "property uchar red\nproperty uchar green\nproperty uchar blue\n";

class PlyWriter : public BufferedWriter {
 public:
  // Writes the header. `header_suffix` holds the lines that follow the position properties.
  PlyWriter(std::ostream& stream, const Placement& placement, size_t vertex_count,
            std::string_view header_suffix, const std::string& comment = "")
      : BufferedWriter(stream),
        offset_(placement.offset),
        has_double_positions_(placement.crs.empty() && !offset_.isZero(0)) {
    stream << std::format(
        "ply\nformat binary_little_endian 1.0\n{0}element vertex {1}\n"
        "property {2} x\nproperty {2} y\nproperty {2} z\n{3}end_header\n",
        FormatHeaderComments(has_double_positions_ ? Placement() : placement, "comment ") +
            (comment.empty() ? "" : "comment " + comment + "\n"),
        vertex_count, has_double_positions_ ? "double" : "float", header_suffix);
  }

  void WritePosition(const std::array<float, 3>& position) {
    if (has_double_positions_) {
      WriteBinary(offset_[0] + position[0], offset_[1] + position[1], offset_[2] + position[2]);
    } else {
      WriteBinary(position);
    }
  }

 private:
  Eigen::Vector3d offset_;
  bool has_double_positions_;
};

void WritePointRecords(const Path& path, const Placement& placement, size_t point_count,
                       int chunk_count,
                       const std::function<std::vector<CloudPoint>(int)>& read_chunk,
                       bool has_quality_properties, const ExtraPointProperties& extra_properties) {
  constexpr std::string_view kQualityProperties =
      "property float confidence\nproperty uchar views\nproperty float deviation\n";
  std::string header_suffix = std::format("{}{}{}", kPlyNormalProperties, kPlyColorProperties,
                                          has_quality_properties ? kQualityProperties : "");
  for (const std::string& name : extra_properties.names)
    header_suffix += std::format("property float {}\n", name);
  WriteFile(path, [&](std::ostream& stream) {
    PlyWriter writer(stream, placement, point_count, header_suffix, extra_properties.comment);
    for (int chunk_index = 0; chunk_index < chunk_count; ++chunk_index) {
      const std::vector<CloudPoint> points = read_chunk(chunk_index);
      const std::vector<float> extra_values = extra_properties.read_chunk
                                                  ? extra_properties.read_chunk(chunk_index)
                                                  : std::vector<float>();
      for (size_t point_index = 0; point_index < points.size(); ++point_index) {
        const CloudPoint& point = points[point_index];
        writer.WritePosition(point.position);
        writer.WriteBinary(point.normal, point.color);
        if (has_quality_properties)
          writer.WriteBinary(static_cast<float>(point.confidence) / 255, point.view_count,
                             point.stddev);
        for (size_t i = point_index; i < extra_values.size(); i += points.size())
          writer.WriteBinary(extra_values[i]);
      }
    }
  });
}

}  // namespace

void WriteCloudPly(const Path& path, const Placement& placement, size_t point_count,
                   int chunk_count, const std::function<std::vector<CloudPoint>(int)>& read_chunk,
                   const ExtraPointProperties& extra_properties) {
  WritePointRecords(path, placement, point_count, chunk_count, read_chunk,
                    /*has_quality_properties=*/true, extra_properties);
}

void WriteMinimalCloudPly(const Path& path, const Placement& placement, size_t point_count,
                          int chunk_count,
                          const std::function<std::vector<CloudPoint>(int)>& read_chunk) {
  WritePointRecords(path, placement, point_count, chunk_count, read_chunk,
                    /*has_quality_properties=*/false, {});
}

void WriteMeshPly(const Path& path, const Placement& placement, const Mesh& mesh) {
  WriteFile(path, [&](std::ostream& stream) {
    PlyWriter writer(stream, placement, mesh.positions.size(),
                     std::format("{}property uchar filled\nelement face {}\n"
                                 "property list uchar int vertex_indices\n",
                                 kPlyColorProperties, mesh.faces.size()));
    for (size_t i = 0; i < mesh.positions.size(); ++i) {
      writer.WritePosition(mesh.positions[i]);
      writer.WriteBinary(mesh.colors[i], mesh.is_interpolated[i]);
    }
    for (const Mesh::Face& face : mesh.faces) writer.WriteBinary(uint8_t{3}, face);
  });
}

}  // namespace relievo
