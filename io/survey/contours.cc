#include <gdal_alg.h>
#include <ogrsf_frmts.h>

#include <array>
#include <cmath>
#include <format>
#include <memory>

#include "io/system/gdal_scope.h"
#include "relievo/core/cancellation.h"
#include "relievo/core/error.h"
#include "relievo/io/maps.h"

namespace relievo {
namespace {

// Writes GDAL's in-memory file `vsimem_path` to `path`, and frees it.
void MoveMemoryFileToDisk(const std::string& vsimem_path, const Path& path) {
  vsi_l_offset byte_count = 0;
  const std::unique_ptr<GByte, decltype(&VSIFree)> bytes(
      VSIGetMemFileBuffer(vsimem_path.c_str(), &byte_count, TRUE), VSIFree);
  WriteFile(path, {reinterpret_cast<const char*>(bytes.get()), byte_count});
}

}  // namespace

void WriteContours(const Path& path, const MapGrid& grid, const std::string& wkt,
                   const Image<float>& heights, double interval) {
  constexpr float kNoData = -1e9F;
  const GdalScope scope;
  // A fixed timestamp makes the output reproducible.
  const CPLConfigOptionSetter fixed_timestamp("OGR_CURRENT_DATE", "2000-01-01T00:00:00.000Z",
                                              false);
  Image<float> raster_values =
      TransformImage(heights, [](float height) { return std::isnan(height) ? kNoData : height; });
  const GDALDatasetUniquePtr raster(
      GetGdalDriver("MEM")->Create("", grid.width, grid.height, 1, GDT_Float32, nullptr));
  std::array geotransform = {grid.origin.x(),   grid.cell_size.x(), 0.0, grid.origin.y(), 0.0,
                             grid.cell_size.y()};
  raster->SetGeoTransform(geotransform.data());
  OGRSpatialReference crs(wkt.c_str());
  crs.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);

  // The driver requires the .gpkg extension, which temporary files lack, so write to memory first.
  // The address makes the name unique among threads.
  const std::string vsimem_path =
      std::format("/vsimem/{}.gpkg", static_cast<void*>(&raster_values));
  GDALDatasetUniquePtr dataset(
      GetGdalDriver("GPKG")->Create(vsimem_path.c_str(), 0, 0, 0, GDT_Unknown, nullptr));
  OGRLayer* layer =
      dataset ? dataset->CreateLayer("contours", &crs, wkbLineString, nullptr) : nullptr;
  OGRFieldDefn elevation_field("elevation", OFTReal);
  GDALRasterBand* band = raster->GetRasterBand(1);
  if (layer == nullptr || layer->CreateField(&elevation_field) != OGRERR_NONE ||
      dataset->StartTransaction() != OGRERR_NONE ||
      band->RasterIO(GF_Write, 0, 0, grid.width, grid.height, raster_values.begin(), grid.width,
                     grid.height, GDT_Float32, 0, 0, nullptr) != CE_None ||
      GDALContourGenerate(band, interval, 0, 0, nullptr, TRUE, kNoData, layer, -1, 0,
                          ContinueUnlessCancelled, nullptr) != CE_None ||
      dataset->CommitTransaction() != OGRERR_NONE) {
    ThrowIfCancelled();
    throw Error("cannot write {}: {}", path.string(), CPLGetLastErrorMsg());
  }
  dataset.reset();
  MoveMemoryFileToDisk(vsimem_path, path);
}

}  // namespace relievo
