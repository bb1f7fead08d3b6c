#pragma once

#include <Eigen/Geometry>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "relievo/core/image.h"
#include "relievo/core/map_grid.h"
#include "relievo/core/progress.h"
#include "relievo/core/surface.h"
#include "relievo/core/view_source.h"
#include "relievo/fusion/view_selection.h"
#include "relievo/geo/ground_filter_options.h"
#include "relievo/geo/map_frame.h"

// Maps use three nested grids with integer size ratios. The coarse grid covers the whole area and
// is held in memory. The DSM grid (of "cells") and the orthomosaic grid (of "pixels") are computed
// in tiles. All positions and lengths are in map space; see `MapFrame`.

namespace relievo {

struct MapSource {
  // Of the depths and the points' standard deviations. Known poses are in the unit of their CRS.
  float ComputeMetersPerModelUnit() const {
    return static_cast<float>(frame.map_from_model.LinearizeAt({0, 0, 0}).linear().col(2).norm());
  }

  const ImageSource& views;
  std::function<std::vector<CloudPoint>(int view_index)> read_points;
  Eigen::Vector3d origin;  // World position of the origin of the points' model frame.
  MapFrame frame;
};

struct MapOptions {
  std::optional<double> pixel_size_m;  // Orthomosaic resolution; derived from the GSD if unset.
  std::vector<PolygonRing> boundary;   // Interior by the even-odd rule; empty for no clipping.
  bool should_filter_ground = true;    // Required for a DTM.
  GroundFilterOptions ground_filter;
  size_t memory_bytes = size_t{1} << 40;
};

enum class SurfaceClass : uint8_t {
  kOther,
  kCanopy,    // Rough and unreliable, as vegetation is.
  kRoofEdge,  // Near a drop from a smooth, precisely measured surface, and at its level.
  kWallBase,  // Near such a drop, and below it.
};

// The grids of a map, and the coarse heights and view selection that all its tiles share.
struct MapPlan {
  MapGrid dsm_grid() const { return coarse_grid.Subdivide(cells_per_coarse_cell); }
  MapGrid ortho_grid() const { return dsm_grid().Subdivide(pixels_per_cell); }
  int tile_column_count() const {
    return (dsm_grid().width + tile_size_cells - 1) / tile_size_cells;
  }
  int tile_count() const {
    return tile_column_count() * ((dsm_grid().height + tile_size_cells - 1) / tile_size_cells);
  }
  // Returns the DSM cells of a tile. Tiles are numbered in row-major order.
  Eigen::AlignedBox2i GetTileBox(int tile_index) const {
    const Eigen::Vector2i min_corner =
        tile_size_cells *
        Eigen::Vector2i(tile_index % tile_column_count(), tile_index / tile_column_count());
    return dsm_grid().GetCellBounds().intersection(
        {min_corner, min_corner + Eigen::Vector2i::Constant(tile_size_cells)});
  }

  MapGrid coarse_grid;
  int cells_per_coarse_cell = 8, pixels_per_cell = 1, tile_size_cells = 1024;  // Along each axis.
  double gsd_m = 0;  // Median GSD of the full-resolution images.
  std::vector<PolygonRing> boundary;
  std::vector<Eigen::AlignedBox2d> point_bounds;  // Bounding box of each view's points.

  // The following have one element for each coarse cell.
  Image<float> max_heights, min_heights;  // Interpolated where there are no points.
  Image<float> ground_heights;            // Equals `min_heights` without `should_filter_ground`.
  Image<float> ground_reliefs;            // See `GroundModel`.
  Image<uint8_t> is_measured;             // The cell contains points.
  Image<SurfaceClass> surface_classes;
  Image<float> inferred_crown_heights;  // NaN except on the unmatched parts of tree crowns.
  Image<float> rectification_heights;   // `max_heights`, but smooth and low on a canopy.
  Image<float> coverage;                // Blurred mask whose contour outlines the mapped area.
  Image<uint8_t> has_height;            // The cell's center is in the mapped area.
  Image<uint8_t> overlap_counts;        // Number of views whose frustum contains its ground.
  ViewSelectionGraph view_graph;
  std::vector<int> selected_views;         // View index, or -1.
  std::vector<ColorVector> color_offsets;  // Seam leveling correction.

  std::vector<ColorVector> exposure_gains;  // One for each view.
};

// Throws if no view faces the map plane, no surface lies in the map area, or the resolution is too
// fine for the GSD or the area.
MapPlan ComputeMapPlan(const MapSource& source, const MapOptions& options, Progress& progress);

}  // namespace relievo
