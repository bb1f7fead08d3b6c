#include "sfm/mapping/triangulation.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "relievo/core/hash.h"
#include "relievo/core/parallel.h"
#include "sfm/mapping/viewing_ray.h"

namespace relievo {
namespace {

// Sets the position and the inlier observations of `track`, and removes the outliers from `rays`.
// Returns whether the track is valid.
bool TriangulateTrack(const Reconstruction& reconstruction, double max_error_px,
                      std::vector<ViewingRay>& rays, Track& track) {
  constexpr double kMinTriangulationAngleSine = 0.0175;
  const auto make_outlier_predicate = [&](const Eigen::Vector3d& point) {
    return [&](const ViewingRay& ray) {
      return reconstruction.ComputeReprojectionError(ray.observation, point) > max_error_px;
    };
  };
  if (rays.size() < 2) return false;
  track.position = TriangulateMidpoint(rays);
  if (ptrdiff_t min_outlier_count =
          std::ranges::count_if(rays, make_outlier_predicate(track.position));
      min_outlier_count > 0) {
    // RANSAC over pairs of rays.
    const size_t ray_count = rays.size();
    for (uint32_t trial = 0; trial < std::min<size_t>(ray_count * (ray_count - 1) / 2, 15);
         ++trial) {
      const size_t index1 = trial % ray_count;
      const size_t index2 =
          (index1 + 1 + (ray_count == 3 ? 0 : HashUint32(trial) % (ray_count - 1))) % ray_count;
      const Eigen::Vector3d point = TriangulateMidpoint(std::array{rays[index1], rays[index2]});
      const ptrdiff_t outlier_count = std::ranges::count_if(rays, make_outlier_predicate(point));
      if (outlier_count < min_outlier_count)
        std::tie(min_outlier_count, track.position) = std::pair(outlier_count, point);
    }
    std::erase_if(rays, make_outlier_predicate(track.position));
    if (rays.size() < 2) return false;
    track.position = TriangulateMidpoint(rays);
    std::erase_if(rays, make_outlier_predicate(track.position));
  }
  track.observations.clear();
  for (const ViewingRay& ray : rays) track.observations.push_back(ray.observation);
  return std::ranges::any_of(rays, [&](const ViewingRay& ray1) {
    return std::ranges::any_of(rays, [&](const ViewingRay& ray2) {
      return ray1.direction.cross(ray2.direction).norm() > kMinTriangulationAngleSine;
    });
  });
}

}  // namespace

void TriangulateTracks(const Reconstruction& reconstruction, double max_error_px,
                       std::vector<Track>& tracks) {
  ParallelForBatched(tracks.size(), [&](size_t i) {
    thread_local std::vector<ViewingRay> rays;
    rays.clear();
    for (const Observation observation : tracks[i].observations) {
      if (!reconstruction.poses[observation.image_index] ||
          reconstruction.GetRay(observation).hasNaN())
        continue;
      const Pose pose = reconstruction.GetObservationPose(observation);
      rays.push_back({observation, pose.Center(),
                      pose.rotation.conjugate() * reconstruction.GetRay(observation)});
    }
    if (!TriangulateTrack(reconstruction, max_error_px, rays, tracks[i]))
      tracks[i].observations.clear();
  });
  std::erase_if(tracks, [](const Track& track) { return track.observations.empty(); });
}

}  // namespace relievo
