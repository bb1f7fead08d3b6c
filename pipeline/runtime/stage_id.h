#pragma once

#include <array>
#include <string_view>
#include <utility>

namespace relievo {

// In execution order: a stage follows all of its dependencies.
enum class StageId {
  kRadiometry,
  kFeatures,
  kMatching,
  kMapping,
  kGravity,
  kGeoreference,
  kCameras,
  kUndistort,
  kViewSelection,
  kDepth,
  kDepthFilter,
  kDepthExport,
  kBands,
  kCloud,
  kMesh,
  kTexture,
  kMapTiles,
  kMaps,
  kOrthophoto,
  kReport,
};

// These name the cache's subdirectories and the stage keys in an output directory's manifest, so
// renaming one makes its stored results stale.
inline constexpr auto kStageNames = std::to_array<std::string_view>({
    "radiometry",   "features",     "matching",  "mapping",        "gravity",
    "georeference", "cameras",      "undistort", "view-selection", "depth",
    "depth-filter", "depth-export", "bands",     "cloud",          "mesh",
    "texture",      "map-tiles",    "maps",      "orthophoto",     "report",
});
static_assert(kStageNames.size() == std::to_underlying(StageId::kReport) + 1);

constexpr std::string_view GetStageName(StageId stage) {
  return kStageNames[std::to_underlying(stage)];
}

}  // namespace relievo
