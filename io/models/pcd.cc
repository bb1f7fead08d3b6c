#include <cstdint>
#include <format>

#include "io/system/buffered_writer.h"
#include "relievo/io/models.h"

namespace relievo {

void WritePcd(const Path& path, PlyReader& reader) {
  WriteFile(path, [&](std::ostream& stream) {
    stream << std::format(
        "# .PCD v0.7\n{0}VERSION 0.7\nFIELDS x y z normal_x normal_y normal_z rgb\n"
        "SIZE 4 4 4 4 4 4 4\nTYPE F F F F F F F\nCOUNT 1 1 1 1 1 1 1\nWIDTH {1}\nHEIGHT 1\n"
        "VIEWPOINT 0 0 0 1 0 0 0\nPOINTS {1}\nDATA binary\n",
        FormatHeaderComments(reader.placement(), "# "), reader.vertex_count());
    BufferedWriter writer(stream);
    reader.ForEachPoint([&](const CloudPoint& point) {
      // PCL packs the rgb field as the bytes blue, green, red, 0.
      writer.WriteBinary(point.position, point.normal, point.color[2], point.color[1],
                         point.color[0], uint8_t{0});
    });
  });
}

}  // namespace relievo
