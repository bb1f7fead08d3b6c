#pragma once

#include <tiny_gltf.h>

#include <algorithm>
#include <array>
#include <ostream>
#include <string>
#include <vector>

#include "relievo/core/surface.h"

namespace relievo {

// Builds a GLB file whose scene is one node, with one mesh of unlit primitives.
class GltfBuilder {
 public:
  GltfBuilder(size_t buffer_capacity_bytes, bool has_mipmaps);

  tinygltf::Node& node() { return gltf_.nodes[0]; }

  // The primitive has its own material, which is textured unless `texture_jpeg` is empty.
  tinygltf::Primitive& AddPrimitive(int mode, const std::string& texture_jpeg);

  // These return the accessor's index. `values` must not be empty.
  template <size_t kComponentCount>
  int AddAttribute(const std::vector<std::array<float, kComponentCount>>& values) {
    tinygltf::Accessor& accessor =
        AddAccessor(values, TINYGLTF_COMPONENT_TYPE_FLOAT,
                    kComponentCount == 2 ? TINYGLTF_TYPE_VEC2 : TINYGLTF_TYPE_VEC3);
    for (size_t axis = 0; axis < kComponentCount; ++axis) {
      const auto [min_value, max_value] =
          std::ranges::minmax(values, {}, [&](const auto& value) { return value[axis]; });
      accessor.minValues.push_back(min_value[axis]);
      accessor.maxValues.push_back(max_value[axis]);
    }
    return static_cast<int>(gltf_.accessors.size() - 1);
  }
  int AddColors(const std::vector<std::array<uint8_t, 3>>& srgb_colors);
  int AddIndices(const std::vector<Mesh::Face>& faces);

  void Write(std::ostream& stream);

 private:
  // Appends `values` to the buffer, padded to 4 bytes, and returns the buffer view's index.
  template <typename Values>
  int AddBufferView(const Values& values, int target) {
    std::vector<uint8_t>& buffer = gltf_.buffers[0].data;
    const auto* bytes = reinterpret_cast<const uint8_t*>(values.data());
    tinygltf::BufferView& view = gltf_.bufferViews.emplace_back();
    view.buffer = 0;
    view.byteOffset = buffer.size();
    view.byteLength = values.size() * sizeof(values[0]);
    view.target = target;
    buffer.insert(buffer.end(), bytes, bytes + view.byteLength);
    buffer.resize((buffer.size() + 3) / 4 * 4);
    return static_cast<int>(gltf_.bufferViews.size() - 1);
  }

  template <typename Values>
  tinygltf::Accessor& AddAccessor(const Values& values, int component_type, int type) {
    tinygltf::Accessor& accessor = gltf_.accessors.emplace_back();
    accessor.bufferView =
        AddBufferView(values, type == TINYGLTF_TYPE_SCALAR ? TINYGLTF_TARGET_ELEMENT_ARRAY_BUFFER
                                                           : TINYGLTF_TARGET_ARRAY_BUFFER);
    accessor.componentType = component_type;
    accessor.type = type;
    accessor.count = values.size();
    return accessor;
  }

  tinygltf::Model gltf_;
  bool has_mipmaps_;
};

}  // namespace relievo
