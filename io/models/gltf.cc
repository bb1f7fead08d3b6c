#include <sstream>
#include <utility>

#include "io/models/gltf_builder.h"
#include "io/models/welded_vertices.h"
#include "relievo/core/error.h"
#include "relievo/io/models.h"

namespace relievo {
namespace {

// `normals` may be empty.
void AddSubmesh(const TexturedSubmesh& submesh, const std::vector<std::array<float, 3>>& normals,
                GltfBuilder& builder) {
  const Mesh& mesh = submesh.mesh;
  tinygltf::Primitive& primitive = builder.AddPrimitive(
      mesh.faces.empty() ? TINYGLTF_MODE_POINTS : TINYGLTF_MODE_TRIANGLES, submesh.texture_jpeg);
  if (!normals.empty()) primitive.attributes["NORMAL"] = builder.AddAttribute(normals);
  primitive.attributes["POSITION"] = builder.AddAttribute(mesh.positions);
  if (submesh.uvs.empty()) {
    primitive.attributes["COLOR_0"] = builder.AddColors(mesh.colors);
  } else {
    primitive.attributes["TEXCOORD_0"] = builder.AddAttribute(submesh.uvs);
  }
  if (!mesh.faces.empty()) primitive.indices = builder.AddIndices(mesh.faces);
}

// Returns an upper bound.
size_t ComputeGlbBufferBytes(const TexturedModel& model) {
  size_t buffer_bytes = 0;  // Per submesh: the padded texture, the vertices and the faces.
  for (const TexturedSubmesh& submesh : model)
    buffer_bytes += submesh.texture_jpeg.size() + 3 + 32 * submesh.mesh.positions.size() +
                    12 * submesh.mesh.faces.size();
  return buffer_bytes;
}

}  // namespace

void WriteGlb(const Path& path, const Placement& placement, TexturedModel model,
              const GlbAxes& axes) {
  const size_t buffer_bytes = ComputeGlbBufferBytes(model);
  if (buffer_bytes > 4'000'000'000)
    throw Error(
        "the textured model needs {} bytes, but a GLB file is limited to 4 GB; reduce --faces",
        buffer_bytes);
  GltfBuilder builder(buffer_bytes, /*has_mipmaps=*/true);
  const WeldedVertices vertices(model);
  for (size_t i = 0; i < model.size(); ++i) {
    std::vector<std::array<float, 3>> normals;
    for (const uint32_t index : vertices.indices[i]) normals.push_back(vertices.normals[index]);
    AddSubmesh(std::exchange(model[i], {}), normals, builder);
  }

  tinygltf::Node& node = builder.node();
  if (!axes.meters_per_unit.isOnes(0)) node.scale.assign_range(axes.meters_per_unit);
  if (axes.up_axis != UpAxis::kUnknown && axes.up_axis != UpAxis::kY)
    node.rotation.assign_range(ComputeAxisRotation(axes.up_axis, UpAxis::kY).coeffs());
  const Eigen::Vector3d& offset = placement.offset;
  using tinygltf::Value;
  if (!placement.crs.empty()) {
    node.extras = Value(Value::Object{
        {"crs", Value(placement.crs)},
        {"offset", Value(Value::Array{Value(offset.x()), Value(offset.y()), Value(offset.z())})}});
  } else if (!offset.isZero(0)) {
    node.translation = {offset.x(), offset.y(), offset.z()};
  }
  WriteFile(path, [&](std::ostream& stream) { builder.Write(stream); });
}

std::string EncodeTileGlb(const TexturedModel& model) {
  // The coarser tiles serve as mipmaps. For real ones, WebGL 1 would resample the textures.
  GltfBuilder builder(ComputeGlbBufferBytes(model), /*has_mipmaps=*/false);
  for (const TexturedSubmesh& submesh : model) AddSubmesh(submesh, {}, builder);
  builder.node().rotation.assign_range(ComputeAxisRotation(UpAxis::kZ, UpAxis::kY).coeffs());
  std::ostringstream stream;
  stream.exceptions(std::ios::failbit | std::ios::badbit);
  builder.Write(stream);
  return std::move(stream).str();
}

}  // namespace relievo
