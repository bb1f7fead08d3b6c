#pragma once

#include <string>
#include <vector>

#include "pipeline/runtime/task_runner.h"
#include "relievo/geo/map_plan.h"
#include "relievo/io/maps.h"

namespace relievo {

class RegisteredBands;
struct RunContext;

// The cached DSM and orthomosaic tiles of one map plan.
class MapTiles {
 public:
  // Computes the plan. The cache entries belong to `stage`; `context` must outlive this object.
  MapTiles(const RunContext& context, StageId stage, const MapFrame& frame,
           const MapOptions& options);

  // Computes the tiles that are not cached. They can be read only after `kComplete`.
  [[nodiscard]] BatchStatus ComputeTiles(const TaskRunner& runner) const;

  Image<float> ReadDsmWindow(const TileWindow& window) const;
  ColorImage ReadColorTile(int tile_index) const;

  // Each writes a GeoTIFF on the orthomosaic grid. `wkt` is empty for a raster without a CRS.
  void WriteColorOrtho(const Path& path, const std::string& wkt) const;
  // Writes the reflectance bands of a multispectral dataset, and otherwise RGB.
  void WriteOrtho(const Path& path, const std::string& wkt) const;
  // Writes (NIR - band) / (NIR + band) for the band `band_index`.
  void WriteNormalizedDifference(const Path& path, const std::string& wkt,
                                 const std::string& index_name, int band_index) const;

  const MapFrame& frame() const { return source_.frame; }
  const MapPlan& plan() const { return plan_; }
  // Identifies the content of all tiles.
  const CacheKey& key() const { return key_; }

 private:
  Image<float> ReadDsmTile(int tile_index) const;
  ColorImage ReadColorWindow(const TileWindow& window) const;
  GrayImage ReadBandWindow(const TileWindow& window, int band_index) const;
  // An entry of `ortho_keys_` is the color tile followed by one tile for each band.
  void WriteOrthoEntry(int tile_index, const Path& path) const;
  RasterLayout MakeOrthoLayout(const std::string& wkt, std::vector<BandLabel> bands) const;

  const Cache& cache_;
  const RegisteredBands* bands_;  // Null unless the images are multispectral.
  MapSource source_;
  MapPlan plan_;
  CacheKey key_;
  std::vector<CacheKey> dsm_keys_, ortho_keys_;
};

}  // namespace relievo
