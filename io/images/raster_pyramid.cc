#include "relievo/io/raster_pyramid.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "io/system/gdal_scope.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"
#include "relievo/io/maps.h"

namespace relievo {

RasterPyramid::RasterPyramid(const Path& path) : path_(path), grid_(ReadGeoTiffGrid(path)) {
  const GdalScope scope;
  const std::array<const char*, 2> drivers = {"GTiff", nullptr};
  dataset_ = GDALDatasetUniquePtr(
      GDALDataset::Open(absolute(path).c_str(), GDAL_OF_RASTER, drivers.data()));
  if (!dataset_) throw Error("{} is not a GeoTIFF", path.string());
  for (GDALRasterBand* band : dataset_->GetBands()) {
    const char* wavelength = band->GetMetadataItem("wavelength");
    bands_.push_back({band->GetDescription(),
                      wavelength != nullptr ? ParseNumber<int>(wavelength).value_or(0) : 0});
  }
  GDALRasterBand& first_band = *dataset_->GetRasterBand(1);
  is_color_ = first_band.GetRasterDataType() == GDT_Byte && bands_.size() >= 3;
  level_sizes_.push_back({grid_.width, grid_.height});
  for (int i = 0; i < first_band.GetOverviewCount(); ++i) {
    GDALRasterBand& overview = *first_band.GetOverview(i);
    level_sizes_.push_back({overview.GetXSize(), overview.GetYSize()});
  }
}

// Writes one sample to each four-byte pixel.
template <typename Sample>
void RasterPyramid::ReadBandWindow(int level, const Eigen::AlignedBox2i& bounds, int band,
                                   Sample* samples) const {
  static_assert(sizeof(Color) == sizeof(float));
  const GdalScope scope;
  GDALRasterBand* source = dataset_->GetRasterBand(band + 1);
  if (source != nullptr && level > 0) source = source->GetOverview(level - 1);
  if (source == nullptr) throw Error("{} has no band {} at level {}", path_.string(), band, level);
  const Eigen::Vector2i size = bounds.sizes();
  if (source->RasterIO(GF_Read, bounds.min().x(), bounds.min().y(), size.x(), size.y(), samples,
                       size.x(), size.y(), std::is_same_v<Sample, float> ? GDT_Float32 : GDT_Byte,
                       sizeof(float), 0, nullptr) != CE_None)
    throw Error("cannot read {}: {}", path_.string(), CPLGetLastErrorMsg());
}

ColorImage RasterPyramid::ReadColorWindow(int level, const Eigen::AlignedBox2i& bounds) const {
  ColorImage image(bounds.sizes().x(), bounds.sizes().y(), Color{0, 0, 0, 255});
  for (int band = 0; band < std::min<int>(4, bands_.size()); ++band)
    ReadBandWindow(level, bounds, band, reinterpret_cast<uint8_t*>(image.begin()) + band);
  return image;
}

Image<float> RasterPyramid::ReadFloatWindow(int level, const Eigen::AlignedBox2i& bounds,
                                            int band) const {
  Image<float> image(bounds.sizes().x(), bounds.sizes().y());
  ReadBandWindow(level, bounds, band, image.begin());
  int has_no_data = 0;
  const double no_data = dataset_->GetRasterBand(band + 1)->GetNoDataValue(&has_no_data);
  if (has_no_data != 0) std::ranges::replace(image, static_cast<float>(no_data), NAN);
  return image;
}

}  // namespace relievo
