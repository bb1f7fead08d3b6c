#include <algorithm>
#include <utility>
#include <vector>

#include "fusion/lod/tile_atlas.h"
#include "fusion/mesh/topology.h"
#include "relievo/core/union_find.h"
#include "relievo/fusion/tile_content.h"

namespace relievo {
namespace {

// Returns the connected components of `mesh`. The `translation_px` of each maps `texel_positions`
// to its rectangle.
std::vector<TextureChart> FindExistingCharts(const Mesh& mesh,
                                             std::span<const Eigen::Array2f> texel_positions,
                                             const Eigen::Array2i& atlas_size_px) {
  UnionFind components(mesh.positions.size());
  for (const auto [a, b, c] : mesh.faces) {
    components.Union(a, b);
    components.Union(a, c);
  }
  std::vector<TextureChart> charts;
  std::vector<int> chart_index_by_root(mesh.positions.size(), -1);
  for (uint32_t face = 0; face < mesh.faces.size(); ++face) {
    int& chart_index = chart_index_by_root[components.Find(mesh.faces[face][0])];
    if (chart_index < 0) {
      chart_index = static_cast<int>(charts.size());
      charts.emplace_back();
    }
    charts[chart_index].face_indices.push_back(face);
  }
  for (TextureChart& chart : charts) {
    Eigen::AlignedBox2f bounds;
    for (const uint32_t face : chart.face_indices) {
      for (const uint32_t vertex : mesh.faces[face])
        bounds.extend(texel_positions[vertex].matrix());
    }
    const Eigen::Array2i begin_px = (bounds.min().array().cast<int>() - kChartPaddingPx).max(0);
    chart.size_px =
        (bounds.max().array().ceil().cast<int>() + kChartPaddingPx).min(atlas_size_px) - begin_px;
    chart.translation_px = -begin_px.cast<float>();
  }
  return charts;
}

}  // namespace

TexturedModel ExtractTexturedFaces(const Mesh& mesh, std::span<const std::array<float, 2>> uvs,
                                   std::span<const uint32_t> face_indices, const ColorImage& atlas,
                                   const AtlasEncoder& encode_atlas) {
  std::vector<uint32_t> original_indices;
  const Mesh part = ExtractSubmesh(mesh, face_indices, original_indices);
  const Eigen::Array2i size_px(atlas.width(), atlas.height());
  std::vector<Eigen::Array2f> texel_positions;
  texel_positions.reserve(original_indices.size());
  for (const uint32_t vertex : original_indices)
    texel_positions.emplace_back(Eigen::Array2f(uvs[vertex].data()) * size_px.cast<float>());

  TexturedModel model;
  for (const TextureAtlas& layout :
       PackTileAtlases(FindExistingCharts(part, texel_positions, size_px), size_px.maxCoeff())) {
    ColorImage image(layout.size_px.x(), layout.size_px.y(), kUnusedTexelColor);
    for (const TextureChart& chart : layout.charts) {
      const Eigen::Vector2i begin_px = -chart.translation_px.cast<int>();
      for (int y = 0; y < chart.size_px.y(); ++y) {
        std::copy_n(&atlas(begin_px.x(), begin_px.y() + y), chart.size_px.x(),
                    &image(chart.atlas_offset_px.x(), chart.atlas_offset_px.y() + y));
      }
    }
    model.push_back(
        BuildAtlasSubmesh(part, layout, [&](const TextureChart& chart, uint32_t vertex) {
          return Eigen::Vector2f(texel_positions[vertex].matrix() + chart.translation_px);
        }));
    model.back().texture_jpeg = encode_atlas(image);
  }
  return model;
}

Mesh ExtractColoredFaces(const Mesh& mesh, std::span<const uint32_t> face_indices) {
  std::vector<uint32_t> original_indices;
  Mesh part = ExtractSubmesh(mesh, face_indices, original_indices);
  for (const uint32_t vertex : original_indices) part.colors.push_back(mesh.colors[vertex]);
  return part;
}

}  // namespace relievo
