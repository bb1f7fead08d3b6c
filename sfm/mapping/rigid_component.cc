#include "sfm/mapping/rigid_component.h"

#include <algorithm>
#include <map>
#include <utility>

#include "sfm/mapping/rig.h"

namespace relievo {
namespace {

using TrackIndicesByImage = std::vector<std::vector<int>>;

// Grows a component from a seed pair, by adding each image whose position the component determines.
class RigidComponent {
 public:
  // `frame_neighbors` has, per image, the registered images of its rig frame.
  RigidComponent(const Reconstruction& reconstruction, const TrackIndicesByImage& track_indices,
                 const std::vector<std::vector<int>>& frame_neighbors, int seed_index1,
                 int seed_index2)
      : reconstruction_(reconstruction),
        track_indices_(track_indices),
        member_indices_{seed_index1, seed_index2},
        image_states_(reconstruction.image_count()),
        member_observation_counts_(reconstruction.tracks.size()) {
    image_states_[seed_index1].is_member = image_states_[seed_index2].is_member = true;
    // NOLINTNEXTLINE(modernize-loop-convert): the loop body appends to `member_indices_`.
    for (size_t i = 0; i < member_indices_.size(); ++i) {
      const int member_index = member_indices_[i];
      for (const int image_index : frame_neighbors[member_index]) {
        if (!std::exchange(image_states_[image_index].is_member, true))
          member_indices_.push_back(image_index);
      }
      ExpandFromMember(member_index);
    }
  }

  const std::vector<int>& member_indices() const { return member_indices_; }

 private:
  struct ImageState {
    bool is_member = false;
    int triangulated_point_count = 0;           // Its points that at least 2 members observe.
    std::map<int, size_t> shared_point_counts;  // By the member's image index.
  };

  void ExpandFromMember(int member_index) {
    constexpr int kMinTriangulatedPointCount = 5;
    for (const int track_index : track_indices_[member_index]) {
      const bool is_newly_triangulated = ++member_observation_counts_[track_index] == 2;
      for (const Observation observation : reconstruction_.tracks[track_index].observations) {
        ImageState& state = image_states_[observation.image_index];
        if (state.is_member) continue;
        state.triangulated_point_count += is_newly_triangulated ? 1 : 0;
        state.is_member = state.triangulated_point_count >= kMinTriangulatedPointCount ||
                          (++state.shared_point_counts[member_index] == kMinInlierCount &&
                           HasNonCollinearTriplet(observation.image_index, member_index));
        if (state.is_member) member_indices_.push_back(observation.image_index);
      }
    }
  }

  // The baseline directions to two members also determine a camera center, unless the three
  // centers are collinear.
  bool HasNonCollinearTriplet(int image_index, int member_index) const {
    const auto compute_direction = [&](int target_index) {
      return (reconstruction_.poses[target_index]->Center() -
              reconstruction_.poses[image_index]->Center())
          .normalized()
          .eval();
    };
    return std::ranges::any_of(image_states_[image_index].shared_point_counts,
                               [&](const auto& entry) {
                                 const auto& [second_member_index, shared_point_count] = entry;
                                 return shared_point_count >= kMinInlierCount &&
                                        compute_direction(member_index)
                                                .cross(compute_direction(second_member_index))
                                                .norm() > 0.2;
                               });
  }

  const Reconstruction& reconstruction_;
  const TrackIndicesByImage& track_indices_;
  std::vector<int> member_indices_;
  std::vector<ImageState> image_states_;
  std::vector<int> member_observation_counts_;  // Per track.
};

}  // namespace

void KeepLargestRigidComponent(Reconstruction& reconstruction) {
  const int image_count = reconstruction.image_count();
  TrackIndicesByImage track_indices(image_count);
  for (int track_index = 0; track_index < std::ssize(reconstruction.tracks); ++track_index) {
    for (const Observation observation : reconstruction.tracks[track_index].observations)
      track_indices[observation.image_index].push_back(track_index);
  }
  std::vector<std::vector<int>> frame_neighbors(image_count);
  for (std::vector<int>& frame : GroupImagesByFrame(reconstruction)) {
    std::erase_if(frame, [&](int image_index) { return !reconstruction.poses[image_index]; });
    for (const int image_index : frame) frame_neighbors[image_index] = frame;
  }
  std::vector<int> largest_component;
  std::vector<bool> is_visited(image_count);
  for (int seed_index = 0; seed_index < image_count; ++seed_index) {
    if (is_visited[seed_index] || track_indices[seed_index].empty()) continue;
    std::vector<int> shared_point_counts(image_count);
    for (const int track_index : track_indices[seed_index]) {
      for (const Observation observation : reconstruction.tracks[track_index].observations)
        shared_point_counts[observation.image_index] +=
            observation.image_index != seed_index ? 1 : 0;
    }
    const auto best_neighbor_index = static_cast<int>(
        std::ranges::max_element(shared_point_counts) - shared_point_counts.begin());
    const RigidComponent component(reconstruction, track_indices, frame_neighbors, seed_index,
                                   best_neighbor_index);
    for (const int member_index : component.member_indices()) is_visited[member_index] = true;
    if (component.member_indices().size() > largest_component.size())
      largest_component = component.member_indices();
  }
  std::vector<std::optional<Pose>> component_poses(image_count);
  for (const int member_index : largest_component)
    component_poses[member_index] = reconstruction.poses[member_index];
  reconstruction.poses = std::move(component_poses);
}

}  // namespace relievo
