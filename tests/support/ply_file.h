#pragma once

#include <Eigen/Core>
#include <map>
#include <string>
#include <vector>

#include "relievo/core/surface.h"
#include "relievo/io/file.h"

namespace relievo {

// A binary PLY file, parsed independently of Relievo's own PLY code.
struct PlyFile {
  explicit PlyFile(const Path& path);

  size_t size() const { return properties.at("x").size(); }
  // Returns the properties `prefix` + "x", "y" and "z" of a vertex.
  Eigen::Vector3d GetVector(size_t vertex_index, const std::string& prefix = "") const;

  std::map<std::string, std::vector<double>> properties;  // Per-vertex values, by property name.
  std::vector<Mesh::Face> faces;
};

}  // namespace relievo
