#include <algorithm>

#include "relievo/core/text.h"
#include "relievo/io/raster_pyramid.h"
#include "tools/viewer/results_summary.h"
#include "tools/viewer/routes.h"

namespace relievo {
namespace {

template <typename Pixel>
std::string_view ToPixelBytes(const Image<Pixel>& image) {
  return {reinterpret_cast<const char*>(image.begin()), image.size() * sizeof(Pixel)};
}

// Returns raw RGBA pixels or, for each of the comma-separated `bands`, a plane of floats. The page
// colors the floats itself, and reads values from them.
HttpResponse ServeRasterTile(const ViewerSession& session, const HttpRequest& request) {
  constexpr size_t kMaxBandCount = 3;
  const std::string& name = request.GetParameter("name");
  const Path path = session.ResolveOutputPath(name);
  if (!std::ranges::contains(kViewerRasterNames, name))
    throw HttpError(HttpStatus::kNotFound, "{} is not one of the rasters", name);
  const RasterPyramid raster(path);
  const int level = request.GetInteger("level", 0, std::ssize(raster.level_sizes()) - 1);
  const auto [width, height] = raster.level_sizes()[level];
  const Eigen::Vector2i min_px =
      kViewerRasterTileSizePx *
      Eigen::Vector2i(request.GetInteger("column", 0, (width - 1) / kViewerRasterTileSizePx),
                      request.GetInteger("row", 0, (height - 1) / kViewerRasterTileSizePx));
  const Eigen::AlignedBox2i bounds(
      min_px, Eigen::Vector2i(std::min(min_px.x() + kViewerRasterTileSizePx, width),
                              std::min(min_px.y() + kViewerRasterTileSizePx, height)));
  if (raster.is_color())
    return CreateBinaryResponse(std::string(ToPixelBytes(raster.ReadColorWindow(level, bounds))));
  const std::vector<std::string_view> bands = SplitFields(request.GetParameter("bands"), ",");
  if (bands.size() > kMaxBandCount) throw Error("bands: at most {} are allowed", kMaxBandCount);
  std::string bytes;
  for (const std::string_view band : bands) {
    const int band_index = ParseNumber<uint16_t>(band).value_or(UINT16_MAX);
    bytes += ToPixelBytes(raster.ReadFloatWindow(level, bounds, band_index));
  }
  return CreateBinaryResponse(std::move(bytes));
}

}  // namespace

void AddRasterRoutes(Router& router, const ViewerSession& session) {
  router.AddGet("api/raster-tile", [&session](const HttpRequest& request) {
    return ServeRasterTile(session, request);
  });
}

}  // namespace relievo
