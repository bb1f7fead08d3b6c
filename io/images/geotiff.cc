#include <tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <format>
#include <type_traits>

#include "io/system/gdal_scope.h"
#include "relievo/core/cancellation.h"
#include "relievo/core/error.h"
#include "relievo/io/maps.h"

namespace relievo {
namespace {

constexpr float kGeoTiffNoData = -9999;

// A virtual dataset that produces blocks on demand, so that the whole raster is never in memory.
template <typename Pixel>
class StreamingDataset final : public GDALDataset {
 public:
  static constexpr bool kIsColor = std::is_same_v<Pixel, Color>;
  using Sample = std::conditional_t<kIsColor, uint8_t, float>;
  using WindowReader = std::function<Image<Pixel>(const TileWindow&, int band)>;
  static constexpr int kSamplesPerPixel = kIsColor ? 4 : 1;

  StreamingDataset(const RasterLayout& layout, const WindowReader& read_window)
      : layout_(layout), read_window_(read_window) {
    nRasterXSize = layout.grid.width;
    nRasterYSize = layout.grid.height;
    for (int band = 1; band <= std::max<int>(kSamplesPerPixel, layout.bands.size()); ++band)
      SetBand(band, new StreamingBand(*this));
    for (int band = 0; band < std::ssize(layout.bands); ++band)
      SetBandLabel(layout.bands[band], *GetRasterBand(band + 1));
    if (!layout.wkt.empty()) crs_.importFromWkt(layout.wkt.c_str());
    crs_.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
    GDALDataset::SetMetadataItem("TIFFTAG_SOFTWARE", std::string(kGeneratorTag).c_str());
    // With pixel interleaving, GDAL requests all bands of a block consecutively.
    GDALDataset::SetMetadataItem("INTERLEAVE", "PIXEL", "IMAGE_STRUCTURE");
    for (const auto& [key, value] : layout.metadata)
      GDALDataset::SetMetadataItem(key.c_str(), value.c_str());
  }

  CPLErr GetGeoTransform(double* geotransform) override {
    const MapGrid& grid = layout_.grid;
    std::ranges::copy(std::array{grid.origin.x(), grid.cell_size.x(), 0.0, grid.origin.y(), 0.0,
                                 grid.cell_size.y()},
                      geotransform);
    return CE_None;
  }
  const OGRSpatialReference* GetSpatialRef() const override {
    return layout_.wkt.empty() ? nullptr : &crs_;
  }

  // An exception from `read_window`, stored because it must not unwind through GDAL.
  std::exception_ptr read_exception;

 private:
  class StreamingBand final : public GDALRasterBand {
   public:
    explicit StreamingBand(StreamingDataset& dataset) : dataset_(dataset) {
      eDataType = kIsColor ? GDT_Byte : GDT_Float32;
      // Limit the block size, because GDAL buffers about 20 blocks to build the overviews.
      nBlockXSize = nBlockYSize = std::min(512, dataset.layout_.tile_size_px);
    }

    GDALColorInterp GetColorInterpretation() override {
      return kIsColor ? static_cast<GDALColorInterp>(GCI_RedBand + nBand - 1) : GCI_GrayIndex;
    }
    double GetNoDataValue(int* has_no_data) override {
      if (has_no_data != nullptr) *has_no_data = kIsColor ? 0 : 1;
      return kGeoTiffNoData;
    }
    const char* GetUnitType() override { return dataset_.layout_.height_unit.c_str(); }

   private:
    CPLErr IReadBlock(int block_column, int block_row, void* buffer) override try {
      const Image<Pixel>& block =
          dataset_.GetBlock(nBlockXSize, {block_column, block_row}, kIsColor ? 0 : nBand - 1);
      for (int y = 0; y < block.height(); ++y) {
        const Sample* source =
            reinterpret_cast<const Sample*>(block.Row(y)) + (kIsColor ? nBand - 1 : 0);
        Sample* destination = static_cast<Sample*>(buffer) + y * nBlockXSize;
        for (int x = 0; x < block.width(); ++x) destination[x] = source[kSamplesPerPixel * x];
        if constexpr (!kIsColor)
          std::replace_if(
              destination, destination + block.width(),
              [](float value) { return std::isnan(value); }, kGeoTiffNoData);
      }
      return CE_None;
    } catch (...) {
      dataset_.read_exception = std::current_exception();
      return CE_Failure;
    }

    StreamingDataset& dataset_;
  };

  // Caches the latest block, which the four bands of a color raster share.
  const Image<Pixel>& GetBlock(int block_size_px, const Eigen::Array2i& block_coordinates,
                               int band) {
    const std::array key = {block_coordinates.x(), block_coordinates.y(), band};
    if (key == cached_key_) return cached_block_;
    const int tile_size_px = layout_.tile_size_px;
    const Eigen::Array2i min_px = block_size_px * block_coordinates;
    const Eigen::Array2i max_px =
        (min_px + block_size_px).min(Eigen::Array2i(nRasterXSize, nRasterYSize));
    const Eigen::Array2i tile = min_px / tile_size_px, tile_origin_px = tile * tile_size_px;
    const int tile_column_count = (nRasterXSize + tile_size_px - 1) / tile_size_px;
    cached_block_ = read_window_({tile.y() * tile_column_count + tile.x(),
                                  {min_px - tile_origin_px, max_px - tile_origin_px}},
                                 band);
    cached_key_ = key;
    return cached_block_;
  }

  const RasterLayout& layout_;
  const WindowReader& read_window_;
  OGRSpatialReference crs_;
  Image<Pixel> cached_block_;
  std::array<int, 3> cached_key_ = {-1};
};

template <typename Pixel>
void WriteGeoTiff(const Path& path, const RasterLayout& layout,
                  const typename StreamingDataset<Pixel>::WindowReader& read_window) {
  const GdalScope scope;
  // Compressing the temporary overview file would only cost time.
  const CPLConfigOptionSetter uncompressed_temporary_file("COG_TMP_COMPRESSION", "NONE", false);
  StreamingDataset<Pixel> dataset(layout, read_window);
  const std::string thread_option =
      std::format("NUM_THREADS={}", tbb::this_task_arena::max_concurrency());
  const std::array<const char*, 7> options = {
      "COMPRESS=DEFLATE",    "LEVEL=1", "PREDICTOR=YES", "BIGTIFF=IF_SAFER", "RESAMPLING=AVERAGE",
      thread_option.c_str(), nullptr};
  WriteFileAtomically(path, [&](const Path& temporary_path) {
    const bool is_created =
        GDALDatasetUniquePtr(GetGdalDriver("COG")->CreateCopy(
            absolute(temporary_path).c_str(), &dataset, FALSE, const_cast<char**>(options.data()),
            ContinueUnlessCancelled, nullptr)) != nullptr;
    ThrowIfCancelled();
    if (dataset.read_exception) std::rethrow_exception(dataset.read_exception);
    if (!is_created || CPLGetLastErrorType() >= CE_Failure)
      throw Error("cannot write {}: {}", path.string(), CPLGetLastErrorMsg());
  });
}

template <typename Pixel>
Image<Pixel> ReadGeoTiffPreview(const Path& path, int max_size_px, int first_band) {
  using Dataset = StreamingDataset<Pixel>;
  const GdalScope scope;
  const GDALDatasetUniquePtr dataset(GDALDataset::Open(absolute(path).c_str(), GDAL_OF_RASTER));
  if (!dataset) throw Error("cannot read {}", path.string());
  const int width = dataset->GetRasterXSize(), height = dataset->GetRasterYSize();
  const double scale = std::min(1.0, 1.0 * max_size_px / std::max(width, height));
  Image<Pixel> image(static_cast<int>(std::ceil(width * scale)),
                     static_cast<int>(std::ceil(height * scale)));
  std::array<int, 4> band_numbers = {first_band + 1, 2, 3, 4};
  if (dataset->RasterIO(GF_Read, 0, 0, width, height, image.begin(), image.width(), image.height(),
                        Dataset::kIsColor ? GDT_Byte : GDT_Float32, Dataset::kSamplesPerPixel,
                        band_numbers.data(), sizeof(Pixel), 0, 1, nullptr) != CE_None)
    throw Error("cannot read {}: {}", path.string(), CPLGetLastErrorMsg());
  return image;
}

}  // namespace

void WriteFloatGeoTiff(const Path& path, const RasterLayout& layout,
                       const std::function<Image<float>(const TileWindow&, int)>& read_window) {
  WriteGeoTiff<float>(path, layout, read_window);
}

void WriteColorGeoTiff(const Path& path, const RasterLayout& layout,
                       const std::function<ColorImage(const TileWindow&)>& read_window) {
  WriteGeoTiff<Color>(path, layout,
                      [&](const TileWindow& window, int /*band*/) { return read_window(window); });
}

MapGrid ReadGeoTiffGrid(const Path& path) {
  const GdalScope scope;
  const GDALDatasetUniquePtr dataset(GDALDataset::Open(absolute(path).c_str(), GDAL_OF_RASTER));
  std::array<double, 6> geotransform{};
  if (!dataset || dataset->GetGeoTransform(geotransform.data()) != CE_None)
    throw Error("cannot read the geotransform of {}", path.string());
  return {{geotransform[0], geotransform[3]},
          {geotransform[1], geotransform[5]},
          dataset->GetRasterXSize(),
          dataset->GetRasterYSize()};
}

Image<float> ReadFloatPreview(const Path& path, int max_size_px, int band) {
  Image<float> image = ReadGeoTiffPreview<float>(path, max_size_px, band);
  std::ranges::replace(image, kGeoTiffNoData, NAN);
  return image;
}

ColorImage ReadColorPreview(const Path& path, int max_size_px) {
  return ReadGeoTiffPreview<Color>(path, max_size_px, 0);
}

}  // namespace relievo
