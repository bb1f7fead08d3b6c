#include "geo/raster/coverage.h"

#include <utility>

#include "geo/raster/height_grid.h"
#include "geo/raster/morphology.h"
#include "relievo/geo/boundary.h"

namespace relievo {
namespace {

// The outline is this contour of the blurred mask. It lies about one coarse cell inside the mask,
// so that it does not leave the images.
constexpr float kMinCoverage = 0.67F;

}  // namespace

void ComputeCoverage(const Image<uint8_t>& is_in_frustum, const Image<uint8_t>& is_visible,
                     MapPlan& plan) {
  constexpr int kMaxOcclusionRadiusCells = 3;  // Narrower occlusions are interpolated.
  constexpr float kOutlineStddevCells = 2;
  const Image<uint8_t> is_near_visible = CloseImage(is_visible, kMaxOcclusionRadiusCells);
  Image<float> mask(is_visible.width(), is_visible.height());
  for (size_t i = 0; i < mask.size(); ++i) {
    // One image cannot verify a height.
    const bool is_observed =
        plan.is_measured[i] != 0 || (plan.overlap_counts[i] >= 2 && is_near_visible[i] != 0);
    mask[i] = is_in_frustum[i] != 0 && is_observed ? 1 : 0;
  }
  plan.coverage = BlurImage(std::move(mask), kOutlineStddevCells);
  plan.has_height = TransformImage(
      plan.coverage, [](float coverage) -> uint8_t { return coverage > kMinCoverage ? 1 : 0; });
}

Image<uint8_t> RasterizeCoverage(const MapPlan& plan, const Eigen::AlignedBox2i& box) {
  Image<uint8_t> is_covered = RasterizeBoundary(plan.boundary, plan.dsm_grid().Crop(box));
  const Image<float> coverage = UpsampleGrid(plan.coverage, plan.cells_per_coarse_cell, box);
  std::ranges::transform(is_covered, coverage, is_covered.begin(),
                         [](uint8_t is_inside, float value) -> uint8_t {
                           return value > kMinCoverage ? is_inside : 0;
                         });
  return is_covered;
}

Eigen::AlignedBox2i FindCoveredBounds(const MapPlan& plan, const Eigen::AlignedBox2i& box) {
  const int scale = plan.cells_per_coarse_cell;
  const Eigen::AlignedBox2i coarse_box = ExpandBox({box.min() / scale, box.max() / scale}, 1)
                                             .intersection(plan.coarse_grid.GetCellBounds());
  Eigen::AlignedBox2i bounds;
  for (int y = coarse_box.min().y(); y < coarse_box.max().y(); ++y) {
    for (int x = coarse_box.min().x(); x < coarse_box.max().x(); ++x) {
      if (plan.has_height(x, y) == 0) continue;
      bounds.extend(scale * Eigen::Vector2i(x - 1, y - 1));
      bounds.extend(scale * Eigen::Vector2i(x + 2, y + 2));
    }
  }
  return bounds.clamp(box);
}

}  // namespace relievo
