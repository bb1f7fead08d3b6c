#pragma once

#include <Eigen/Core>
#include <string>
#include <string_view>

namespace relievo {

// The georeference of a file's float positions: position + `offset` is a coordinate in `crs`, or in
// the world frame of the camera poses if `crs` is empty.
struct Placement {
  Eigen::Vector3d offset = Eigen::Vector3d::Zero();
  std::string crs;  // Contains no newline.
};

// Returns header lines with `kGeneratorTag` and `placement`, each starting with `comment_prefix`.
std::string FormatHeaderComments(const Placement& placement, std::string_view comment_prefix);

}  // namespace relievo
