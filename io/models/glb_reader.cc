#include "relievo/io/glb_reader.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "relievo/core/error.h"
#include "relievo/io/models.h"

// tinygltf would hold the whole file in memory three times.
namespace relievo {

GlbReader::GlbReader(Path path) : path_(std::move(path)) {
  constexpr size_t kFileHeaderBytes = 12, kChunkHeaderBytes = 8;
  constexpr int kFloat = 5126, kUnsignedInt = 5125;
  BinaryReader reader(path_);
  if (!reader.ReadUpTo(kFileHeaderBytes).starts_with("glTF")) ThrowLayoutError();
  const size_t json_bytes = reader.ReadCount<uint32_t>(1);
  reader.Skip(4);
  const std::string json_text = reader.ReadUpTo(json_bytes);
  reader.Skip(kChunkHeaderBytes);
  const size_t buffer_offset_bytes = kFileHeaderBytes + 2 * kChunkHeaderBytes + json_bytes;

  try {
    const auto gltf = nlohmann::json::parse(json_text);
    const auto get_item = [&](const char* list_name,
                              const nlohmann::json& index) -> const nlohmann::json& {
      return gltf.at(list_name).at(index.get<size_t>());
    };
    // `user` is an accessor or an image.
    const auto locate_array = [&](const nlohmann::json& user, size_t element_count,
                                  size_t element_bytes) {
      const nlohmann::json& view = get_item("bufferViews", user.at("bufferView"));
      const size_t offset_bytes =
          size_t{view.value("byteOffset", 0U)} + user.value("byteOffset", 0U);
      if (view.value("byteStride", element_bytes) != element_bytes ||
          offset_bytes + element_count * element_bytes > reader.remaining_bytes())
        ThrowLayoutError();
      return Array{buffer_offset_bytes + offset_bytes, element_count};
    };
    const auto locate_accessor = [&](const nlohmann::json& index, int component_type,
                                     size_t component_count) {
      const nlohmann::json& accessor = get_item("accessors", index);
      if (accessor.at("componentType") != component_type) ThrowLayoutError();
      return locate_array(
          accessor,
          accessor.at("count").get<uint32_t>() / (component_type == kFloat ? 1 : component_count),
          4 * component_count);
    };
    for (const nlohmann::json& mesh : gltf.at("meshes")) {
      for (const nlohmann::json& primitive : mesh.at("primitives")) {
        const nlohmann::json& material = get_item("materials", primitive.at("material"));
        const nlohmann::json& texture = get_item(
            "textures", material.at("pbrMetallicRoughness").at("baseColorTexture").at("index"));
        const nlohmann::json& image = get_item("images", texture.at("source"));
        Submesh& submesh = submeshes_.emplace_back(
            locate_accessor(primitive.at("attributes").at("POSITION"), kFloat, 3),
            locate_accessor(primitive.at("attributes").at("TEXCOORD_0"), kFloat, 2),
            locate_accessor(primitive.at("indices"), kUnsignedInt, 3));
        if (image.contains("uri")) {
          submesh.texture_path =
              path_.parent_path() / Path(image.at("uri").get<std::string>()).filename();
        } else {
          const nlohmann::json& view = get_item("bufferViews", image.at("bufferView"));
          submesh.texture_jpeg = locate_array(image, view.at("byteLength").get<uint32_t>(), 1);
        }
      }
    }
    const auto to_vector = [](const nlohmann::json& values) {
      return Eigen::Vector3d(values.get<std::array<double, 3>>().data());
    };
    const nlohmann::json& node = gltf.at("nodes").at(0);
    if (node.contains("translation")) placement_.offset = to_vector(node.at("translation"));
    if (node.contains("extras") && node.at("extras").contains("crs")) {
      placement_.offset = to_vector(node.at("extras").at("offset"));
      node.at("extras").at("crs").get_to(placement_.crs);
    }
  } catch (const nlohmann::json::exception&) {
    ThrowLayoutError();
  }
}

size_t GlbReader::CountVertices() const {
  size_t vertex_count = 0;
  for (const Submesh& submesh : submeshes_) vertex_count += submesh.positions.element_count;
  return vertex_count;
}

size_t GlbReader::CountFaces() const {
  size_t face_count = 0;
  for (const Submesh& submesh : submeshes_) face_count += submesh.faces.element_count;
  return face_count;
}

template <typename Values>
void GlbReader::ReadArray(const Array& array, Values& values) const {
  BinaryReader reader(path_);
  reader.Skip(array.offset_bytes);
  values.resize(array.element_count);
  reader.ReadValues<typename Values::value_type>(values);
}

TexturedSubmesh GlbReader::ReadGeometry(size_t submesh_index) const {
  const Submesh& arrays = submeshes_[submesh_index];
  TexturedSubmesh submesh;
  ReadArray(arrays.positions, submesh.mesh.positions);
  ReadArray(arrays.uvs, submesh.uvs);
  ReadArray(arrays.faces, submesh.mesh.faces);
  const size_t vertex_count = submesh.uvs.size();
  if (submesh.mesh.positions.size() != vertex_count ||
      std::ranges::any_of(submesh.mesh.faces, [&](const Mesh::Face& face) {
        return std::ranges::max(face) >= vertex_count;
      }))
    ThrowLayoutError();
  return submesh;
}

std::string GlbReader::ReadTextureJpeg(size_t submesh_index) const {
  const Submesh& submesh = submeshes_[submesh_index];
  if (!submesh.texture_path.empty()) return ReadFile(submesh.texture_path);
  std::string bytes;
  ReadArray(submesh.texture_jpeg, bytes);
  return bytes;
}

void GlbReader::ThrowLayoutError() const {
  throw Error("cannot read {}: it is not a textured model in the layout that Relievo writes",
              path_.string());
}

TexturedModel ReadGlb(const Path& path, Placement& placement) {
  const GlbReader reader(path);
  placement = reader.placement();
  TexturedModel model;
  for (size_t i = 0; i < reader.submesh_count(); ++i)
    model.emplace_back(reader.ReadGeometry(i)).texture_jpeg = reader.ReadTextureJpeg(i);
  return model;
}

}  // namespace relievo
