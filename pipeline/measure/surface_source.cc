#include "pipeline/measure/surface_source.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>
#include <vector>

#include "pipeline/runtime/output_names.h"
#include "pipeline/runtime/run_record.h"
#include "relievo/core/error.h"
#include "relievo/geo/height_datum.h"
#include "relievo/io/ply.h"

namespace relievo {

SurfaceSource::SurfaceSource(const Path& path) : path_(path) {
  if (is_directory(path)) {
    if (exists(path / kCloudName)) cloud_path_ = path / kCloudName;
    path_ = exists(path / kDsmName) ? path / kDsmName : cloud_path_;
    if (path_.empty()) {
      throw Error("{} has neither {} nor {}; run reconstruct with --until cloud or a later stage",
                  path.string(), kDsmName, kCloudName);
    }
    if (const std::optional<RunRecord> record = ReadRunRecord(path)) {
      fallback_offset_ = record->frame.GetMapOffset();
      if (const UpAxis up_axis = record->frame.up_axis; up_axis > UpAxis::kZ) {
        throw Error("{}: measurements need a model whose z axis points up, but its {} axis does",
                    path.string(), kUpAxisNames[std::to_underlying(up_axis)]);
      }
    }
  }
  if (cloud_path_.empty() || path_ != cloud_path_)
    raster_ = std::make_shared<ElevationRaster>(path_);
  const std::string crs_text = raster_ ? raster_->wkt() : PlyReader(path_).placement().crs;
  if (!crs_text.empty()) crs_ = ParseCrsCandidates(crs_text)[0];
  if (crs_) meters_per_height_unit_ = crs_->meters_per_height_unit;
  // A band's "ft" does not say which foot it is, so it counts only if the CRS disagrees.
  const double band_unit_m = raster_ ? raster_->meters_per_height_unit() : 0;
  if (band_unit_m > 0 && std::abs(band_unit_m / meters_per_height_unit_ - 1) > 1e-4)
    meters_per_height_unit_ = band_unit_m;
}

std::string SurfaceSource::GetHeightDatumName() const {
  if (crs_ && crs_->height_datum != HeightDatum::kUnknown)
    return std::string(ToString(crs_->height_datum));
  for (const HeightDatum datum : {HeightDatum::kEllipsoid, HeightDatum::kGeoid}) {
    if (raster_ && raster_->height_datum_name() == ToString(datum))
      return raster_->height_datum_name();
  }
  return "";
}

Eigen::AlignedBox2d SurfaceSource::GetRasterBounds() const {
  if (!raster_) return {};
  const MapGrid& grid = raster_->grid();
  return Eigen::AlignedBox2d(grid.origin)
      .extend(grid.CellToMapPosition(grid.GetCellBounds().max().cast<double>()));
}

HeightField SurfaceSource::ReadHeights(const Eigen::AlignedBox2d& bounds,
                                       double min_cell_size) const {
  if (!raster_) return RasterizeCloud(bounds);
  const MapGrid& grid = raster_->grid();
  const auto factor = static_cast<int>(std::clamp<double>(
      min_cell_size / grid.cell_size.cwiseAbs().maxCoeff(), 1, std::min(grid.width, grid.height)));
  return {{grid.origin, grid.cell_size * factor, grid.width / factor, grid.height / factor},
          [raster = raster_, factor,
           unit_m = meters_per_height_unit_](const Eigen::AlignedBox2i& window) {
            Image<float> heights = raster->ReadWindow(window, factor);
            for (float& height : heights) height = static_cast<float>(height * unit_m);
            return heights;
          }};
}

HeightField SurfaceSource::RasterizeCloud(const Eigen::AlignedBox2d& bounds) const {
  constexpr size_t kMaxPointCount = size_t{1} << 22;
  constexpr float kMinNormalZ = 0.1F;  // Excludes walls and ceilings.
  PlyReader reader(cloud_path_, fallback_offset_);
  const Eigen::Vector3d offset = reader.placement().offset;
  std::vector<Eigen::Vector3f> points;
  size_t point_index = 0, stride = 1;
  reader.ForEachPoint([&](const CloudPoint& point) {
    const Eigen::Vector3f position(point.position.data()), normal(point.normal.data());
    if (!bounds.contains(offset.head<2>() + position.head<2>().cast<double>()) ||
        !std::isfinite(position.z()) || normal.z() < kMinNormalZ * normal.norm() ||
        point_index++ % stride != 0)
      return;
    points.push_back(position);
    if (points.size() < kMaxPointCount) return;
    for (size_t i = 0; i < kMaxPointCount / 2; ++i) points[i] = points[2 * i];
    points.resize(kMaxPointCount / 2);
    stride *= 2;
  });
  if (points.empty()) throw Error("{} has no points under the geometry", cloud_path_.string());
  const double width_ratio =
      crs_ && crs_->is_geographic ? std::cos(offset.y() * std::numbers::pi / 180) : 1;
  return RasterizePointHeights(points, offset, {width_ratio, 1}, meters_per_height_unit_);
}

std::function<bool(const Eigen::Vector2d&)> SurfaceSource::ReadPointCoverage(
    const Eigen::AlignedBox2d& bounds) const {
  constexpr double kMinFactor = 4;  // The DSM closes narrower gaps with its median filters.
  constexpr double kMaxSideCells = 4096;
  const Eigen::AlignedBox2d area = bounds.intersection(GetRasterBounds());
  if (!raster_ || cloud_path_.empty() || area.isEmpty()) return {};
  const Eigen::Vector2d cell_size =
      (kMinFactor * raster_->grid().cell_size.cwiseAbs()).cwiseMax(area.sizes() / kMaxSideCells);
  const Eigen::Array2i size = area.sizes().cwiseQuotient(cell_size).cast<int>().array() + 1;
  const auto has_point = std::make_shared<Image<uint8_t>>(size.x(), size.y(), 0);
  const auto find_cell = [=](const Eigen::Vector2d& position) -> uint8_t* {
    if (!area.contains(position)) return nullptr;
    const Eigen::Vector2i cell = (position - area.min()).cwiseQuotient(cell_size).cast<int>();
    return &(*has_point)(cell.x(), cell.y());
  };
  PlyReader reader(cloud_path_, fallback_offset_);
  const Eigen::Vector2d offset = reader.placement().offset.head<2>();
  reader.ForEachPoint([&](const CloudPoint& point) {
    if (uint8_t* cell = find_cell(offset + Eigen::Vector2d(point.position[0], point.position[1])))
      *cell = 1;
  });
  return [find_cell](const Eigen::Vector2d& position) {
    const uint8_t* cell = find_cell(position);
    return cell != nullptr && *cell != 0;
  };
}

}  // namespace relievo
