#include "relievo/geo/map_statistics.h"

#include "relievo/geo/boundary.h"

namespace relievo {

MapStatistics ComputeMapStatistics(
    const MapPlan& plan, const std::function<ColorImage(int tile_index)>& read_ortho_tile) {
  MapStatistics statistics{.coarse_grid = plan.coarse_grid,
                           .overlap_counts = plan.overlap_counts,
                           .ortho_pixel_size_m = plan.ortho_grid().cell_size.x(),
                           .dsm_cell_size_m = plan.dsm_grid().cell_size.x(),
                           .gsd_m = plan.gsd_m};
  const Image<uint8_t> is_inside = RasterizeBoundary(plan.boundary, plan.coarse_grid);
  // Counts of coarse cells. The denominators start above zero to avoid a division by zero.
  double mapped_count = 1e-9, measured_count = 0, overlapped_count = 1e-9, covered_count = 0;
  // Samples the orthomosaic at the center of each coarse cell.
  const int stride_px = plan.cells_per_coarse_cell * plan.pixels_per_cell;
  for (int tile_index = 0; tile_index < plan.tile_count(); ++tile_index) {
    const ColorImage tile = read_ortho_tile(tile_index);
    const Eigen::Vector2i first_cell =
        plan.GetTileBox(tile_index).min() / plan.cells_per_coarse_cell;
    for (int y = stride_px / 2; y < tile.height(); y += stride_px) {
      for (int x = stride_px / 2; x < tile.width(); x += stride_px) {
        const size_t cell_index = (first_cell.y() + y / stride_px) * plan.coarse_grid.width +
                                  first_cell.x() + x / stride_px;
        if (is_inside[cell_index] == 0) continue;
        const uint8_t alpha = tile(x, y).padding;
        mapped_count += plan.has_height[cell_index];
        measured_count += plan.has_height[cell_index] & plan.is_measured[cell_index];
        overlapped_count += plan.overlap_counts[cell_index] >= 3 ? 1 : 0;
        covered_count += plan.overlap_counts[cell_index] >= 3 && alpha != 0 ? 1 : 0;
      }
    }
  }
  statistics.area_m2 =
      mapped_count * plan.coarse_grid.cell_size.x() * plan.coarse_grid.cell_size.x();
  statistics.measured_fraction = measured_count / mapped_count;
  statistics.covered_fraction = covered_count / overlapped_count;
  return statistics;
}

}  // namespace relievo
