#pragma once

#include <Eigen/Geometry>
#include <vector>

namespace relievo {

using PolygonRing = std::vector<Eigen::Vector2d>;

// A north-up raster grid: row indices increase as the map's y coordinate decreases.
struct MapGrid {
  // Returns continuous cell coordinates, which are (0, 0) at `origin`.
  Eigen::Vector2d MapPositionToCell(const Eigen::Vector2d& position) const {
    return (position - origin).cwiseQuotient(cell_size);
  }
  Eigen::Vector2d CellToMapPosition(const Eigen::Vector2d& cell) const {
    return origin + cell.cwiseProduct(cell_size);
  }
  // Returns the grid with each cell split into `factor` x `factor` cells.
  MapGrid Subdivide(int factor) const {
    return {origin, cell_size / factor, width * factor, height * factor};
  }
  // Returns the subgrid of the half-open range `cell_bounds`.
  MapGrid Crop(const Eigen::AlignedBox2i& cell_bounds) const {
    return {CellToMapPosition(cell_bounds.min().cast<double>()), cell_size, cell_bounds.sizes().x(),
            cell_bounds.sizes().y()};
  }
  // Returns the half-open range of all cells.
  Eigen::AlignedBox2i GetCellBounds() const {
    return {Eigen::Vector2i(0, 0), Eigen::Vector2i(width, height)};
  }

  Eigen::Vector2d origin = Eigen::Vector2d::Zero();  // Map position of the top-left corner.
  Eigen::Vector2d cell_size{1, -1};                  // In map units; y is negative.
  int width = 0;
  int height = 0;
};

}  // namespace relievo
