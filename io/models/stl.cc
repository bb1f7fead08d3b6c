#include <algorithm>
#include <cstdint>

#include "io/system/buffered_writer.h"
#include "relievo/io/models.h"

namespace relievo {

void WriteStl(const Path& path, PlyReader& reader) {
  constexpr size_t kHeaderBytes = 80;
  std::string header = FormatHeaderComments({reader.placement().offset}, "");
  std::ranges::replace(header, '\n', ' ');
  header.resize(kHeaderBytes, ' ');
  Mesh mesh;
  mesh.positions.reserve(reader.vertex_count());
  reader.ForEachPoint([&](const CloudPoint& point) { mesh.positions.push_back(point.position); });
  WriteFile(path, [&](std::ostream& stream) {
    stream << header;
    BufferedWriter writer(stream);
    writer.WriteBinary(static_cast<uint32_t>(reader.face_count()));
    reader.ForEachFaceBatch([&](std::span<const Mesh::Face> faces) {
      for (const Mesh::Face& face : faces) {
        const Eigen::Vector3f normal = mesh.ComputeAreaNormal(face).normalized();
        writer.WriteBinary(normal.x(), normal.y(), normal.z(), mesh.positions[face[0]],
                           mesh.positions[face[1]], mesh.positions[face[2]], uint16_t{0});
      }
    });
  });
}

}  // namespace relievo
