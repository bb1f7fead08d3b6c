#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

#include "geo/measure/base_fit.h"
#include "geo/measure/polylines.h"
#include "geo/raster/height_grid.h"
#include "geo/raster/nearest_cells.h"
#include "relievo/core/cancellation.h"
#include "relievo/core/error.h"
#include "relievo/geo/measurement.h"

namespace relievo {
namespace {

constexpr double kMaxMissingAreaFraction = 1.0 / 3;

[[noreturn]] void ThrowMissingHeights(double missing_fraction) {
  throw Error("{:.0f}% of its area has no height (limit {:.0f}%)", 100 * missing_fraction,
              100 * kMaxMissingAreaFraction);
}

// Returns the cells around `polygon`. Throws, before any is read, if most are outside `grid`.
Eigen::AlignedBox2i FindPolygonWindow(const MapGrid& grid, const MeasuredShape& polygon) {
  constexpr double kMaxWindowSizeRatio = 4;
  Eigen::AlignedBox2d bounds;
  for (const PolygonRing& ring : polygon.outlines) {
    for (const Eigen::Vector2d& vertex : ring) bounds.extend(grid.MapPositionToCell(vertex));
  }
  const Eigen::AlignedBox2d grid_bounds = grid.GetCellBounds().cast<double>();
  if (!bounds.intersects(grid_bounds)) throw Error("it is outside the surface");
  if (bounds.sizes().maxCoeff() > kMaxWindowSizeRatio * grid_bounds.sizes().maxCoeff())
    throw Error("most of it is outside the surface");
  return {bounds.min().array().floor().cast<int>() - 1,
          bounds.max().array().ceil().cast<int>() + 1};
}

// Integrates the surface minus the base in blocks. A coarse copy of bounded size serves to
// interpolate the gaps.
class VolumeIntegrator {
 public:
  VolumeIntegrator(const MapGrid& grid, const Eigen::AlignedBox2i& window, double cell_area_m2)
      : window_(window),
        cell_area_m2_(cell_area_m2),
        factor_(1 + static_cast<int>(std::sqrt(window.sizes().cast<double>().prod()) /
                                     kCoarseSideCells)),
        coarse_grid_{grid.Crop(window).origin, grid.cell_size * factor_,
                     window.sizes().x() / factor_ + 1, window.sizes().y() / factor_ + 1},
        coarse_cells_(coarse_grid_.width, coarse_grid_.height, CoarseCell()) {}

  void AddBlock(const Eigen::AlignedBox2i& block, const Image<double>& coverage,
                const Image<float>& differences_m, Volume& volume) {
    const Eigen::Vector2i offset = block.min() - window_.min();
    for (int y = 0; y < coverage.height(); ++y) {
      for (int x = 0; x < coverage.width(); ++x) {
        CoarseCell& cell = coarse_cells_((offset.x() + x) / factor_, (offset.y() + y) / factor_);
        const double area_m2 = cell_area_m2_ * coverage(x, y);
        const float difference_m = differences_m(x, y);
        if (std::isnan(difference_m)) {
          cell.missing_area_m2 += static_cast<float>(area_m2);
          missing_area_m2_ += area_m2;
          continue;
        }
        cell.difference_sum_m += difference_m;
        cell.valid_count += 1;
        cell.valid_area_m2 += static_cast<float>(area_m2);
        AddPrism(area_m2, difference_m, volume);
        valid_area_m2_ += area_m2;
        square_sum_m4_ += area_m2 * difference_m * difference_m;
      }
    }
  }

  // Call it after the last block.
  void AddGaps(const SurfaceErrorModel& errors, Volume& volume) const {
    volume.missing_fraction = missing_area_m2_ / volume.area_m2;
    if (!(volume.missing_fraction <= kMaxMissingAreaFraction) || valid_area_m2_ == 0)
      ThrowMissingHeights(volume.missing_fraction);
    const double mean_m = volume.GetNetVolumeM3() / valid_area_m2_;
    const double relief_m =
        std::sqrt(std::max(0.0, square_sum_m4_ / valid_area_m2_ - mean_m * mean_m));
    Image<float> differences_m = TransformImage(coarse_cells_, [](const CoarseCell& cell) {
      return cell.valid_count > 0 ? cell.difference_sum_m / cell.valid_count : NAN;
    });
    if (missing_area_m2_ > 0) {
      const Image<float> filled_m = InterpolateHoles(differences_m);
      for (size_t i = 0; i < filled_m.size(); ++i)
        AddPrism(coarse_cells_[i].missing_area_m2, filled_m[i], volume);
    }
    for (int y = 0; y < coarse_grid_.height && errors.is_measured; ++y) {
      for (int x = 0; x < coarse_grid_.width; ++x) {
        if (errors.is_measured(coarse_grid_.CellToMapPosition({x + 0.5, y + 0.5}))) continue;
        differences_m(x, y) = NAN;
        volume.interpolated_fraction += coarse_cells_(x, y).valid_area_m2 / volume.area_m2;
      }
    }
    volume.gap_stddev_m3 = EstimateGapStddevM3(differences_m, relief_m);
  }

 private:
  static constexpr double kCoarseSideCells = 1024;

  struct CoarseCell {
    float difference_sum_m = 0, valid_count = 0, valid_area_m2 = 0, missing_area_m2 = 0;
  };

  static void AddPrism(double area_m2, double height_m, Volume& volume) {
    (height_m > 0 ? volume.cut_m3 : volume.fill_m3) += area_m2 * std::abs(height_m);
  }

  // An interpolated height's error grows with its distance from a measured one, up to `relief_m`.
  // All these errors may have the same sign.
  double EstimateGapStddevM3(const Image<float>& measured_m, double relief_m) const {
    constexpr double kErrorPerDistance = 0.3;  // Half the slope of loose material.
    const auto is_missing = [](float difference_m) { return std::isnan(difference_m); };
    if (std::ranges::all_of(measured_m, is_missing))
      return (valid_area_m2_ + missing_area_m2_) * relief_m;
    const double coarse_cell_size_m = factor_ * std::sqrt(cell_area_m2_);
    const Image<GridCell> nearest_cells = FindNearestValidCells(measured_m);
    double stddev_m3 = 0;
    for (int y = 0; y < measured_m.height(); ++y) {
      for (int x = 0; x < measured_m.width(); ++x) {
        if (!is_missing(measured_m(x, y))) continue;
        const double distance_m =
            coarse_cell_size_m * std::hypot(nearest_cells(x, y).x - x, nearest_cells(x, y).y - y);
        stddev_m3 += (coarse_cells_(x, y).valid_area_m2 + coarse_cells_(x, y).missing_area_m2) *
                     std::min(relief_m, kErrorPerDistance * distance_m);
      }
    }
    return stddev_m3;
  }

  Eigen::AlignedBox2i window_;
  double cell_area_m2_;
  int factor_;
  MapGrid coarse_grid_;
  Image<CoarseCell> coarse_cells_;
  double valid_area_m2_ = 0, missing_area_m2_ = 0, square_sum_m4_ = 0;
};

Image<float> ReadHeightsAboveBase(const HeightField& surface, const BaseSurface& base,
                                  const BaseFit& fit, const Eigen::AlignedBox2i& block) {
  Image<float> heights_m = surface.read_window(block);
  if (base.field.read_window) {
    std::ranges::transform(heights_m, base.field.read_window(block), heights_m.begin(),
                           std::minus());
    return heights_m;
  }
  const MapGrid grid = surface.grid.Crop(block);
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; ++x) {
      heights_m(x, y) = static_cast<float>(
          heights_m(x, y) - fit.GetPlaneHeightM(grid.CellToMapPosition({x + 0.5, y + 0.5})));
    }
  }
  return heights_m;
}

// The heights of dense matching err by about half a cell, and together over a matching window and
// its neighbors. A bias that depends on the slope and the texture does not average out at all.
double EstimateSurfaceStddevM3(double area_m2, double cell_size_m) {
  constexpr double kNoiseCells = 0.5, kBiasCells = 0.1, kCorrelationLengthCells = 20;
  const double independent_count =
      std::max(1.0, area_m2 / std::pow(kCorrelationLengthCells * cell_size_m, 2));
  return area_m2 * cell_size_m * std::hypot(kBiasCells, kNoiseCells / std::sqrt(independent_count));
}

void SetPolygonSize(const MeasuredShape& polygon, Volume& volume) {
  for (const auto& [rings, sign] :
       {std::pair(&polygon.outlines, 1), std::pair(&polygon.holes, -1)}) {
    for (const PolygonRing& ring : *rings) {
      volume.area_m2 +=
          sign * std::abs(ComputeSignedRingArea(ring)) * polygon.meters_from_map.determinant();
      volume.perimeter_m += ComputeLineLengthM(ring, polygon.meters_from_map);
    }
  }
  if (!(volume.area_m2 > 0)) throw Error("it has no area");
}

}  // namespace

Volume ComputeVolume(const HeightField& surface, const MeasuredShape& polygon,
                     const BaseSurface& base, const SurfaceErrorModel& errors) {
  constexpr int kBlockSizeCells = 512;
  Volume volume;
  SetPolygonSize(polygon, volume);
  const Eigen::AlignedBox2i window = FindPolygonWindow(surface.grid, polygon);
  const BaseFit fit = FitBase(surface, polygon, base, errors);
  const double cell_size_m = surface.GetCellSizeM(polygon.meters_from_map);
  VolumeIntegrator integrator(surface.grid, window, cell_size_m * cell_size_m);
  for (int y = window.min().y(); y < window.max().y(); y += kBlockSizeCells) {
    for (int x = window.min().x(); x < window.max().x(); x += kBlockSizeCells) {
      ThrowIfCancelled();
      const Eigen::Array2i first_cell(x, y);
      const Eigen::AlignedBox2i block =
          window.intersection(Eigen::AlignedBox2i(first_cell, first_cell + kBlockSizeCells));
      const Image<double> coverage =
          ComputeCellCoverage(polygon.outlines, polygon.holes, surface.grid.Crop(block));
      if (std::ranges::max(coverage) > 0)
        integrator.AddBlock(block, coverage, ReadHeightsAboveBase(surface, base, fit, block),
                            volume);
    }
  }
  integrator.AddGaps(errors, volume);

  const double surface_count = base.kind == BaseKind::kSurvey ? 2 : 1;
  volume.surface_stddev_m3 =
      std::sqrt(surface_count) * EstimateSurfaceStddevM3(volume.area_m2, cell_size_m);
  volume.base_stddev_m3 = volume.area_m2 * fit.stddev_m;
  volume.scale_stddev_m3 = errors.relative_volume_stddev * std::abs(volume.GetNetVolumeM3());
  volume.boundary_offset_m = fit.boundary_offset_m;
  volume.boundary_rms_m = fit.boundary_rms_m;
  if (!base.field.read_window) {
    volume.base_height_m = fit.center_height_m;
    const double slope = (polygon.meters_from_map.inverse().transpose() * fit.gradient).norm();
    volume.base_slope_deg = std::atan(slope) * 180 / std::numbers::pi;
  }
  return volume;
}

}  // namespace relievo
