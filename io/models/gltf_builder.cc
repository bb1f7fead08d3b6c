#include "io/models/gltf_builder.h"

#include <cmath>

#include "relievo/io/file.h"

namespace relievo {
namespace {

// Photographic colors already include the lighting.
constexpr const char* kUnlitExtension = "KHR_materials_unlit";

}  // namespace

GltfBuilder::GltfBuilder(size_t buffer_capacity_bytes, bool has_mipmaps)
    : has_mipmaps_(has_mipmaps) {
  gltf_.asset.generator = kGeneratorTag;
  gltf_.extensionsUsed = {kUnlitExtension};
  gltf_.buffers.emplace_back().data.reserve(buffer_capacity_bytes);
  gltf_.meshes.resize(1);
  gltf_.nodes.emplace_back().mesh = 0;
  gltf_.scenes.emplace_back().nodes = {0};
  gltf_.defaultScene = 0;
}

tinygltf::Primitive& GltfBuilder::AddPrimitive(int mode, const std::string& texture_jpeg) {
  tinygltf::Primitive& primitive = gltf_.meshes[0].primitives.emplace_back();
  primitive.mode = mode;
  primitive.material = static_cast<int>(gltf_.materials.size());
  tinygltf::Material& material = gltf_.materials.emplace_back();
  material.pbrMetallicRoughness.metallicFactor = 0;
  material.doubleSided = true;
  material.extensions[kUnlitExtension] = tinygltf::Value(tinygltf::Value::Object());
  if (texture_jpeg.empty()) return primitive;

  if (gltf_.samplers.empty()) {
    tinygltf::Sampler& sampler = gltf_.samplers.emplace_back();
    sampler.magFilter = TINYGLTF_TEXTURE_FILTER_LINEAR;
    sampler.minFilter = has_mipmaps_ ? TINYGLTF_TEXTURE_FILTER_LINEAR_MIPMAP_LINEAR
                                     : TINYGLTF_TEXTURE_FILTER_LINEAR;
    sampler.wrapS = sampler.wrapT = TINYGLTF_TEXTURE_WRAP_CLAMP_TO_EDGE;
  }
  const auto texture_index = static_cast<int>(gltf_.images.size());
  tinygltf::Image& image = gltf_.images.emplace_back();
  image.mimeType = "image/jpeg";
  image.bufferView = AddBufferView(texture_jpeg, 0);
  gltf_.textures.emplace_back().source = texture_index;
  gltf_.textures.back().sampler = 0;
  material.pbrMetallicRoughness.baseColorTexture.index = texture_index;
  return primitive;
}

int GltfBuilder::AddColors(const std::vector<std::array<uint8_t, 3>>& srgb_colors) {
  // glTF's vertex colors are linear, for which 8 bits would not resolve dark colors.
  std::array<uint16_t, 256> linear_values;
  for (int i = 0; i < 256; ++i) {
    const double value = i / 255.0;
    linear_values[i] = static_cast<uint16_t>(std::lround(
        UINT16_MAX * (value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4))));
  }
  std::vector<std::array<uint16_t, 4>> colors;
  colors.reserve(srgb_colors.size());
  for (const auto [red, green, blue] : srgb_colors)
    colors.push_back({linear_values[red], linear_values[green], linear_values[blue], UINT16_MAX});
  AddAccessor(colors, TINYGLTF_COMPONENT_TYPE_UNSIGNED_SHORT, TINYGLTF_TYPE_VEC4).normalized = true;
  return static_cast<int>(gltf_.accessors.size() - 1);
}

int GltfBuilder::AddIndices(const std::vector<Mesh::Face>& faces) {
  AddAccessor(faces, TINYGLTF_COMPONENT_TYPE_UNSIGNED_INT, TINYGLTF_TYPE_SCALAR).count *= 3;
  return static_cast<int>(gltf_.accessors.size() - 1);
}

void GltfBuilder::Write(std::ostream& stream) {
  if (!tinygltf::TinyGLTF().WriteGltfSceneToStream(&gltf_, stream, false, true))
    stream.setstate(std::ios::failbit);
}

}  // namespace relievo
