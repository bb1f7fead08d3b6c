#include "geo/raster/nearest_cells.h"

#include <cmath>
#include <cstdint>

#include "relievo/core/cancellation.h"

namespace relievo {

Image<GridCell> FindNearestValidCells(const Image<float>& heights) {
  ThrowIfCancelled();
  // Vector propagation (Danielsson 1980): a downward and an upward pass, each with two row sweeps.
  const int width = heights.width(), height = heights.height();
  const int infinity = 2 * (width + height);
  Image<GridCell> nearest_cells(width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      nearest_cells(x, y) =
          std::isnan(heights(x, y)) ? GridCell{infinity, infinity} : GridCell{x, y};
    }
  }
  const auto propagate = [&](int x, int y, int dx, int dy) {
    if (!std::isnan(heights(x, y))) return;
    const auto get_squared_distance = [&](GridCell cell) {
      return int64_t{cell.x - x} * (cell.x - x) + int64_t{cell.y - y} * (cell.y - y);
    };
    const GridCell candidate = nearest_cells.AtClamped(x - dx, y - dy);
    if (get_squared_distance(candidate) < get_squared_distance(nearest_cells(x, y)))
      nearest_cells(x, y) = candidate;
  };
  for (const int dy : {1, -1}) {
    for (int y = dy > 0 ? 0 : height - 1; y >= 0 && y < height; y += dy) {
      for (int x = 0; x < width; ++x) {
        propagate(x, y, 0, dy);
        propagate(x, y, 1, 0);
      }
      for (int x = width - 1; x >= 0; --x) propagate(x, y, -1, 0);
    }
  }
  return nearest_cells;
}

}  // namespace relievo
