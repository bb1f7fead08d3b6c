#pragma once

#include <Eigen/Geometry>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "geo/raster/dsm_window.h"
#include "geo/raster/height_grid.h"
#include "geo/raster/map_view.h"
#include "relievo/core/camera.h"
#include "relievo/core/shutter_compensation.h"
#include "relievo/fusion/valid_region.h"

namespace relievo {

// The contribution of one view to one DSM cell.
struct OrthoSample {
  int16_t x, y;  // In cells of the `DsmWindow`.
  float weight;
  std::array<int8_t, 4> color_offset;
};

// The contribution of one view to a tile. It keeps a reference to the `DsmWindow`.
class OrthoLayer {
 public:
  static constexpr int kMaxIgnoredRadiusCells = 4;

  // Occlusion may be queried only for the cells of `window` in `query_box`.
  OrthoLayer(const MapSource& source, int view_index, const DsmWindow& window,
             const Eigen::AlignedBox2i& query_box)
      : window_(window),
        view_(source, view_index,
              window.CellToMapPoint(
                  window.tile_box.center().x(), window.tile_box.center().y(),
                  window.heights(window.tile_box.center().x(), window.tile_box.center().y()))),
        cam_from_window_(
            (view_.cam_from_map * Eigen::Translation3d(window.CellToMapPoint(0, 0, 0)) *
             Eigen::Scaling(window.grid.cell_size.x(), window.grid.cell_size.y(), 1.0))
                .cast<float>()),
        valid_region_(source.views, view_index),
        nadir_(window.grid.MapPositionToCell(view_.center.head<2>())) {
    const Eigen::Vector2i clamped_nadir =
        nadir_.cwiseMax(0).cwiseMin(window.box.sizes().cast<double>()).cast<int>();
    const Eigen::AlignedBox2i sweep_box = ExpandBox({clamped_nadir, clamped_nadir}, 1)
                                              .merged(query_box)
                                              .intersection(window.grid.GetCellBounds());
    const Eigen::Vector2d viewpoint = nadir_ - sweep_box.min().cast<double>();
    viewshed_box_ = ExpandBox(query_box, kMaxIgnoredRadiusCells).intersection(sweep_box);
    viewshed_depths_ =
        CropToBox(ComputeViewshedDepths(GetSubspan(window.dilated_heights.pixels(), sweep_box),
                                        {viewpoint.x(), viewpoint.y(), view_.center.z()}),
                  viewshed_box_.translated(-sweep_box.min()));
  }

  // Returns how far cell (`x`, `y`) is below the line of sight, in units of the cell size, or
  // infinity if it projects outside the valid image region. Occluders within `ignored_radius_cells`
  // of it are ignored.
  float ComputeOcclusionDepth(int x, int y, int ignored_radius_cells = 0) const {
    constexpr float kMaskMarginPx = 4;
    const Eigen::Vector3f point_in_cam =
        cam_from_window_ * Eigen::Vector3f(x + 0.5F, y + 0.5F, window_.heights(x, y));
    const Eigen::Vector2f pixel = view_.camera.Project(point_in_cam.cast<double>()).cast<float>();
    if (!(point_in_cam.z() > 0) || !valid_region_.ContainsBox({pixel, pixel}, kMaskMarginPx))
      return INFINITY;
    Eigen::Vector2i cell(x, y);
    if (ignored_radius_cells > 0) {
      const Eigen::Vector2d to_nadir = nadir_ - cell.cast<double>();
      cell +=
          (to_nadir * std::min(1.0, ignored_radius_cells / (to_nadir.norm() + 1e-9))).cast<int>();
      cell = cell.cwiseMax(viewshed_box_.min())
                 .cwiseMin(viewshed_box_.max() - Eigen::Vector2i::Ones());
    }
    return (viewshed_depths_(cell.x() - viewshed_box_.min().x(),
                             cell.y() - viewshed_box_.min().y()) +
            window_.dilated_heights(cell.x(), cell.y()) - window_.heights(x, y)) /
           static_cast<float>(window_.grid.cell_size.x());
  }

  // Calls `visit(batch, xs, ys)` for consecutive batches of `samples`. `xs` and `ys` are the
  // zero-based image coordinates, in `camera`, of each sample's orthomosaic pixels in row-major
  // order.
  template <typename Visitor>
  void ForEachProjectedBatch(int pixels_per_cell, const Camera& camera,
                             const std::optional<ShutterMotion>& shutter_motion,
                             Visitor visit) const {
    constexpr size_t kBatchSize = 2048;
    constexpr int kJacobianStrideCells = 8;
    const CameraIntrinsics intrinsics = GetIntrinsics(camera);
    for (size_t start = 0; start < samples.size(); start += kBatchSize) {
      const auto batch =
          std::span(samples).subspan(start, std::min(kBatchSize, samples.size() - start));
      std::vector<float> xs(batch.size() * pixels_per_cell * pixels_per_cell), ys(xs.size());
      size_t index = 0;
      const OrthoSample* jacobian_sample = nullptr;
      Eigen::Vector2f step_x = Eigen::Vector2f::Zero(), step_y = step_x;
      for (const OrthoSample& sample : batch) {
        const auto project_pixel = [&](float x, float y) -> Eigen::Vector2f {
          const Eigen::Vector3f point_in_window(sample.x + x / pixels_per_cell,
                                                sample.y + y / pixels_per_cell,
                                                window_.heights(sample.x, sample.y));
          return ProjectToImage(intrinsics, camera.height, shutter_motion,
                                cam_from_window_ * point_in_window)
                     .array() -
                 0.5F;
        };
        // The projection is approximately affine within a cell, and similar in nearby cells.
        const Eigen::Vector2f first_pixel = project_pixel(0.5F, 0.5F);
        if (pixels_per_cell > 1 && (jacobian_sample == nullptr || jacobian_sample->y != sample.y ||
                                    sample.x - jacobian_sample->x >= kJacobianStrideCells)) {
          jacobian_sample = &sample;
          step_x = project_pixel(1.5F, 0.5F) - first_pixel;
          step_y = project_pixel(0.5F, 1.5F) - first_pixel;
        }
        for (int j = 0; j < pixels_per_cell; ++j) {
          for (int i = 0; i < pixels_per_cell; ++i, ++index) {
            const Eigen::Vector2f pixel = first_pixel + i * step_x + j * step_y;
            xs[index] = pixel.x();
            ys[index] = pixel.y();
          }
        }
      }
      visit(batch, xs, ys);
    }
  }

  std::vector<OrthoSample> samples;

 private:
  const DsmWindow& window_;
  MapView view_;
  Eigen::Affine3f cam_from_window_;
  ValidImageRegion valid_region_;
  Eigen::Vector2d nadir_;             // The camera's nadir point, in cells of the window.
  Eigen::AlignedBox2i viewshed_box_;  // The cells that `viewshed_depths_` covers.
  Image<float> viewshed_depths_;
};

struct OrthoLayers {
  std::map<int, OrthoLayer> by_view_index;
  std::vector<Eigen::Vector2i> occluded_cells;  // Hidden in every view, and so in no layer.
};

// Assigns each cell of the tile to one or more views.
OrthoLayers BuildOrthoLayers(const MapSource& source, const MapPlan& plan, const DsmWindow& window);

// Assigns each of `cells` to the view at `candidate_rank` in the candidate list of its coarse cell,
// unless it is occluded in that view. Returns the layers by view index.
std::map<int, OrthoLayer> BuildFallbackLayers(const MapSource& source, const MapPlan& plan,
                                              const DsmWindow& window,
                                              std::span<const Eigen::Vector2i> cells,
                                              int candidate_rank);

}  // namespace relievo
