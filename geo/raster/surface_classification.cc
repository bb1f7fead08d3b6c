#include "geo/raster/surface_classification.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "geo/raster/height_grid.h"
#include "geo/raster/morphology.h"
#include "relievo/core/union_find.h"

namespace relievo {
namespace {

// Returns 1 for the cells that belong to any 3x3 window that a plane fits. The cells at the edges
// and ridges of a roof do.
Image<uint8_t> FindPlanarCells(const Image<float>& heights, float max_rms_m) {
  Image<uint8_t> is_planar(heights.width(), heights.height(), 0);
  for (int y = 1; y + 1 < heights.height(); ++y) {
    for (int x = 1; x + 1 < heights.width(); ++x) {
      Eigen::Array33f window;
      for (int i = 0; i < 9; ++i) window(i % 3, i / 3) = heights(x + i % 3 - 1, y + i / 3 - 1);
      window -= window.mean();
      const float moment_x = (window.row(2) - window.row(0)).sum();
      const float moment_y = (window.col(2) - window.col(0)).sum();
      const float squared_residual =
          window.square().sum() - (moment_x * moment_x + moment_y * moment_y) / 6;
      is_planar(x, y) = squared_residual < 9 * max_rms_m * max_rms_m ? 1 : 0;
    }
  }
  return DilateImage(std::move(is_planar));
}

// Returns 1 for the planar cells that form continuous surfaces of at least `min_cell_count` cells.
Image<uint8_t> FindPlanarSurfaces(const Image<float>& heights, float cell_size_m,
                                  float max_rms_cells, uint32_t min_cell_count) {
  Image<uint8_t> is_planar = FindPlanarCells(heights, max_rms_cells * cell_size_m);
  UnionFind surfaces(heights.size());
  const auto join_if_continuous = [&](size_t i, size_t neighbor) {
    if (is_planar[i] != 0 && is_planar[neighbor] != 0 &&
        std::abs(heights[i] - heights[neighbor]) < 1.5F * cell_size_m)
      surfaces.Union(i, neighbor);
  };
  const size_t width = heights.width();
  for (size_t i = 0; i < heights.size(); ++i) {
    if (i % width > 0) join_if_continuous(i - 1, i);
    if (i >= width) join_if_continuous(i - width, i);
  }
  std::vector<uint32_t> cell_counts(heights.size());
  for (size_t i = 0; i < heights.size(); ++i) ++cell_counts[surfaces.Find(i)];
  for (size_t i = 0; i < heights.size(); ++i)
    is_planar[i] = cell_counts[surfaces.Find(i)] >= min_cell_count ? 1 : 0;
  return is_planar;
}

// Foliage has planar patches by chance, but they are neither large nor exact.
Image<uint8_t> FindSmoothSurfaces(const Image<float>& heights, float cell_size_m) {
  constexpr uint32_t kLargeCellCount = 64;
  constexpr float kMinAreaM2 = 12;  // That of a shed.
  const auto small_cell_count = static_cast<uint32_t>(
      std::clamp<float>(kMinAreaM2 / (cell_size_m * cell_size_m), 12, kLargeCellCount));
  Image<uint8_t> is_smooth = FindPlanarSurfaces(heights, cell_size_m, 0.1F, kLargeCellCount);
  const Image<uint8_t> is_exact = FindPlanarSurfaces(heights, cell_size_m, 0.03F, small_cell_count);
  for (size_t i = 0; i < is_smooth.size(); ++i) is_smooth[i] |= is_exact[i];
  return is_smooth;
}

// Classifies the cells near a drop from the cells of `is_roof`, unless they overhang it.
Image<SurfaceClass> ClassifyRoofEdges(const Image<float>& heights, const Image<uint8_t>& is_roof,
                                      float cell_size_m) {
  constexpr int kRadiusCells = 3;
  const float min_step_m = (kRadiusCells + 1) * cell_size_m;
  const Image<float> base_heights = ErodeImage(InterpolateHoles(heights), kRadiusCells);
  Image<float> edge_heights(heights.width(), heights.height());
  for (size_t i = 0; i < heights.size(); ++i) {
    edge_heights[i] =
        is_roof[i] != 0 && heights[i] > base_heights[i] + min_step_m ? heights[i] : -INFINITY;
  }
  edge_heights = DilateImage(std::move(edge_heights), kRadiusCells);
  Image<SurfaceClass> classes(heights.width(), heights.height(), SurfaceClass::kOther);
  for (size_t i = 0; i < heights.size(); ++i) {
    if (std::isinf(edge_heights[i]) || heights[i] > edge_heights[i] + min_step_m) continue;
    classes[i] = heights[i] > edge_heights[i] - min_step_m ? SurfaceClass::kRoofEdge
                                                           : SurfaceClass::kWallBase;
  }
  return classes;
}

}  // namespace

Image<SurfaceClass> ClassifySurfaces(const Image<float>& heights,
                                     const Image<uint8_t>& is_imprecise,
                                     const Image<uint8_t>& is_thick, float cell_size_m) {
  constexpr float kVoteStddevCells = 2;
  constexpr float kMinRoughFraction = 0.35F;
  constexpr int kGrowthRadiusCells = 8;
  const Image<uint8_t> is_smooth = FindSmoothSurfaces(heights, cell_size_m);
  Image<uint8_t> is_precise_and_smooth = is_smooth;
  for (size_t i = 0; i < heights.size(); ++i) is_precise_and_smooth[i] &= is_imprecise[i] ^ 1;
  Image<SurfaceClass> classes = ClassifyRoofEdges(heights, is_precise_and_smooth, cell_size_m);
  const auto may_be_canopy = [&](size_t i) {
    return is_smooth[i] == 0 && classes[i] == SurfaceClass::kOther;
  };
  Image<float> votes(heights.width(), heights.height());
  for (size_t i = 0; i < votes.size(); ++i) {
    const bool is_rough = may_be_canopy(i) && (is_imprecise[i] != 0 || is_thick[i] != 0);
    votes[i] = std::isnan(heights[i]) ? NAN : static_cast<float>(is_rough);
  }
  Image<uint8_t> is_canopy =
      TransformImage(BlurImage(InterpolateHoles(std::move(votes)), kVoteStddevCells),
                     [](float vote) -> uint8_t { return vote > kMinRoughFraction ? 1 : 0; });
  // An imprecise surface above another is a fragment of a crown, however small.
  for (size_t i = 0; i < is_canopy.size(); ++i) {
    if (may_be_canopy(i) && is_imprecise[i] != 0 && is_thick[i] != 0) is_canopy[i] = 1;
  }
  for (int step = 0; step < kGrowthRadiusCells; ++step) {
    is_canopy = DilateImage(std::move(is_canopy));
    for (size_t i = 0; i < is_canopy.size(); ++i)
      is_canopy[i] = may_be_canopy(i) ? is_canopy[i] : 0;
  }
  for (size_t i = 0; i < classes.size(); ++i) {
    if (is_canopy[i] != 0) classes[i] = SurfaceClass::kCanopy;
  }
  return classes;
}

}  // namespace relievo
