#include "geo/raster/dsm_window.h"

#include <algorithm>
#include <utility>

#include "geo/raster/height_grid.h"
#include "geo/raster/morphology.h"
#include "geo/raster/rectification_surface.h"

namespace relievo {

DsmWindow::DsmWindow(const MapPlan& plan, int tile_index, const DsmTileReader& read_dsm_tile)
    : box(ExpandBox(plan.GetTileBox(tile_index), plan.tile_size_cells / 3)
              .intersection(plan.dsm_grid().GetCellBounds())),
      tile_box(plan.GetTileBox(tile_index).translate(-box.min())),
      grid(plan.dsm_grid().Crop(box)),
      heights(grid.width, grid.height) {
  for (int source_index = 0; source_index < plan.tile_count(); ++source_index) {
    const Eigen::AlignedBox2i overlap = plan.GetTileBox(source_index).intersection(box);
    if (overlap.sizes().minCoeff() <= 0) continue;
    const Image<float> source_tile = read_dsm_tile(source_index);
    const Eigen::Vector2i source_cell = overlap.min() - plan.GetTileBox(source_index).min(),
                          target_cell = overlap.min() - box.min();
    for (int y = 0; y < overlap.sizes().y(); ++y)
      std::copy_n(&source_tile(source_cell.x(), source_cell.y() + y), overlap.sizes().x(),
                  &heights(target_cell.x(), target_cell.y() + y));
  }
  heights = ComputeRectificationHeights(plan, box, std::move(heights));
  dilated_heights = DilateImage(heights, 2);
}

}  // namespace relievo
