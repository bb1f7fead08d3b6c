#include "mvs/src/marked_plane.h"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "mvs/src/boundary_plane.h"
#include "relievo/core/hash.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

// Returns the point (x, y, inverse depth) of the mark that `cells` contain, if there is one.
std::optional<Eigen::Vector3f> MeasureMark(std::span<const Eigen::Vector2i> cells, Color color,
                                           const ColorImage& image, const DepthMap& depth_map) {
  constexpr size_t kMinPixelCount = 8;
  // A wire or a bird in front of the sky has more contrast.
  constexpr int kMaxContrast = 48;
  std::vector<float> inverse_depths;
  Eigen::Vector2f pixel_sum = Eigen::Vector2f::Zero();
  for (const Eigen::Vector2i& cell : cells) {
    for (int i = 0; i < kRegionCellSizePx * kRegionCellSizePx; ++i) {
      const int x = cell.x() * kRegionCellSizePx + i % kRegionCellSizePx;
      const int y = cell.y() * kRegionCellSizePx + i / kRegionCellSizePx;
      if (std::abs(image(x, y).g - color.g) > kMaxContrast) return std::nullopt;
      if (depth_map.confidence(x, y) < kMinReliableConfidence) continue;
      inverse_depths.push_back(1 / depth_map.depth(x, y));
      pixel_sum += Eigen::Vector2f(x, y);
    }
  }
  if (inverse_depths.size() < kMinPixelCount) return std::nullopt;
  const Eigen::Vector2f pixel = pixel_sum / static_cast<float>(inverse_depths.size());
  return Eigen::Vector3f(pixel.x(), pixel.y(), ComputeMedian(inverse_depths));
}

// Returns whether the source views show the contrast of a mark at `inverse_depth`. Noise, JPEG
// artifacts and sensor dust also get reliable depths, propagated from the region's boundary.
bool IsMarkConfirmed(std::vector<Eigen::Vector2i> cells, float inverse_depth,
                     const TexturelessSegmentation& segmentation, int region_index,
                     const CellViews& views, float inverse_depth_step) {
  constexpr float kMinContrast = 1;  // In gray levels; above the noise of a cell.
  constexpr float kMinRelativePeakHeight = 0.3F;
  constexpr int kMarginCells = ShadingCorrelator::kHighPassRadiusCells + 1;
  Eigen::AlignedBox2i bounds;
  for (const Eigen::Vector2i& cell : cells) bounds.extend(cell);
  for (int y = bounds.min().y() - kMarginCells; y <= bounds.max().y() + kMarginCells; ++y) {
    for (int x = bounds.min().x() - kMarginCells; x <= bounds.max().x() + kMarginCells; ++x) {
      if (segmentation.region_indices.Contains(x, y) &&
          segmentation.region_indices(x, y) == region_index)
        cells.emplace_back(x, y);
    }
  }
  const Eigen::ArrayXf high_pass = ShadingCorrelator(views, cells, INFINITY).reference_high_pass();
  const float contrast = high_pass.abs().maxCoeff();
  if (contrast < kMinContrast) return false;
  const auto [peak_height, infinity_correlation, static_correlation] =
      ShadingCorrelator(views, cells, 2 * contrast)
          .ComputeEvidence(Eigen::ArrayXf::Constant(high_pass.size(), inverse_depth),
                           inverse_depth_step);
  const float max_correlation = high_pass.square().sum() * static_cast<float>(views.sources.size());
  return peak_height.sum() >
         std::max({kMinRelativePeakHeight * max_correlation, 2 * infinity_correlation.sum(),
                   2 * static_correlation.sum()});
}

struct Marks {
  std::vector<Eigen::Vector3f> points;            // (x, y, inverse depth).
  std::vector<Eigen::Vector3f> confirmed_points;  // A subset of `points`.
};

Marks FindMarks(const TexturelessSegmentation& segmentation, int region_index,
                const ColorImage& image, const DepthMap& depth_map, const CellViews& views,
                float inverse_depth_step) {
  constexpr size_t kMaxCellCount = 64;
  Image<uint8_t> is_visited =
      TransformImage(segmentation.region_indices,
                     [&](int index) -> uint8_t { return index == region_index ? 1 : 0; });
  Marks marks;
  for (int y = 0; y < is_visited.height(); ++y) {
    for (int x = 0; x < is_visited.width(); ++x) {
      if (std::exchange(is_visited(x, y), 1) != 0) continue;
      std::vector<Eigen::Vector2i> cells = {{x, y}};
      bool is_enclosed = true;
      for (size_t i = 0; i < cells.size(); ++i) {
        for (int k = 0; k < 9; ++k) {
          const Eigen::Vector2i cell = cells[i] + Eigen::Vector2i(k % 3 - 1, k / 3 - 1);
          if (!is_visited.Contains(cell.x(), cell.y())) {
            is_enclosed = false;
          } else if (std::exchange(is_visited(cell.x(), cell.y()), 1) == 0) {
            cells.push_back(cell);
          }
        }
      }
      if (!is_enclosed || cells.size() > kMaxCellCount) continue;
      const Color color = segmentation.regions[region_index].color;
      const std::optional<Eigen::Vector3f> mark = MeasureMark(cells, color, image, depth_map);
      if (!mark) continue;
      marks.points.push_back(*mark);
      if (IsMarkConfirmed(std::move(cells), mark->z(), segmentation, region_index, views,
                          inverse_depth_step))
        marks.confirmed_points.push_back(*mark);
    }
  }
  return marks;
}

std::vector<Eigen::Vector2f> SelectInlierPixels(std::span<const Eigen::Vector3f> points,
                                                const Eigen::Vector3f& plane, float tolerance) {
  std::vector<Eigen::Vector2f> pixels;
  for (const Eigen::Vector3f& point : points) {
    if (std::abs(ComputePlaneResidual(plane, point)) < tolerance)
      pixels.emplace_back(point.head<2>());
  }
  return pixels;
}

// Tests against the convex hull of `pixels`, approximated by its extent along 16 directions.
std::vector<Eigen::Vector2i> SelectSurroundedCells(std::span<const Eigen::Vector2i> cells,
                                                   std::span<const Eigen::Vector2f> pixels) {
  constexpr int kDirectionCount = 16;
  std::vector<Eigen::Vector2i> selected(cells.begin(), cells.end());
  for (int i = 0; i < kDirectionCount; ++i) {
    const Eigen::Vector2f direction = Eigen::Rotation2Df(2 * std::numbers::pi_v<float> *
                                                         static_cast<float>(i) / kDirectionCount) *
                                      Eigen::Vector2f::UnitX();
    float extent = -INFINITY;
    for (const Eigen::Vector2f& pixel : pixels) extent = std::max(extent, direction.dot(pixel));
    std::erase_if(selected, [&](const Eigen::Vector2i& cell) {
      return direction.dot(GetCellCenterPx(cell)) > extent;
    });
  }
  return selected;
}

}  // namespace

std::optional<MarkedPlane> FitMarkedPlane(const TexturelessSegmentation& segmentation,
                                          int region_index, const ColorImage& image,
                                          const DepthMap& depth_map, const CellViews& views,
                                          float inverse_depth_step, float tolerance) {
  constexpr size_t kMinMarkCount = 2, kMinBoundaryInlierCount = 40;
  constexpr uint32_t kIterationCount = 100;
  constexpr float kMinDoubleAreaPx = 2000;  // Of a sample; a thinner triangle has no reliable tilt.
  const TexturelessRegion& region = segmentation.regions[region_index];
  if (region.boundary_points.size() < kMinBoundaryInlierCount) return std::nullopt;
  const auto [marks, confirmed_marks] =
      FindMarks(segmentation, region_index, image, depth_map, views, inverse_depth_step);
  if (marks.size() < kMinMarkCount) return std::nullopt;
  Eigen::Vector3f best_plane = Eigen::Vector3f::Zero();
  std::vector<Eigen::Vector2f> best_pixels;
  for (uint32_t counter = 0; counter < 3 * kIterationCount; counter += 3) {
    Eigen::Matrix3f sample;
    for (uint32_t i = 0; i < 3; ++i) {
      const std::vector<Eigen::Vector3f>& points = i < 2 ? marks : region.boundary_points;
      sample.row(i) = points[HashUint32(counter + i) % points.size()];
    }
    const std::optional<Eigen::Vector3f> plane = SolvePlane(sample, kMinDoubleAreaPx);
    if (!plane || 2 * SelectInlierPixels(marks, *plane, tolerance).size() <= marks.size()) continue;
    // The boundary includes that of the marks.
    std::vector<Eigen::Vector2f> pixels =
        SelectInlierPixels(region.boundary_points, *plane, tolerance);
    if (pixels.size() <= best_pixels.size()) continue;
    best_plane = *plane;
    best_pixels = std::move(pixels);
  }
  if (best_pixels.size() < kMinBoundaryInlierCount) return std::nullopt;
  if (SelectInlierPixels(confirmed_marks, best_plane, tolerance).size() < kMinMarkCount)
    return std::nullopt;
  return MarkedPlane{best_plane, SelectSurroundedCells(region.cells, best_pixels)};
}

}  // namespace relievo
