#include <xxhash.h>

#include <algorithm>
#include <format>
#include <utility>

#include "io/models/welded_vertices.h"
#include "io/system/buffered_writer.h"
#include "relievo/core/error.h"
#include "relievo/io/models.h"

namespace relievo {
namespace {

// Replaces whitespace and #, because OBJ readers treat them as the end of a file name.
std::string MakeSidecarName(const Path& obj_path, std::string_view suffix) {
  std::string name = obj_path.stem().string();
  std::ranges::replace_if(
      name, [](unsigned char character) { return character <= ' ' || character == '#'; }, '_');
  return name.append(suffix);
}

// Writes the textures and the .mtl file, and returns their checksums as OBJ comment lines. Users
// edit these files, so one is overwritten only if it matches a checksum in the old or new OBJ.
std::string WriteMaterialFiles(const Path& obj_path, const TexturedModel& model) {
  std::vector<std::pair<std::string, std::string_view>> files;  // Name and contents.
  std::string mtl_text = FormatHeaderComments({}, "# "), checksums;
  for (size_t submesh_index = 0; submesh_index < model.size(); ++submesh_index) {
    files.emplace_back(MakeSidecarName(obj_path, std::format("_{}.jpg", submesh_index)),
                       model[submesh_index].texture_jpeg);
    mtl_text += std::format("newmtl page{}\nKa 1 1 1\nKd 1 1 1\nKs 0 0 0\nillum 1\nmap_Kd {}\n",
                            submesh_index, files.back().first);
  }
  files.emplace_back(MakeSidecarName(obj_path, ".mtl"), mtl_text);
  const auto format_checksum = [](std::string_view bytes) {
    return std::format("# wrote {:016x}\n", XXH3_64bits(bytes.data(), bytes.size()));
  };
  const std::string old_header = exists(obj_path) ? BinaryReader(obj_path).ReadUpTo(1 << 16) : "";
  for (const auto& [name, bytes] : files) {
    const Path path = obj_path.parent_path() / name;
    checksums += format_checksum(bytes);
    if (exists(path) && !(old_header + checksums).contains(format_checksum(ReadFile(path))))
      throw Error(
          "{} was not made by Relievo, or has been modified since; move it, or choose another name",
          path.string());
  }
  for (const auto& [name, bytes] : files) WriteFile(obj_path.parent_path() / name, bytes);
  return checksums;
}

}  // namespace

void WriteObj(const Path& path, const Placement& placement, const TexturedModel& model) {
  const std::string checksums = WriteMaterialFiles(path, model);
  WriteFile(path, [&](std::ostream& stream) {
    stream << FormatHeaderComments(placement, "# ") << checksums << "mtllib "
           << MakeSidecarName(path, ".mtl") << '\n';
    // Identical positions are merged, so that the mesh stays connected across chart seams.
    const WeldedVertices vertices(model);
    for (const auto& [keyword, vectors] :
         {std::pair("v ", &vertices.positions), {"vn ", &vertices.normals}}) {
      WriteRecordsInParallel(stream, vectors->size(), [&](size_t i, BufferedWriter& writer) {
        const auto [x, y, z] = (*vectors)[i];
        writer.WriteText(keyword, x, " ", y, " ", z, "\n");
      });
    }
    size_t first_uv_index = 1;  // OBJ indices start at 1.
    for (size_t submesh_index = 0; submesh_index < model.size(); ++submesh_index) {
      const TexturedSubmesh& submesh = model[submesh_index];
      WriteRecordsInParallel(stream, submesh.uvs.size(), [&](size_t i, BufferedWriter& writer) {
        writer.WriteText("vt ", submesh.uvs[i][0], " ", 1 - submesh.uvs[i][1], "\n");
      });
      stream << std::format("usemtl page{}\n", submesh_index);
      WriteRecordsInParallel(
          stream, submesh.mesh.faces.size(), [&](size_t i, BufferedWriter& writer) {
            writer.WriteText("f");
            for (const uint32_t vertex_index : submesh.mesh.faces[i]) {
              const uint32_t obj_index = vertices.indices[submesh_index][vertex_index] + 1;
              writer.WriteText(" ", obj_index, "/", first_uv_index + vertex_index, "/", obj_index);
            }
            writer.WriteText("\n");
          });
      first_uv_index += submesh.uvs.size();
    }
  });
}

}  // namespace relievo
