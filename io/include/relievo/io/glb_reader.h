#pragma once

#include <vector>

#include "relievo/core/surface.h"
#include "relievo/io/file.h"
#include "relievo/io/placement.h"

namespace relievo {

// Reads the submeshes of a file that `WriteGlb` wrote on demand, without applying node transforms.
// Thread-safe.
class GlbReader {
 public:
  explicit GlbReader(Path path);

  const Placement& placement() const { return placement_; }
  size_t submesh_count() const { return submeshes_.size(); }
  size_t CountVertices() const;
  size_t CountFaces() const;

  // Leaves `texture_jpeg` empty.
  TexturedSubmesh ReadGeometry(size_t submesh_index) const;
  std::string ReadTextureJpeg(size_t submesh_index) const;

 private:
  struct Array {
    size_t offset_bytes, element_count;
  };
  struct Submesh {
    Array positions, uvs, faces, texture_jpeg;
    Path texture_path;  // Set if another program stored the texture beside the file.
  };

  template <typename Values>
  void ReadArray(const Array& array, Values& values) const;
  [[noreturn]] void ThrowLayoutError() const;

  Path path_;
  Placement placement_;
  std::vector<Submesh> submeshes_;
};

}  // namespace relievo
