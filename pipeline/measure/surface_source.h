#pragma once

#include <Eigen/Geometry>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "relievo/geo/crs.h"
#include "relievo/geo/height_field.h"
#include "relievo/io/elevation_raster.h"

namespace relievo {

// A surface on disk: an elevation model, or a point cloud seen from above.
class SurfaceSource {
 public:
  // `path` is a GeoTIFF, or an output directory: its dsm.tif or, without one, its cloud.ply.
  explicit SurfaceSource(const Path& path);

  const Path& path() const { return path_; }
  const std::optional<Crs>& crs() const { return crs_; }
  double meters_per_height_unit() const { return meters_per_height_unit_; }
  // "ellipsoid" or "geoid", or else empty.
  std::string GetHeightDatumName() const;
  // Returns the extent of a raster, or an empty box for a cloud.
  Eigen::AlignedBox2d GetRasterBounds() const;

  // Returns the heights, at least within `bounds`. A raster is averaged to cells of about
  // `min_cell_size` map units if its own are smaller.
  HeightField ReadHeights(const Eigen::AlignedBox2d& bounds, double min_cell_size = 0) const;

  // Returns a function that tells whether the cloud has a point near a position within `bounds`.
  // The DSM is interpolated elsewhere. It is empty unless the source has both.
  std::function<bool(const Eigen::Vector2d&)> ReadPointCoverage(
      const Eigen::AlignedBox2d& bounds) const;

 private:
  HeightField RasterizeCloud(const Eigen::AlignedBox2d& bounds) const;

  Path path_;
  std::shared_ptr<const ElevationRaster> raster_;              // Null for a cloud.
  Path cloud_path_;                                            // Empty if there is none.
  Eigen::Vector3d fallback_offset_ = Eigen::Vector3d::Zero();  // See `PlyReader`.
  std::optional<Crs> crs_;
  double meters_per_height_unit_ = 1;
};

}  // namespace relievo
