#pragma once

#include <Eigen/Geometry>
#include <functional>
#include <span>
#include <vector>

#include "relievo/core/image.h"
#include "relievo/core/map_grid.h"

namespace relievo {

// A raster of heights that is read in windows. Its grid has map units, and its heights meters.
struct HeightField {
  // Returns the mean side of a cell in meters.
  double GetCellSizeM(const Eigen::Matrix2d& meters_from_map) const;

  MapGrid grid;
  // The half-open `cell_bounds` may exceed the grid. NaN is no data.
  std::function<Image<float>(const Eigen::AlignedBox2i& cell_bounds)> read_window;
};

HeightField CreateHeightField(const MapGrid& grid, Image<float> heights_m);

// Interpolates bilinearly at the map `positions`, of which consecutive ones should be close. The
// result is NaN where the cells with data have less than half of the weight.
std::vector<float> SampleHeights(const HeightField& field,
                                 std::span<const Eigen::Vector2d> positions);

// Returns `source` on `target_grid`, with `height_offset_m` added. `source_from_target` transforms
// map positions.
HeightField ResampleHeightField(
    HeightField source, const MapGrid& target_grid,
    std::function<Eigen::Vector2d(const Eigen::Vector2d&)> source_from_target,
    double height_offset_m);

// Returns the median height of the `points` in each cell, whose positions are relative to `origin`.
// The cells have the aspect ratio of `unit_size`, and about four points each. `points` must not be
// empty.
HeightField RasterizePointHeights(std::span<const Eigen::Vector3f> points,
                                  const Eigen::Vector3d& origin, const Eigen::Vector2d& unit_size,
                                  double meters_per_height_unit);

}  // namespace relievo
