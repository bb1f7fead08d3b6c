#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "fusion/texture/subdivision.h"
#include "fusion/texture/texture_view.h"

namespace relievo {

inline constexpr int kChartPaddingPx = 3;

// A connected set of faces that is parameterized into one rectangle of a texture atlas.
struct TextureChart {
  // Returns the texel coordinates of the surface point `position`, relative to the rectangle.
  Eigen::Vector2f ProjectToTexel(const Eigen::Vector3f& position) const {
    const Eigen::Vector2f projected = projection_view
                                          ? projection_view->ProjectToOriginalImage(position)
                                          : plane_axes * (position - plane_origin);
    return scale * projected + translation_px;
  }

  std::vector<uint32_t> face_indices;
  // The view that textures the chart, or the highest index if there are several; -1 for none.
  int view_index = -1;
  // If set, the chart is parameterized by projection into this view, otherwise onto `plane_axes`.
  const TextureView* projection_view = nullptr;
  Eigen::Matrix<float, 2, 3> plane_axes = Eigen::Matrix<float, 2, 3>::Zero();
  Eigen::Vector3f plane_origin = Eigen::Vector3f::Zero();
  float scale = 1;
  Eigen::Vector2f translation_px = Eigen::Vector2f::Zero();
  Eigen::Array2i size_px{0, 0}, atlas_offset_px{0, 0};
};

struct TextureAtlas {
  Eigen::Array2i size_px;
  std::vector<TextureChart> charts;
};

struct AtlasLayout {
  std::vector<TextureAtlas> atlases;  // Grouped by view, so that each decodes few images.
  std::vector<uint8_t> is_seam_face;  // Per face: 1 if it has an edge on the boundary of its chart.
};

// Sets the scale, translation and size of `chart` so that it fits in an atlas, with padding.
void FitChartRectangle(const Mesh& mesh, int max_atlas_size_px, TextureChart& chart);

// Distributes `charts` over atlases in the order of their view indices.
std::vector<TextureAtlas> PackAtlases(std::vector<TextureChart> charts, int max_atlas_size_px);

// Returns the faces of `mesh` in `atlas` with UV coordinates. Vertices are duplicated at seams.
TexturedSubmesh BuildAtlasSubmesh(const Mesh& mesh, const TextureAtlas& atlas);
// Here `get_texel` replaces `TextureChart::ProjectToTexel`.
using ChartTexelGetter = std::function<Eigen::Vector2f(const TextureChart&, uint32_t vertex)>;
TexturedSubmesh BuildAtlasSubmesh(const Mesh& mesh, const TextureAtlas& atlas,
                                  const ChartTexelGetter& get_texel);

// Segments `mesh` into charts and packs them into atlases of at most `max_atlas_size_px` per side.
// `selected_views` holds a view index, or -1, for each subface of `subdivision`.
AtlasLayout ComputeAtlasLayout(const Mesh& mesh, const SubdividedMesh& subdivision,
                               std::span<const int> selected_views,
                               std::span<const TextureView> views, int max_atlas_size_px);

}  // namespace relievo
