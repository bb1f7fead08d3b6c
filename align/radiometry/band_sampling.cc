#include "relievo/align/band_sampling.h"

#include <Eigen/Geometry>
#include <tuple>
#include <utility>

#include "relievo/core/parallel.h"
#include "relievo/core/resample.h"
#include "relievo/core/shutter_compensation.h"

namespace relievo {

std::vector<float> SampleBandsAtPoints(std::span<const GrayImage> bands, const Camera& camera,
                                       const Pose& cam_from_cloud,
                                       std::span<const CloudPoint> points,
                                       const std::optional<ShutterMotion>& shutter_motion) {
  const CameraIntrinsics intrinsics =
      GetIntrinsics(ResizeCamera(camera, bands[0].width(), bands[0].height()));
  std::vector<float> xs(points.size()), ys = xs, values(points.size() * bands.size());
  ParallelForBatched(points.size(), [&](size_t i) {
    const Eigen::Vector3d point_in_cam =
        cam_from_cloud * Eigen::Vector3f(points[i].position.data()).cast<double>();
    const Eigen::Vector2f pixel =
        ProjectToImage(intrinsics, bands[0].height(), shutter_motion, point_in_cam.cast<float>());
    std::tie(xs[i], ys[i]) = std::pair(pixel.x() - 0.5, pixel.y() - 0.5);
  });
  for (size_t band = 0; band < bands.size(); ++band)
    SampleBilinear(bands[band], xs, ys, std::span(values).subspan(band * xs.size(), xs.size()));
  return values;
}

}  // namespace relievo
