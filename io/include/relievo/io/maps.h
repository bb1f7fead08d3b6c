#pragma once

#include <Eigen/Geometry>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "relievo/core/band.h"
#include "relievo/core/map_grid.h"
#include "relievo/core/surface.h"
#include "relievo/io/file.h"

// GIS formats. Grids and points are in the CRS that the accompanying `wkt` string defines.

namespace relievo {

struct RasterLayout {
  MapGrid grid;
  std::string wkt;       // Empty if the raster has no CRS.
  int tile_size_px = 0;  // A power of two.
  std::map<std::string, std::string> metadata;
  std::string height_unit;
  std::vector<BandLabel> bands;  // Empty means one unnamed band.
};

// A rectangle within one tile. Tiles are indexed in row-major order and clipped to the grid.
struct TileWindow {
  int tile_index;
  Eigen::AlignedBox2i bounds;  // In pixels, relative to the tile's top-left corner.
};

// Writes a float Cloud-Optimized GeoTIFF, calling `read_window` for one block at a time. NaN is
// stored as the no-data value -9999.
void WriteFloatGeoTiff(const Path& path, const RasterLayout& layout,
                       const std::function<Image<float>(const TileWindow&, int band)>& read_window);
// Writes an RGBA Cloud-Optimized GeoTIFF. The fourth byte of each `Color` is its alpha.
void WriteColorGeoTiff(const Path& path, const RasterLayout& layout,
                       const std::function<ColorImage(const TileWindow&)>& read_window);

// Returns the grid of a GeoTIFF that has no rotation.
MapGrid ReadGeoTiffGrid(const Path& path);

// Both functions read a GeoTIFF, downsampled so that its longer side is at most `max_size_px`.
Image<float> ReadFloatPreview(const Path& path, int max_size_px, int band = 0);
ColorImage ReadColorPreview(const Path& path, int max_size_px);

// Writes the contour lines of `heights` (NaN for no data) as a GeoPackage with an `elevation`
// field.
void WriteContours(const Path& path, const MapGrid& grid, const std::string& wkt,
                   const Image<float>& heights, double interval);

struct Boundary {
  std::vector<PolygonRing> rings;
  std::string wkt;
};
// Returns the union of the polygons in a GeoJSON file.
Boundary ReadBoundary(const Path& path);

struct LasPoint {
  Eigen::Vector3d position;
  std::array<uint8_t, 3> color;
  // ASPRS class: 0 never classified, 1 unclassified (non-ground), 2 ground.
  uint8_t classification;
};

// Writes LAS 1.4 with RGB, calling `read_chunk` for each index below `chunk_count`. Coordinates are
// quantized to `offset` plus integer multiples of `scale`.
void WriteLas(const Path& path, const std::string& wkt, const Eigen::Vector3d& offset,
              const Eigen::Vector3d& scale, int chunk_count,
              const std::function<std::vector<LasPoint>(int)>& read_chunk);

}  // namespace relievo
