#include "fusion/texture/atlas_layout.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "fusion/mesh/topology.h"
#include "relievo/core/parallel.h"
#include "relievo/core/union_find.h"
#include "relievo/fusion/view_selection.h"

namespace relievo {
namespace {

// Adjacent faces with equal labels belong to the same chart.
struct ChartLabel {
  int view_index = -1;
  bool has_multiple_views = false;  // If true, the face forms a chart of its own.
  int bucket = 0;  // The image tile or, without a view, the dominant signed axis of the normal.
  bool operator==(const ChartLabel&) const = default;
};

ChartLabel ComputeChartLabel(const Mesh& mesh, const Mesh::Face& face,
                             std::span<const int> subface_views,
                             std::span<const TextureView> views) {
  constexpr int kTileSizePx = 256;  // Small charts fill more of their bounding rectangles.
  const auto [min_view_index, max_view_index] = std::ranges::minmax(subface_views);
  if (min_view_index != max_view_index) return {max_view_index, true};
  if (max_view_index >= 0) {
    const Eigen::Vector2i tile =
        views[max_view_index].ProjectToOriginalImage(mesh.ComputeCentroid(face)).cast<int>() /
        kTileSizePx;
    return {max_view_index, false, tile.y() << 16 | tile.x()};
  }
  const Eigen::Vector3f normal = mesh.ComputeAreaNormal(face);
  int axis = 0;
  normal.cwiseAbs().maxCoeff(&axis);
  return {-1, false, 2 * axis + (normal[axis] < 0 ? 1 : 0)};
}

// Sets `chart` to an orthographic projection along the mean normal of its faces, with the longest
// edge of its first face horizontal.
void SetPlanarProjection(const Mesh& mesh, const SubdividedMesh& subdivision,
                         std::span<const TextureView> views, TextureChart& chart) {
  constexpr float kTexelsPerUnobservedSubface = 6;
  Eigen::Vector3f normal = Eigen::Vector3f::Zero(), longest_edge = normal;
  float subface_count = 0;
  for (const uint32_t face : chart.face_indices) {
    normal += mesh.ComputeAreaNormal(mesh.faces[face]);
    subface_count += static_cast<float>(subdivision.subface_offsets[face + 1] -
                                        subdivision.subface_offsets[face]);
  }
  const Mesh::Face& first_face = mesh.faces[chart.face_indices[0]];
  for (int i = 0; i < 3; ++i) {
    const Eigen::Vector3f edge =
        mesh.GetVertex(first_face[i]) - mesh.GetVertex(first_face[(i + 1) % 3]);
    if (edge.norm() > longest_edge.norm()) longest_edge = edge;
  }
  chart.plane_origin = mesh.ComputeCentroid(first_face);
  const Eigen::Vector3f y_axis = normal.normalized().cross(longest_edge.normalized()).normalized();
  chart.plane_axes << y_axis.cross(normal.normalized()).transpose(), y_axis.transpose();
  chart.plane_axes *=
      chart.view_index >= 0
          ? static_cast<float>(views[chart.view_index].original_intrinsics.focal_length_px.x()) /
                ((chart.plane_origin - views[chart.view_index].center).norm() + 1e-20F)
          : std::sqrt(2 * kTexelsPerUnobservedSubface * subface_count / (normal.norm() + 1e-20F));
}

// Shelf-packs `charts` into `atlas` by decreasing height. Returns the charts that do not fit in a
// square of `atlas_size_px`.
std::vector<TextureChart> PackShelves(std::vector<TextureChart> charts, int atlas_size_px,
                                      TextureAtlas& atlas) {
  std::ranges::stable_sort(charts, std::greater(),
                           [](const TextureChart& chart) { return chart.size_px.y(); });
  std::vector<TextureChart> unpacked_charts;
  Eigen::Array2i cursor(0, 0);
  atlas.size_px = {0, 0};
  for (TextureChart& chart : charts) {
    chart.atlas_offset_px = cursor.x() + chart.size_px.x() <= atlas_size_px
                                ? cursor
                                : Eigen::Array2i(0, atlas.size_px.y());
    if (chart.atlas_offset_px.y() + chart.size_px.y() > atlas_size_px) {
      unpacked_charts.push_back(std::move(chart));
      continue;
    }
    cursor = chart.atlas_offset_px + Eigen::Array2i(chart.size_px.x(), 0);
    atlas.size_px = atlas.size_px.max(chart.atlas_offset_px + chart.size_px);
    atlas.charts.push_back(std::move(chart));
  }
  return unpacked_charts;
}

}  // namespace

void FitChartRectangle(const Mesh& mesh, int max_atlas_size_px, TextureChart& chart) {
  Eigen::AlignedBox2f bounds;
  for (const uint32_t face : chart.face_indices) {
    for (const uint32_t vertex : mesh.faces[face])
      bounds.extend(chart.ProjectToTexel(mesh.GetVertex(vertex)));
  }
  const float max_extent_px = static_cast<float>(max_atlas_size_px - 2 * kChartPaddingPx - 2);
  chart.scale = max_extent_px / std::max(max_extent_px, bounds.sizes().maxCoeff());
  // An integer translation aligns the texels with the pixels of the image.
  chart.translation_px = kChartPaddingPx - (chart.scale * bounds.min()).array().floor();
  chart.size_px = (chart.scale * bounds.max() + chart.translation_px).array().ceil().cast<int>() +
                  kChartPaddingPx;
}

std::vector<TextureAtlas> PackAtlases(std::vector<TextureChart> charts, int max_atlas_size_px) {
  constexpr double kTargetOccupancy = 0.92;
  std::ranges::stable_sort(charts, {}, &TextureChart::view_index);
  std::vector<TextureAtlas> atlases;
  std::vector<TextureChart> pending_charts;
  for (auto next_chart = charts.begin(); next_chart != charts.end() || !pending_charts.empty();) {
    double texel_count = 0;
    int max_chart_size_px = 0;
    for (size_t i = 0; i < pending_charts.size() ||
                       (next_chart != charts.end() &&
                        texel_count < kTargetOccupancy * max_atlas_size_px * max_atlas_size_px);
         ++i) {
      if (i == pending_charts.size()) pending_charts.push_back(std::move(*next_chart++));
      texel_count += pending_charts[i].size_px.prod();
      max_chart_size_px = std::max(max_chart_size_px, pending_charts[i].size_px.maxCoeff());
    }
    const int atlas_size_px =
        std::min(max_atlas_size_px,
                 max_chart_size_px + static_cast<int>(std::sqrt(texel_count / kTargetOccupancy)));
    pending_charts = PackShelves(std::move(pending_charts), atlas_size_px, atlases.emplace_back());
  }
  return atlases;
}

TexturedSubmesh BuildAtlasSubmesh(const Mesh& mesh, const TextureAtlas& atlas,
                                  const ChartTexelGetter& get_texel) {
  TexturedSubmesh submesh;
  std::vector<uint32_t> original_indices;
  for (const TextureChart& chart : atlas.charts) {
    const auto vertex_offset = static_cast<uint32_t>(submesh.uvs.size());
    const Mesh chart_mesh = ExtractSubmesh(mesh, chart.face_indices, original_indices);
    for (const uint32_t vertex : original_indices) {
      submesh.mesh.positions.push_back(mesh.positions[vertex]);
      Eigen::Array2f::Map(submesh.uvs.emplace_back().data()) =
          (get_texel(chart, vertex).array() + chart.atlas_offset_px.cast<float>()) /
          atlas.size_px.cast<float>();
    }
    for (const auto [a, b, c] : chart_mesh.faces)
      submesh.mesh.faces.push_back({vertex_offset + a, vertex_offset + b, vertex_offset + c});
  }
  return submesh;
}

TexturedSubmesh BuildAtlasSubmesh(const Mesh& mesh, const TextureAtlas& atlas) {
  return BuildAtlasSubmesh(mesh, atlas, [&](const TextureChart& chart, uint32_t vertex) {
    return chart.ProjectToTexel(mesh.GetVertex(vertex));
  });
}

AtlasLayout ComputeAtlasLayout(const Mesh& mesh, const SubdividedMesh& subdivision,
                               std::span<const int> selected_views,
                               std::span<const TextureView> views, int max_atlas_size_px) {
  std::vector<ChartLabel> labels(mesh.faces.size());
  ParallelForBatched(labels.size(), [&](size_t face) {
    const uint32_t first_subface = subdivision.subface_offsets[face];
    const uint32_t subface_count = subdivision.subface_offsets[face + 1] - first_subface;
    labels[face] = ComputeChartLabel(mesh, mesh.faces[face],
                                     selected_views.subspan(first_subface, subface_count), views);
  });
  AtlasLayout layout{.is_seam_face = std::vector<uint8_t>(labels.size())};
  UnionFind components(labels.size());
  const std::vector<NodeNeighbors> adjacency = CornerTable(mesh).ComputeFaceAdjacency();
  for (size_t face = 0; face < labels.size(); ++face) {
    for (const int neighbor : std::span(adjacency[face]).first(3)) {
      if (neighbor >= 0 && !labels[face].has_multiple_views && labels[neighbor] == labels[face]) {
        components.Union(face, neighbor);
      } else {
        layout.is_seam_face[face] = 1;
      }
    }
  }
  std::vector<TextureChart> charts;
  std::vector<uint32_t> chart_index_by_root(labels.size());
  for (uint32_t face = 0; face < labels.size(); ++face) {
    if (components.Find(face) == face) {
      const auto [view_index, has_multiple_views, bucket] = labels[face];
      chart_index_by_root[face] = static_cast<uint32_t>(charts.size());
      charts.push_back(
          {.view_index = view_index,
           .projection_view = view_index < 0 || has_multiple_views ? nullptr : &views[view_index]});
    }
    charts[chart_index_by_root[components.Find(face)]].face_indices.push_back(face);
  }
  ParallelFor(static_cast<int>(charts.size()), [&](int i) {
    if (charts[i].projection_view == nullptr)
      SetPlanarProjection(mesh, subdivision, views, charts[i]);
    FitChartRectangle(mesh, max_atlas_size_px, charts[i]);
  });
  layout.atlases = PackAtlases(std::move(charts), max_atlas_size_px);
  return layout;
}

}  // namespace relievo
