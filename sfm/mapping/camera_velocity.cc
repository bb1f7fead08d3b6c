#include "sfm/mapping/camera_velocity.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace relievo {
namespace {

struct PathPoint {
  double timestamp_s;
  Eigen::Vector3d center;
  int image_index;
};

// A survey turns sharply between strips, and EXIF times have a resolution of a second. So the
// direction is that of the straight part of the path at `index`, and the speed its average there.
Eigen::Vector3d EstimateVelocity(std::span<const PathPoint> path, int index) {
  constexpr double kMinStraightCosine = 0.9;
  constexpr int kMaxRadius = 3;
  // Returns the direction from point `start` to the next, or zero outside the path.
  const auto get_direction = [&](int start) -> Eigen::Vector3d {
    if (start < 0 || start + 1 >= std::ssize(path)) return Eigen::Vector3d::Zero();
    return (path[start + 1].center - path[start].center).normalized();
  };
  const Eigen::Vector3d incoming = get_direction(index - 1), outgoing = get_direction(index);
  Eigen::Vector3d direction = (incoming + outgoing).normalized();
  if (incoming.dot(outgoing) < kMinStraightCosine && !incoming.isZero() && !outgoing.isZero()) {
    const double incoming_cosine = incoming.dot(get_direction(index - 2)),
                 outgoing_cosine = outgoing.dot(get_direction(index + 1));
    if (std::max(incoming_cosine, outgoing_cosine) > kMinStraightCosine)
      direction = incoming_cosine > outgoing_cosine ? incoming : outgoing;
  }
  int first = index, last = index;
  while (first > index - kMaxRadius && get_direction(first - 1).dot(direction) > kMinStraightCosine)
    --first;
  while (last < index + kMaxRadius && get_direction(last).dot(direction) > kMinStraightCosine)
    ++last;
  double length = 0;
  for (int i = first; i < last; ++i) length += (path[i + 1].center - path[i].center).norm();
  const double duration_s = path[last].timestamp_s - path[first].timestamp_s;
  return direction * (duration_s > 0 ? length / duration_s : 0);
}

}  // namespace

void InitializeRollingShutter(Reconstruction& reconstruction) {
  const ViewGraph& view_graph = *reconstruction.view_graph;
  std::map<int, std::vector<PathPoint>> paths;  // By camera index.
  for (int i = 0; i < reconstruction.image_count(); ++i) {
    const ViewGraphImage& image = view_graph.images[i];
    if (reconstruction.poses[i] && image.timestamp_s &&
        view_graph.cameras[image.camera_index].readout_time_s != 0 &&
        reconstruction.GetCalibration(i).projection != Projection::kEquirectangular)
      paths[image.camera_index].push_back(
          {*image.timestamp_s, reconstruction.poses[i]->Center(), i});
  }
  for (auto& [camera_index, path] : paths) {
    std::ranges::stable_sort(path, {}, &PathPoint::timestamp_s);
    for (int index = 0; index < std::ssize(path); ++index) {
      ImageCamera& camera = reconstruction.cameras.images[path[index].image_index];
      camera.velocity =
          reconstruction.poses[path[index].image_index]->rotation * EstimateVelocity(path, index);
      if (const std::optional<double> readout_time_s =
              view_graph.cameras[camera_index].readout_time_s)
        reconstruction.cameras.calibrations[camera.calibration_index]
            .parameters[Calibration::kReadoutTime] = *readout_time_s;
    }
  }
}

}  // namespace relievo
