#pragma once

#include <Eigen/Geometry>
#include <memory>
#include <vector>

#include "relievo/core/band.h"
#include "relievo/core/image.h"
#include "relievo/core/image_size.h"
#include "relievo/core/map_grid.h"
#include "relievo/io/file.h"

class GDALDataset;

namespace relievo {

// Reads windows of a GeoTIFF without rotation. Level 0 is the raster, and the other levels are its
// overviews, which cover the same area. Not thread-safe.
class RasterPyramid {
 public:
  explicit RasterPyramid(const Path& path);

  const MapGrid& grid() const { return grid_; }
  const std::vector<ImageSize>& level_sizes() const { return level_sizes_; }
  const std::vector<BandLabel>& bands() const { return bands_; }
  bool is_color() const { return is_color_; }  // It has 8-bit RGB or RGBA samples.

  // `bounds` is half-open, in the pixels of `level`. The fourth byte of each `Color` is its alpha.
  ColorImage ReadColorWindow(int level, const Eigen::AlignedBox2i& bounds) const;
  // The no-data value becomes NaN.
  Image<float> ReadFloatWindow(int level, const Eigen::AlignedBox2i& bounds, int band) const;

 private:
  template <typename Sample>
  void ReadBandWindow(int level, const Eigen::AlignedBox2i& bounds, int band,
                      Sample* samples) const;

  Path path_;
  std::shared_ptr<GDALDataset> dataset_;
  MapGrid grid_;
  std::vector<ImageSize> level_sizes_;
  std::vector<BandLabel> bands_;
  bool is_color_ = false;
};

}  // namespace relievo
