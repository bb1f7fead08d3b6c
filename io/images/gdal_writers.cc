#include <array>
#include <cmath>

#include "io/system/gdal_scope.h"
#include "relievo/core/error.h"
#include "relievo/io/photo.h"

namespace relievo {
namespace {

// Writes the first `band_count` bytes of each pixel.
template <typename Pixel>
void WritePngBands(const Path& path, const Image<Pixel>& image, int band_count) {
  const GdalScope scope;
  const int width = image.width();
  const int height = image.height();
  const GDALDatasetUniquePtr memory_dataset(
      GetGdalDriver("MEM")->Create("", width, height, band_count, GDT_Byte, nullptr));
  WriteFileAtomically(path, [&](const Path& temporary_path) {
    if (!memory_dataset ||
        memory_dataset->RasterIO(GF_Write, 0, 0, width, height, const_cast<Pixel*>(image.begin()),
                                 width, height, GDT_Byte, band_count, nullptr, sizeof(Pixel),
                                 GSpacing{sizeof(Pixel)} * width, 1, nullptr) != CE_None ||
        !GDALDatasetUniquePtr(GetGdalDriver("PNG")->CreateCopy(absolute(temporary_path).c_str(),
                                                               memory_dataset.get(), TRUE, nullptr,
                                                               nullptr, nullptr))) {
      throw Error("cannot write {}: {}", path.string(), CPLGetLastErrorMsg());
    }
  });
}

}  // namespace

void WriteTiff(const Path& path, const MultibandImage& image) {
  const GdalScope scope;
  const int width = image.bands[0].width(), height = image.bands[0].height();
  const GDALDataType data_type = image.bit_depth == 8    ? GDT_Byte
                                 : image.bit_depth == 16 ? GDT_UInt16
                                                         : GDT_Float32;
  const std::array<const char*, 2> options = {image.bit_depth == 32 ? "INTERLEAVE=BAND" : nullptr,
                                              nullptr};
  WriteFileAtomically(path, [&](const Path& temporary_path) {
    GDALDatasetUniquePtr dataset(GetGdalDriver("GTiff")->Create(
        absolute(temporary_path).c_str(), width, height, static_cast<int>(image.bands.size()),
        data_type, const_cast<char**>(options.data())));
    bool is_ok = dataset != nullptr;
    for (const auto& [key, value] : image.metadata) {
      if (is_ok) dataset->SetMetadataItem(key.c_str(), value.c_str());
    }
    for (int i = 0; is_ok && i < std::ssize(image.labels); ++i)
      SetBandLabel(image.labels[i], *dataset->GetRasterBand(i + 1));
    for (int i = 0; is_ok && i < std::ssize(image.bands); ++i) {
      GDALRasterBand& band = *dataset->GetRasterBand(i + 1);
      band.SetNoDataValue(image.bit_depth == 32 ? NAN : 0);
      is_ok =
          band.RasterIO(GF_Write, 0, 0, width, height, const_cast<float*>(image.bands[i].begin()),
                        width, height, GDT_Float32, 0, 0, nullptr) == CE_None;
    }
    dataset.reset();
    if (!is_ok || CPLGetLastErrorType() >= CE_Failure)
      throw Error("cannot write {}: {}", path.string(), CPLGetLastErrorMsg());
  });
}

void WritePng(const Path& path, const ColorImage& image) { WritePngBands(path, image, 3); }

void WritePng(const Path& path, const Image<uint8_t>& image) { WritePngBands(path, image, 1); }

}  // namespace relievo
