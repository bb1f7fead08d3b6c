#pragma once

#include "relievo/core/up_axis.h"
#include "relievo/io/ply.h"

// Point cloud and mesh formats other than PLY. Positions are stored as floats, and the `Placement`
// as header comments or metadata.

namespace relievo {

// The axes of a model's positions. The GLB's node converts them to glTF's convention: y up, meters.
struct GlbAxes {
  UpAxis up_axis = UpAxis::kUnknown;
  Eigen::Vector3d meters_per_unit = Eigen::Vector3d::Ones();
};

// Writes binary glTF with unlit materials. An offset without a CRS becomes the node's translation.
void WriteGlb(const Path& path, const Placement& placement, TexturedModel model,
              const GlbAxes& axes);

// Returns a content of 3D Tiles, whose node rotates z to y. A submesh without UV coordinates has
// vertex colors, and one without faces is a point cloud. None may be empty.
std::string EncodeTileGlb(const TexturedModel& model);

// Reads a file that `WriteGlb` wrote, without applying node transforms, and sets `placement`.
TexturedModel ReadGlb(const Path& path, Placement& placement);

// Writes an OBJ file, and its .mtl file and JPEG textures in the same directory with the same stem.
void WriteObj(const Path& path, const Placement& placement, const TexturedModel& model);

// Converts the mesh in `reader` to binary STL.
void WriteStl(const Path& path, PlyReader& reader);

// Converts the point cloud in `reader` to binary PCD with normals and colors.
void WritePcd(const Path& path, PlyReader& reader);

}  // namespace relievo
