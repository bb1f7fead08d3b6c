#pragma once

#include <Eigen/Core>
#include <vector>

#include "relievo/core/surface.h"
#include "relievo/io/file.h"
#include "relievo/io/placement.h"

// Reads the geometry of meshes that other programs saved: PLY in any encoding and layout, and OBJ
// if the extension is .obj.
namespace relievo {

// Vertices may be duplicate or unreferenced, and faces degenerate or inconsistently oriented.
struct ImportedMesh {
  std::vector<Eigen::Vector3d> positions;  // As stored. Those that a face references are finite.
  std::vector<Mesh::Face> faces;           // Not empty. Polygons are triangulated.
  Placement placement;                     // From the comments of a PLY file that has kept them.
};

// Throws if the file is malformed, has no faces or exceeds 4 GB.
ImportedMesh ImportMesh(const Path& path);

// Throws the errors of `ImportMesh` that are evident without reading the whole file.
void CheckMeshFileHeader(const Path& path);

}  // namespace relievo
