#include "tests/support/ply_file.h"

#include <sstream>
#include <utility>

#include "relievo/core/error.h"

namespace relievo {

PlyFile::PlyFile(const Path& path) {
  BinaryReader reader(path);
  std::vector<std::pair<std::string, std::string>> property_declarations;  // Type and name.
  std::map<std::string, size_t> element_counts;
  for (std::string line; line != "end_header\n";) {
    for (line.clear(); !line.ends_with('\n');) line += reader.Read<char>();
    std::string keyword, first_argument, second_argument;
    std::istringstream(line) >> keyword >> first_argument >> second_argument;
    if (keyword == "element") element_counts[first_argument] = std::stoul(second_argument);
    if (keyword == "property" && first_argument != "list")
      property_declarations.emplace_back(first_argument, second_argument);
  }
  for (size_t i = 0; i < element_counts["vertex"]; ++i) {
    for (const auto& [type, name] : property_declarations) {
      properties[name].push_back(type == "double"  ? reader.Read<double>()
                                 : type == "float" ? reader.Read<float>()
                                                   : static_cast<double>(reader.Read<uint8_t>()));
    }
  }
  for (size_t i = 0; i < element_counts["face"]; ++i) {
    if (reader.Read<uint8_t>() != 3)
      throw Error("face {} of {} is not a triangle", i, path.string());
    faces.push_back(reader.Read<Mesh::Face>());
  }
  if (reader.remaining_bytes() != 0) {
    throw Error("{} has {} trailing bytes", path.string(), reader.remaining_bytes());
  }
}

Eigen::Vector3d PlyFile::GetVector(size_t vertex_index, const std::string& prefix) const {
  return {properties.at(prefix + "x")[vertex_index], properties.at(prefix + "y")[vertex_index],
          properties.at(prefix + "z")[vertex_index]};
}

}  // namespace relievo
