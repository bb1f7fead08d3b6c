#include <cmath>
#include <sstream>

#include "pipeline/input/input_image.h"
#include "relievo/io/photo.h"
#include "relievo/pipeline/tileset.h"
#include "tools/viewer/local_scene.h"
#include "tools/viewer/results_summary.h"
#include "tools/viewer/routes.h"

namespace relievo {
namespace {

// Returns three floats and a `Color` for each point of a regular sample.
HttpResponse ServeTiePoints(const ViewerSession& session) {
  constexpr size_t kMaxPointCount = 2'000'000;
  const auto lock = session.LockLargeAllocation();
  const LocalScene scene = ReadLocalScene(session);
  const size_t stride = 1 + scene.model.points.size() / kMaxPointCount;
  std::ostringstream stream;
  for (size_t index = 0; const auto& [point_id, point] : scene.model.points) {
    if (index++ % stride != 0) continue;
    WriteValue<Eigen::Vector3f>(stream, scene.WorldToLocal(point.position).cast<float>());
    WriteValue(stream, Color{point.color[0], point.color[1], point.color[2], 255});
  }
  return CreateBinaryResponse(std::move(stream).str());
}

class ThrowingProgress final : public Progress {
 public:
  void LogWarning(std::string_view message) override { throw Error("{}", message); }
};

// Rotates `pixels` by a multiple of 90 degrees, so that `up_in_image` points to the top.
ColorImage RotateImageUpright(ColorImage pixels, const std::array<double, 2>& up_in_image) {
  const int down_x = static_cast<int>(std::lround(-up_in_image[0]));
  const int down_y = down_x != 0 ? 0 : up_in_image[1] > 0 ? -1 : 1;
  if (down_y == 1) return pixels;
  const int width = pixels.width(), height = pixels.height();
  ColorImage upright(down_x != 0 ? height : width, down_x != 0 ? width : height);
  const int origin_x = down_x + down_y < 0 ? width - 1 : 0;
  const int origin_y = down_y - down_x < 0 ? height - 1 : 0;
  for (int y = 0; y < upright.height(); ++y) {
    for (int x = 0; x < upright.width(); ++x)
      upright(x, y) =
          pixels(origin_x + x * down_y + y * down_x, origin_y - x * down_x + y * down_y);
  }
  return upright;
}

// With the parameter `upright`, applies the rotation of the EXIF orientation.
HttpResponse ServeImage(const ViewerSession& session, const HttpRequest& request) {
  constexpr int kMaxLongSidePx = 6000;
  constexpr int kJpegQuality = 90;
  const Path path = session.ResolveImagePath(request.GetParameter("name"));
  const int long_side_px = request.GetInteger("size", 1, kMaxLongSidePx);
  const auto lock = session.LockLargeAllocation();
  ThrowingProgress progress;
  InputImage image =
      ReadImageHeaders(path.parent_path(), {path.filename()}, nullptr, progress).at(0);
  image.is_mirrored = false;
  ColorImage pixels = DecodeImage(image, LimitLongSide(image.size, long_side_px));
  if (request.parameters.contains("upright"))
    pixels = RotateImageUpright(std::move(pixels), image.tags.acquisition.up_in_image);
  return {"image/jpeg", EncodeJpeg(pixels, kJpegQuality)};
}

}  // namespace

void AddSceneRoutes(Router& router, const ViewerSession& session) {
  router.AddGet("api/results", [&session](const HttpRequest&) {
    return CreateJsonResponse(CreateResultsSummary(session));
  });
  router.AddGet("api/tie-points",
                [&session](const HttpRequest&) { return ServeTiePoints(session); });
  // One route for both formats, so that the page can request it before it knows the results.
  router.AddGet("api/preview", [&session](const HttpRequest&) {
    if (!session.ContainsOutput(kCloudName)) return ServeTiePoints(session);
    return CreateBinaryResponse(CreateCloudPreviewGlb(session.output_directory()));
  });
  router.AddGet("api/image",
                [&session](const HttpRequest& request) { return ServeImage(session, request); });
}

}  // namespace relievo
