#include "fusion/lod/texture_baker.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "fusion/lod/tile_atlas.h"
#include "fusion/lod/welding.h"
#include "fusion/texture/rasterization.h"
#include "relievo/core/parallel.h"
#include "relievo/fusion/color_vector.h"

// A ray finds the source face at a texel. That whole face is then rasterized, so most texels need
// no ray.
namespace relievo {
namespace {

// `Color::padding` holds this value minus the distance to the nearest sampled texel, or 0.
constexpr uint8_t kSampledTexel = 255;

Mesh MergeSubmeshes(const TexturedModel& submeshes) {
  Mesh mesh;
  for (const TexturedSubmesh& submesh : submeshes) {
    const auto offset = static_cast<uint32_t>(mesh.positions.size());
    mesh.positions.append_range(submesh.mesh.positions);
    for (const auto [a, b, c] : submesh.mesh.faces)
      mesh.faces.push_back({offset + a, offset + b, offset + c});
  }
  return WeldVertices(mesh);
}

// Calls `visit(x, y, barycentric)` for the texels of an image of `size_px` whose centers are within
// `margin_px` of the triangle `corners_px`.
template <typename Visit>
void ForEachCoveredTexel(const Eigen::Matrix<float, 2, 3>& corners_px, float margin_px,
                         const Eigen::Array2i& size_px, Visit visit) {
  const Eigen::Array2f max_px = size_px.cast<float>();
  const Eigen::Array2i begin_px =
      (corners_px.rowwise().minCoeff().array() - margin_px + 0.5F).max(0).min(max_px).cast<int>();
  const Eigen::Array2i end_px =
      (corners_px.rowwise().maxCoeff().array() + margin_px + 0.5F).max(0).min(max_px).cast<int>();
  const std::optional<Eigen::Matrix3f> transform =
      ComputeBarycentricTransform(corners_px.colwise() - (begin_px.cast<float>() + 0.5F).matrix());
  if (!transform) return;
  const Eigen::Array3f margin = margin_px * transform->leftCols<2>().rowwise().norm();
  for (int y = begin_px.y(); y < end_px.y(); ++y) {
    const Eigen::Array3f row_barycentric =
        transform->col(1) * (y - begin_px.y()) + transform->col(2);
    const auto [begin_x, end_x] =
        ClipRowToTriangle(row_barycentric + margin, transform->col(0), end_px.x() - begin_px.x());
    for (int x = begin_x; x < end_x; ++x)
      visit(begin_px.x() + x, y, Eigen::Vector3f(row_barycentric.matrix() + transform->col(0) * x));
  }
}

// Gives each other texel the color of the nearest sampled one, by the L1 distance.
void PropagateSampledTexels(ImageSpan<Color> texels) {
  const auto update = [](Color& texel, Color neighbor) {
    if (neighbor.padding <= texel.padding + 1) return;
    texel = neighbor;
    --texel.padding;
  };
  for (const int step : {1, -1}) {
    const int first_x = step > 0 ? 0 : texels.width - 1, first_y = step > 0 ? 0 : texels.height - 1;
    for (int y = first_y; y >= 0 && y < texels.height; y += step) {
      for (int x = first_x; x >= 0 && x < texels.width; x += step) {
        if (texels(x, y).padding == kSampledTexel) continue;
        if (x != first_x) update(texels(x, y), texels(x - step, y));
        if (y != first_y) update(texels(x, y), texels(x, y - step));
      }
    }
  }
}

}  // namespace

class TextureBaker::FaceSampler {
 public:
  FaceSampler(const TexturedSubmesh& submesh, const ColorImage& texture, const Mesh::Face& face)
      : texture_(texture) {
    for (int i = 0; i < 3; ++i) {
      if (texture.empty()) {
        const auto [red, green, blue] = submesh.mesh.colors[face[i]];
        corner_values_.col(i) = ToColorVector({red, green, blue});
      } else {
        const auto [u, v] = submesh.uvs[face[i]];
        corner_values_.col(i) << u * texture.width() - 0.5F, v * texture.height() - 0.5F, 0, 0;
      }
    }
  }

  Color Sample(const Eigen::Vector3f& barycentric) const {
    const Eigen::Array4f value = corner_values_ * barycentric;
    if (texture_.empty()) return ToColor(value);
    const int x = static_cast<int>(value.x()), y = static_cast<int>(value.y());
    const auto sample_row = [&](int row) -> ColorVector {
      const ColorVector left = ToColorVector(texture_.AtClamped(x, row));
      return left + (value.x() - x) * (ToColorVector(texture_.AtClamped(x + 1, row)) - left);
    };
    const ColorVector top = sample_row(y);
    return ToColor(top + (value.y() - y) * (sample_row(y + 1) - top));
  }

 private:
  const ColorImage& texture_;
  Eigen::Matrix<float, 4, 3> corner_values_;  // Colors, or pixel coordinates in `texture_`.
};

TextureBaker::TextureBaker(const TexturedModel& submeshes, std::span<const ColorImage> textures)
    : submeshes_(submeshes),
      textures_(textures),
      begin_faces_{0},
      source_mesh_(MergeSubmeshes(submeshes)),
      corner_by_vertex_(source_mesh_.positions.size()),
      ray_tracer_(source_mesh_) {
  for (const TexturedSubmesh& submesh : submeshes)
    begin_faces_.push_back(begin_faces_.back() + submesh.mesh.faces.size());
  for (uint32_t corner = 0; corner < 3 * source_mesh_.faces.size(); ++corner)
    corner_by_vertex_[source_mesh_.faces[corner / 3][corner % 3]] = corner;
}

TextureBaker::FaceSampler TextureBaker::CreateSampler(uint32_t source_face) const {
  const size_t index =
      std::ranges::upper_bound(begin_faces_, source_face) - begin_faces_.begin() - 1;
  return {submeshes_[index], textures_[index],
          submeshes_[index].mesh.faces[source_face - begin_faces_[index]]};
}

void TextureBaker::BakeChart(const Mesh& mesh, const TextureChart& chart, float max_distance,
                             ImageSpan<Color> texels) const {
  constexpr float kBilinearMarginPx = 1, kRoundingMarginPx = 0.01F;
  const float squared_scale = chart.plane_axes.row(0).squaredNorm();
  const Eigen::Vector3f normal =
      chart.plane_axes.row(0).cross(chart.plane_axes.row(1)) / squared_scale;
  // Calls `visit(x, y, barycentric, height)`, where the height is along `normal`.
  const auto rasterize = [&](const Mesh::Face& face, float margin_px, auto visit) {
    Eigen::Matrix<float, 2, 3> corners_px;
    Eigen::Vector3f corner_heights;
    for (int i = 0; i < 3; ++i) {
      corners_px.col(i) = chart.ProjectToTexel(mesh.GetVertex(face[i]));
      corner_heights[i] = normal.dot(mesh.GetVertex(face[i]) - chart.plane_origin);
    }
    const float min_height = corner_heights.minCoeff(), max_height = corner_heights.maxCoeff();
    ForEachCoveredTexel(corners_px, margin_px, chart.size_px,
                        [&](int x, int y, const Eigen::Vector3f& barycentric) {
                          visit(
                              x, y, barycentric,
                              std::clamp(corner_heights.dot(barycentric), min_height, max_height));
                        });
  };

  Image<float> heights(texels.width, texels.height, -INFINITY);
  for (const uint32_t face : chart.face_indices) {
    rasterize(mesh.faces[face], kBilinearMarginPx,
              [&](int x, int y, const Eigen::Vector3f& /*barycentric*/, float height) {
                heights(x, y) = std::max(heights(x, y), height);
              });
  }

  // A chart that no ray hits takes the color of one of its vertices.
  const uint32_t corner = corner_by_vertex_[mesh.faces[chart.face_indices[0]][0]];
  Color vertex_color = CreateSampler(corner / 3).Sample(Eigen::Vector3f::Unit(corner % 3));
  vertex_color.padding = 0;
  for (int y = 0; y < texels.height; ++y) std::fill_n(&texels(0, y), texels.width, vertex_color);

  const Eigen::Matrix<float, 3, 2> offset_from_texel =
      chart.plane_axes.transpose() / (squared_scale * chart.scale);
  for (int y = 0; y < texels.height; ++y) {
    for (int x = 0; x < texels.width; ++x) {
      if (texels(x, y).padding == kSampledTexel || heights(x, y) == -INFINITY) continue;
      const std::optional<RayTracer::Hit> hit = ray_tracer_.CastRay(
          chart.plane_origin + (heights(x, y) + max_distance) * normal +
              offset_from_texel * (Eigen::Vector2f(x + 0.5F, y + 0.5F) - chart.translation_px),
          -normal);
      if (!hit || hit->distance > 2 * max_distance) continue;
      const FaceSampler sampler = CreateSampler(hit->face_index);
      texels(x, y) = sampler.Sample({1 - hit->u - hit->v, hit->u, hit->v});
      rasterize(source_mesh_.faces[hit->face_index], kRoundingMarginPx,
                [&](int face_x, int face_y, const Eigen::Vector3f& barycentric, float height) {
                  Color& texel = texels(face_x, face_y);
                  if (texel.padding != kSampledTexel &&
                      std::abs(height - heights(face_x, face_y)) <= max_distance)
                    texel = sampler.Sample(barycentric);
                });
    }
  }
  PropagateSampledTexels(texels);
}

ColorImage TextureBaker::BakeAtlas(const Mesh& mesh, const TextureAtlas& atlas,
                                   float max_distance) const {
  ColorImage image(atlas.size_px.x(), atlas.size_px.y(), kUnusedTexelColor);
  ParallelFor(static_cast<int>(atlas.charts.size()), [&](int i) {
    const TextureChart& chart = atlas.charts[i];
    BakeChart(mesh, chart, max_distance,
              {&image(chart.atlas_offset_px.x(), chart.atlas_offset_px.y()), chart.size_px.x(),
               chart.size_px.y(), image.width()});
  });
  return image;
}

}  // namespace relievo
