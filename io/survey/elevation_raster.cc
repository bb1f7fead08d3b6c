#include "relievo/io/elevation_raster.h"

#include <array>
#include <cmath>
#include <utility>

#include "io/system/gdal_scope.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

double ParseBandUnitM(const std::string& unit) {
  const std::string name = ToLower(unit);
  if (name == "m" || name.starts_with("met")) return 1;
  if (!name.contains("ft") && !name.contains("foot") && !name.contains("feet")) return 0;
  return name.contains("us") ? 1200.0 / 3937 : 0.3048;
}

// Returns the mean of the square block of `values` that starts at `first_column`, or NaN if over
// half of it has no data.
double ComputeBlockMean(const Image<float>& values, const Image<float>& mask, int first_column) {
  // Some programs write a huge value for no data without declaring it.
  constexpr float kMaxAbsoluteValue = 1e9;
  const int size = values.height();
  double sum = 0, valid_count = 0;
  for (int y = 0; y < size; ++y) {
    for (int x = first_column; x < first_column + size; ++x) {
      if (mask(x, y) == 0 || !(std::abs(values(x, y)) < kMaxAbsoluteValue)) continue;
      sum += values(x, y);
      ++valid_count;
    }
  }
  return 2 * valid_count >= size * size ? sum / valid_count : NAN;
}

}  // namespace

struct ElevationRaster::Dataset {
  GDALDatasetUniquePtr handle;
};

ElevationRaster::ElevationRaster(const Path& path)
    : path_(path), dataset_(std::make_unique<Dataset>()) {
  const GdalScope scope;
  constexpr std::array<const char*, 2> kDrivers = {"GTiff", nullptr};
  // A virtual path of GDAL, which could name a URL, is not a regular file.
  if (!is_regular_file(path)) throw Error("{} does not exist", path.string());
  dataset_->handle.reset(
      GDALDataset::Open(absolute(path).c_str(), GDAL_OF_RASTER, kDrivers.data()));
  if (!dataset_->handle) throw Error("{} is not a GeoTIFF file", path.string());
  GDALDataset& dataset = *dataset_->handle;
  if (dataset.GetRasterCount() == 0 || dataset.GetRasterCount() > 2) {
    throw Error("{} has {} bands, but an elevation model has one", path.string(),
                dataset.GetRasterCount());
  }
  std::array<double, 6> transform{};
  if (dataset.GetGeoTransform(transform.data()) != CE_None || transform[2] != 0 ||
      transform[4] != 0 || !std::isnormal(transform[1] * transform[5]))
    throw Error("{} is not georeferenced, or its grid is rotated", path.string());
  grid_ = {{transform[0], transform[3]},
           {transform[1], transform[5]},
           dataset.GetRasterXSize(),
           dataset.GetRasterYSize()};
  wkt_ = dataset.GetProjectionRef();
  if (const char* name = dataset.GetMetadataItem("HEIGHT_DATUM")) height_datum_name_ = name;
  meters_per_height_unit_ = ParseBandUnitM(dataset.GetRasterBand(1)->GetUnitType());
}

ElevationRaster::~ElevationRaster() = default;

Image<float> ElevationRaster::ReadWindow(const Eigen::AlignedBox2i& block_bounds,
                                         int factor) const {
  Image<float> heights(block_bounds.sizes().x(), block_bounds.sizes().y(), NAN);
  const Eigen::AlignedBox2i bounds = block_bounds.intersection(Eigen::AlignedBox2i(
      Eigen::Vector2i::Zero(), Eigen::Vector2i(grid_.width / factor, grid_.height / factor)));
  const Eigen::Vector2i size = bounds.sizes(), offset = bounds.min() - block_bounds.min();
  if (size.minCoeff() <= 0) return heights;
  const GdalScope scope;
  GDALRasterBand& band = *dataset_->handle->GetRasterBand(1);
  const double scale = band.GetScale(), height_offset = band.GetOffset();
  // GDAL's own averaging reads the overviews, whose cells are not aligned with the blocks.
  Image<float> values(factor * size.x(), factor), mask(values.width(), factor);
  for (int y = 0; y < size.y(); ++y) {
    for (const auto& [source, strip] : {std::pair(&band, &values), {band.GetMaskBand(), &mask}}) {
      if (source->RasterIO(GF_Read, factor * bounds.min().x(), factor * (bounds.min().y() + y),
                           strip->width(), factor, strip->begin(), strip->width(), factor,
                           GDT_Float32, 0, 0, nullptr) != CE_None)
        throw Error("cannot read {}: {}", path_.string(), CPLGetLastErrorMsg());
    }
    for (int x = 0; x < size.x(); ++x) {
      heights(offset.x() + x, offset.y() + y) =
          static_cast<float>(scale * ComputeBlockMean(values, mask, factor * x) + height_offset);
    }
  }
  return heights;
}

}  // namespace relievo
