#include "pipeline/tiles/model_source.h"

#include <algorithm>
#include <cmath>

#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "relievo/io/photo.h"
#include "relievo/io/ply.h"
#include "relievo/pipeline/memory.h"

namespace relievo {
namespace {

void ReserveModelGeometry(size_t vertex_count, size_t face_count,
                          std::optional<size_t> memory_limit_bytes, Mesh& mesh) {
  constexpr size_t kBytesPerVertex = 20, kPartitionBytesPerFace = 36;
  CheckMemoryLimit(memory_limit_bytes,
                   kBytesPerVertex * vertex_count + kPartitionBytesPerFace * face_count,
                   "the tiling of the model", "reconstruct with fewer --faces");
  mesh.positions.reserve(vertex_count);
  mesh.faces.reserve(face_count);
}

void ReadTexturedGeometry(const GlbReader& reader, ModelSource& source) {
  source.uvs.reserve(reader.CountVertices());
  source.atlas_begin_faces = {0};
  for (size_t i = 0; i < reader.submesh_count(); ++i) {
    const TexturedSubmesh submesh = reader.ReadGeometry(i);
    const auto offset = static_cast<uint32_t>(source.uvs.size());
    source.mesh.positions.append_range(submesh.mesh.positions);
    // The textures are clamped at their edges.
    for (const auto [u, v] : submesh.uvs)
      source.uvs.push_back({std::max(0.0F, std::min(1.0F, u)), std::max(0.0F, std::min(1.0F, v))});
    for (const auto [a, b, c] : submesh.mesh.faces)
      source.mesh.faces.push_back({offset + a, offset + b, offset + c});
    source.atlas_begin_faces.push_back(static_cast<uint32_t>(source.mesh.faces.size()));
    const auto [width, height] = DecodeJpegSize(reader.ReadTextureJpeg(i));
    source.atlas_pixel_counts.push_back(size_t{1} * width * height);
  }
}

}  // namespace

ModelSource::ModelSource(const Path& path, const TileFrame& frame,
                         std::optional<size_t> memory_limit_bytes) {
  Eigen::Vector3d offset;
  if (path.extension() == ".glb") {
    offset = reader.emplace(path).placement().offset;
    ReserveModelGeometry(reader->CountVertices(), reader->CountFaces(), memory_limit_bytes, mesh);
    ReadTexturedGeometry(*reader, *this);
  } else {
    PlyReader ply_reader(path, frame.ply_fallback_offset);
    offset = ply_reader.placement().offset;
    ReserveModelGeometry(ply_reader.vertex_count(), ply_reader.face_count(), memory_limit_bytes,
                         mesh);
    mesh.colors.reserve(ply_reader.vertex_count());
    ply_reader.ForEachPoint([&](const CloudPoint& point) {
      mesh.positions.push_back(point.position);
      mesh.colors.push_back(point.color);
    });
    ply_reader.ForEachFaceBatch(
        [&](std::span<const Mesh::Face> faces) { mesh.faces.append_range(faces); });
  }
  if (mesh.faces.empty()) throw Error("{} has no faces", path.string());
  ParallelForBatched(mesh.positions.size(), [&](size_t i) {
    mesh.positions[i] = frame.OutputToTile(offset + mesh.GetVertex(i).cast<double>());
    if (!mesh.GetVertex(i).allFinite())
      throw Error("cannot read {}: vertex {} is not finite", path.string(), i);
  });
}

float ModelSource::ComputeTexelCount(uint32_t face) const {
  constexpr float kTexelsPerUntexturedFace = 2;  // A texel is then about half an edge.
  if (!reader) return kTexelsPerUntexturedFace;
  const size_t atlas_index =
      std::ranges::upper_bound(atlas_begin_faces, face) - atlas_begin_faces.begin() - 1;
  const auto &a = uvs[mesh.faces[face][0]], &b = uvs[mesh.faces[face][1]],
             &c = uvs[mesh.faces[face][2]];
  return std::abs((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2 *
         atlas_pixel_counts[atlas_index];
}

size_t ModelSource::CountResidentBytes() const {
  return std::span(mesh.positions).size_bytes() + std::span(mesh.faces).size_bytes() +
         std::span(mesh.colors).size_bytes() + std::span(uvs).size_bytes();
}

}  // namespace relievo
