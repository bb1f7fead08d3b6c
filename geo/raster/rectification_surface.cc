#include "geo/raster/rectification_surface.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "geo/raster/height_grid.h"
#include "geo/raster/morphology.h"

namespace relievo {
namespace {

bool IsCanopy(SurfaceClass surface_class) { return surface_class == SurfaceClass::kCanopy; }

// Returns, for the DSM cells of `box`, the maximum coarse rectification height nearby.
Image<float> ComputeLocalMaxima(const MapPlan& plan, const Eigen::AlignedBox2i& box) {
  constexpr int kRadiusCells = 2;
  const int scale = plan.cells_per_coarse_cell;
  const Eigen::AlignedBox2i coarse_box =
      ExpandBox({box.min() / scale, box.max() / scale}, kRadiusCells + 2)
          .intersection(plan.coarse_grid.GetCellBounds());
  return UpsampleGrid(DilateImage(CropToBox(plan.rectification_heights, coarse_box), kRadiusCells),
                      scale, box.translated(-scale * coarse_box.min()));
}

}  // namespace

Image<float> ComputeCoarseRectificationHeights(const MapPlan& plan) {
  constexpr float kMaxSlope = 0.4F;
  constexpr int kMaxGapRadiusCells = 3;
  const Image<float> closed_heights = CloseImage(plan.max_heights, kMaxGapRadiusCells);
  const Image<float> blurred_heights = BlurImage(closed_heights, 2);
  Image<float> heights = plan.max_heights;
  for (size_t i = 0; i < heights.size(); ++i) {
    if (IsCanopy(plan.surface_classes[i]))
      heights[i] = std::min(closed_heights[i], blurred_heights[i]);
  }
  LimitSlope(
      kMaxSlope * static_cast<float>(plan.coarse_grid.cell_size.x()),
      [&](int x, int y) { return IsCanopy(plan.surface_classes(x, y)); }, heights);
  // Lowering a canopy can leave single cells of its outline standing.
  const Image<float> medians = ApplyMedianFilter(heights, 1);
  for (size_t i = 0; i < heights.size(); ++i) {
    if (plan.surface_classes[i] == SurfaceClass::kOther &&
        heights[i] > medians[i] + 4 * plan.coarse_grid.cell_size.x())
      heights[i] = medians[i];
  }
  return heights;
}

Image<float> ComputeRectificationHeights(const MapPlan& plan, const Eigen::AlignedBox2i& box,
                                         Image<float> dsm) {
  // The outline of a roof is uncertain by a few cells. If the surface extends beyond it, the edge
  // comes straight from one image, instead of following the outline and repeating on the ground.
  constexpr int kNotchRadiusCells = 4, kRoofMarginCells = 1;
  constexpr float kMinStepCells = 8;
  const auto min_step_m = static_cast<float>(kMinStepCells * plan.dsm_grid().cell_size.x());
  const Image<float> extended_heights =
      ErodeImage(DilateImage(dsm, kNotchRadiusCells + kRoofMarginCells), kNotchRadiusCells);
  const Image<float> canopy_heights =
      UpsampleGrid(plan.rectification_heights, plan.cells_per_coarse_cell, box);
  const Image<float> canopy_weights =
      UpsampleGrid(plan.surface_classes, plan.cells_per_coarse_cell, box, IsCanopy);
  const Image<float> local_maxima = ComputeLocalMaxima(plan, box);
  for (size_t i = 0; i < dsm.size(); ++i) {
    const float height = extended_heights[i] > dsm[i] + min_step_m ? extended_heights[i] : dsm[i];
    // A spike that is too narrow for the coarse grid, such as a twig, would become a detached
    // patch.
    const bool is_spike = height > local_maxima[i] + 4 * min_step_m;
    // A blend across a step would shear the image.
    const bool is_step = std::abs(height - canopy_heights[i]) > min_step_m;
    const float weight = is_step ? static_cast<float>(is_spike || canopy_weights[i] > 0)
                                 : std::min(1.0F, 2 * canopy_weights[i]);
    dsm[i] = height + weight * (canopy_heights[i] - height);
  }
  return dsm;
}

}  // namespace relievo
