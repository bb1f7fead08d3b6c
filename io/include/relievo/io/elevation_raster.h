#pragma once

#include <Eigen/Geometry>
#include <memory>
#include <string>

#include "relievo/core/image.h"
#include "relievo/core/map_grid.h"
#include "relievo/io/file.h"

namespace relievo {

// Reads windows of a GeoTIFF that has one band of heights, from any program.
class ElevationRaster {
 public:
  explicit ElevationRaster(const Path& path);
  ~ElevationRaster();

  const MapGrid& grid() const { return grid_; }
  const std::string& wkt() const { return wkt_; }  // Empty if the raster has no CRS.
  // The value of HEIGHT_DATUM in the metadata, or empty.
  const std::string& height_datum_name() const { return height_datum_name_; }
  // 0 unless the band states its unit.
  double meters_per_height_unit() const { return meters_per_height_unit_; }

  // Returns the means of blocks of `factor` x `factor` cells. `block_bounds` is a half-open range
  // of such blocks. NaN is no data, as is everything outside the raster.
  Image<float> ReadWindow(const Eigen::AlignedBox2i& block_bounds, int factor) const;

 private:
  struct Dataset;

  Path path_;
  std::unique_ptr<Dataset> dataset_;
  MapGrid grid_;
  std::string wkt_, height_datum_name_;
  double meters_per_height_unit_ = 0;
};

}  // namespace relievo
