#include "fusion/texture/atlas_rendering.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "fusion/texture/rasterization.h"
#include "relievo/core/parallel.h"
#include "relievo/core/resample.h"

namespace relievo {
namespace {

// The coverage of a texel, stored in `Color::padding`. A higher value overwrites a lower one.
enum TexelCoverage : uint8_t { kEmptyTexel, kPaddingTexel, kInteriorTexel };

// Rasterizes the subfaces of one chart that have one selected view.
class ChartRasterizer {
 public:
  ChartRasterizer(const AtlasRenderInputs& inputs, const TextureChart& chart, int view_index,
                  ColorImage& atlas_image)
      : inputs_(inputs), chart_(chart), view_index_(view_index), atlas_image_(atlas_image) {}

  void RenderChart(const ColorImage& source_image) {
    for (const uint32_t face : chart_.face_indices) RasterizeFace(face);
    std::vector<Color> colors(target_texels_.size());
    if (view_index_ >= 0)
      colors = SampleBicubic(source_image, std::move(source_x_), std::move(source_y_));
    const ColorVector gain =
        view_index_ >= 0 ? inputs_.correction.view_gains[view_index_] : ColorVector::Zero();
    for (size_t i = 0; i < target_texels_.size(); ++i) {
      Color color = ToColor(ToColorVector(colors[i]) * gain + color_offsets_[i]);
      color.padding = target_texels_[i]->padding;
      *target_texels_[i] = color;
    }
  }

 private:
  void RasterizeFace(uint32_t face_index) {
    const Mesh& mesh = inputs_.mesh;
    const SubdividedMesh& subdivision = inputs_.subdivision;
    const Mesh::Face& face = mesh.faces[face_index];
    const uint32_t begin_subface = subdivision.subface_offsets[face_index];
    const uint32_t end_subface = subdivision.subface_offsets[face_index + 1];
    const Eigen::Vector3f face_origin = mesh.GetVertex(face[0]);
    Eigen::Matrix<float, 2, 3> corners_px;
    for (int i = 0; i < 3; ++i) corners_px.col(i) = chart_.ProjectToTexel(mesh.GetVertex(face[i]));
    // Renderers interpolate texture coordinates linearly over the face, so the subface corners must
    // use the same affine map.
    const Eigen::Vector3f reciprocal_normal =
        mesh.ComputeAreaNormal(face) / (mesh.ComputeAreaNormal(face).squaredNorm() + 1e-30F);
    const Eigen::Matrix<float, 2, 3> chart_from_world =
        (corners_px.col(1) - corners_px.col(0)) *
            (mesh.GetVertex(face[2]) - face_origin).cross(reciprocal_normal).transpose() +
        (corners_px.col(2) - corners_px.col(0)) *
            reciprocal_normal.cross(mesh.GetVertex(face[1]) - face_origin).transpose();
    for (uint32_t subface = begin_subface; subface < end_subface; ++subface) {
      if (inputs_.correction.selected_views[subface] != view_index_) continue;
      Eigen::Matrix3f positions;
      for (int i = 0; i < 3; ++i)
        positions.col(i) = subdivision.mesh.GetVertex(subdivision.mesh.faces[subface][i]);
      RasterizeSubface(subface, positions,
                       end_subface - begin_subface == 1
                           ? corners_px
                           : (chart_from_world * (positions.colwise() - face_origin)).colwise() +
                                 corners_px.col(0),
                       inputs_.layout.is_seam_face[face_index] != 0 ? kChartPaddingPx : 0.01F);
    }
  }

  // Records a sample for each texel within `padding_px` of `subface`. The columns of `positions`
  // and `corners_px` are its vertices in the mesh frame and in chart coordinates.
  void RasterizeSubface(uint32_t subface, const Eigen::Matrix3f& positions,
                        Eigen::Matrix<float, 2, 3> corners_px, float padding_px) {
    const Eigen::Array2i begin_texel =
        (corners_px.rowwise().minCoeff().array() - padding_px + 0.5F).cast<int>().max(0);
    const Eigen::Array2i end_texel = (corners_px.rowwise().maxCoeff().array() + padding_px + 0.5F)
                                         .cast<int>()
                                         .min(chart_.size_px);
    // All coordinates below are relative to the center of `begin_texel`.
    corners_px.colwise() -= (begin_texel.cast<float>() + 0.5F).matrix();
    const std::optional<Eigen::Matrix3f> exact_transform = ComputeBarycentricTransform(corners_px);
    if (!exact_transform && padding_px < 1) return;
    const Eigen::Matrix3f barycentric_from_texel =
        exact_transform.value_or(Eigen::Vector3f::Constant(1.0F / 3) * Eigen::RowVector3f::UnitZ());
    const Eigen::Array3f barycentric_margin =
        padding_px * barycentric_from_texel.leftCols<2>().rowwise().norm();

    Eigen::Matrix<float, 2, 3> source_corners_px = Eigen::Matrix<float, 2, 3>::Zero();
    Eigen::Matrix<float, 4, 3> corner_color_offsets;
    for (int i = 0; i < 3; ++i) {
      if (view_index_ >= 0) {
        source_corners_px.col(i) =
            inputs_.views[view_index_].ProjectToOriginalImage(positions.col(i)).array() - 0.5F;
      }
      corner_color_offsets.col(i) = inputs_.correction.corner_offsets[subface][i].cast<float>();
    }
    // If the chart is an unscaled crop of the image, the padding continues the image. Otherwise it
    // replicates the edge of the subface.
    const float extrapolation_weight =
        chart_.projection_view != nullptr && chart_.scale == 1 ? 1 : 0;
    source_corners_px -= extrapolation_weight * corners_px;
    for (int y = 0; y < end_texel.y() - begin_texel.y(); ++y) {
      Color* row = &atlas_image_(chart_.atlas_offset_px.x() + begin_texel.x(),
                                 chart_.atlas_offset_px.y() + begin_texel.y() + y);
      const Eigen::Array3f row_barycentric =
          barycentric_from_texel.col(1) * y + barycentric_from_texel.col(2);
      const auto [begin_x, end_x] =
          ClipRowToTriangle(row_barycentric + barycentric_margin, barycentric_from_texel.col(0),
                            end_texel.x() - begin_texel.x());
      for (int x = begin_x; x < end_x; ++x) {
        Eigen::Vector3f barycentric = row_barycentric + barycentric_from_texel.col(0).array() * x;
        const TexelCoverage coverage =
            exact_transform && barycentric.minCoeff() >= 0 ? kInteriorTexel : kPaddingTexel;
        if (row[x].padding >= coverage) continue;
        row[x].padding = coverage;
        if (coverage == kPaddingTexel)
          barycentric = barycentric.cwiseMax(0) / barycentric.cwiseMax(0).sum();
        const Eigen::Vector2f source_px =
            source_corners_px * barycentric + extrapolation_weight * Eigen::Vector2f(x, y);
        source_x_.push_back(source_px.x());
        source_y_.push_back(source_px.y());
        color_offsets_.emplace_back(corner_color_offsets * barycentric);
        target_texels_.push_back(row + x);
      }
    }
  }

  const AtlasRenderInputs& inputs_;
  const TextureChart& chart_;
  int view_index_;
  ColorImage& atlas_image_;
  // Parallel arrays with one element per sample.
  std::vector<float> source_x_, source_y_;
  std::vector<ColorVector> color_offsets_;
  std::vector<Color*> target_texels_;
};

// Fills the empty texels in the rectangle of `chart` with its mean color, because mipmapping blends
// them into the chart.
void FillEmptyTexels(const TextureChart& chart, ColorImage& atlas_image) {
  const auto get_row = [&](int y) {
    return std::span(&atlas_image(chart.atlas_offset_px.x(), chart.atlas_offset_px.y() + y),
                     chart.size_px.x());
  };
  ColorVector sum = ColorVector::Zero();
  float texel_count = 1e-6F;
  for (int y = 0; y < chart.size_px.y(); y += 2) {
    for (const Color color : get_row(y)) {
      sum += ToColorVector(color);
      texel_count += color.padding == kEmptyTexel ? 0 : 1;
    }
  }
  for (int y = 0; y < chart.size_px.y(); ++y)
    std::ranges::replace(get_row(y), Color{}, ToColor(sum / texel_count));
}

}  // namespace

ColorImage RenderAtlas(const AtlasRenderInputs& inputs, const TextureAtlas& atlas) {
  const std::vector<uint32_t>& subface_offsets = inputs.subdivision.subface_offsets;
  std::map<int, std::vector<const TextureChart*>> charts_by_view;
  for (const TextureChart& chart : atlas.charts) {
    // The first face suffices, because only a single-face chart can have several views.
    const uint32_t face = chart.face_indices[0];
    for (uint32_t subface = subface_offsets[face]; subface < subface_offsets[face + 1]; ++subface) {
      std::vector<const TextureChart*>& charts =
          charts_by_view[inputs.correction.selected_views[subface]];
      if (charts.empty() || charts.back() != &chart) charts.push_back(&chart);
    }
  }
  ColorImage atlas_image(atlas.size_px.x(), atlas.size_px.y(), {});
  for (const auto& [view_index, charts] : charts_by_view) {
    const ColorImage source_image =
        view_index < 0 ? ColorImage()
                       : inputs.source.ReadOriginalImage(
                             view_index, inputs.views[view_index].original_camera.width,
                             inputs.views[view_index].original_camera.height);
    ParallelFor(static_cast<int>(charts.size()), [&](int i) {
      ChartRasterizer(inputs, *charts[i], view_index, atlas_image).RenderChart(source_image);
    });
  }
  ParallelFor(static_cast<int>(atlas.charts.size()),
              [&](int i) { FillEmptyTexels(atlas.charts[i], atlas_image); });
  return atlas_image;
}

}  // namespace relievo
