#pragma once

#include <span>
#include <vector>

#include "fusion/texture/atlas_layout.h"
#include "relievo/core/image.h"
#include "relievo/core/surface.h"
#include "relievo/fusion/ray_tracer.h"

namespace relievo {

// Transfers the colors of a detailed surface to the planar charts of its simplification.
class TextureBaker {
 public:
  // The arguments are those of `SimplifyTile`, and must outlive this object.
  TextureBaker(const TexturedModel& submeshes, std::span<const ColorImage> textures);

  // The submeshes as one welded mesh.
  const Mesh& source_mesh() const { return source_mesh_; }

  // `mesh` has the vertices of `source_mesh`. Only the source surface within `max_distance` of
  // `mesh`, along a chart's projection, is sampled.
  ColorImage BakeAtlas(const Mesh& mesh, const TextureAtlas& atlas, float max_distance) const;

 private:
  class FaceSampler;

  FaceSampler CreateSampler(uint32_t source_face) const;
  void BakeChart(const Mesh& mesh, const TextureChart& chart, float max_distance,
                 ImageSpan<Color> texels) const;

  const TexturedModel& submeshes_;
  std::span<const ColorImage> textures_;
  std::vector<uint32_t> begin_faces_;  // For each submesh, in `source_mesh_`.
  Mesh source_mesh_;
  std::vector<uint32_t> corner_by_vertex_;  // Any corner at the vertex, as in `CornerTable`.
  RayTracer ray_tracer_;
};

}  // namespace relievo
