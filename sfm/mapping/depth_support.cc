#include "sfm/mapping/depth_support.h"

#include <algorithm>
#include <cmath>

#include <array>

namespace relievo {
namespace {

// The distances of the tracks with at least 3 observations, on a grid over one image.
class DistanceGrid {
 public:
  void AddPoint(const Eigen::Array2d& position, float distance) {
    const Eigen::Array2i cell = GetCell(position);
    distances_[cell.y() * kGridSize + cell.x()].push_back(distance);
  }

  // Returns whether the points around `position` are numerous, and almost none is near `distance`.
  bool Contradicts(const Eigen::Array2d& position, float distance) const {
    constexpr float kMaxDistanceRatio = 1.08F;
    constexpr int kMinPointCount = 5, kMinSupportCount = 3;
    const Eigen::Array2i cell = GetCell(position), first = (cell - 1).max(0),
                         last = (cell + 1).min(kGridSize - 1);
    int point_count = 0, support_count = 0;
    for (int row = first.y(); row <= last.y(); ++row) {
      for (int column = first.x(); column <= last.x(); ++column) {
        for (const float other : distances_[row * kGridSize + column]) {
          ++point_count;
          if (std::max(distance, other) < kMaxDistanceRatio * std::min(distance, other) &&
              ++support_count == kMinSupportCount)
            return false;
        }
      }
    }
    return point_count >= kMinPointCount;
  }

 private:
  static constexpr int kGridSize = 12;

  // `position` is a fraction of the image size.
  static Eigen::Array2i GetCell(const Eigen::Array2d& position) {
    return (kGridSize * position).cast<int>().max(0).min(kGridSize - 1);
  }

  std::array<std::vector<float>, size_t{kGridSize} * kGridSize> distances_;
};

}  // namespace

std::vector<Track> SelectTracksWithDepthSupport(const Reconstruction& reconstruction) {
  const auto get_position = [&](Observation observation) {
    const ViewGraphImage& image = reconstruction.view_graph->images[observation.image_index];
    const FeatureKeypoint& keypoint = reconstruction.GetKeypoint(observation);
    return Eigen::Array2d(1.0 * keypoint.x / image.width, 1.0 * keypoint.y / image.height);
  };
  const auto get_distance = [&](const Track& track, Observation observation) {
    return static_cast<float>(
        (*reconstruction.poses[observation.image_index] * track.position).norm());
  };
  const std::vector<Track>& tracks = reconstruction.tracks;
  std::vector<DistanceGrid> grids(reconstruction.image_count());
  for (const Track& track : tracks) {
    if (track.observations.size() < 3) continue;
    for (const Observation observation : track.observations)
      grids[observation.image_index].AddPoint(get_position(observation),
                                              get_distance(track, observation));
  }
  std::vector<Track> supported_tracks;
  for (const Track& track : tracks) {
    if (track.observations.size() > 3 ||
        std::ranges::none_of(track.observations, [&](Observation observation) {
          return grids[observation.image_index].Contradicts(get_position(observation),
                                                            get_distance(track, observation));
        }))
      supported_tracks.push_back(track);
  }
  return supported_tracks;
}

}  // namespace relievo
