#include "sfm/mapping/pose_validation.h"

#include <ranges>

#include "sfm/mapping/epipolar_geometry.h"

namespace relievo {

double ComputeEpipolarInlierRatio(const Reconstruction& reconstruction) {
  constexpr double kMaxErrorPx = 4;
  constexpr size_t kMatchStride = 5;
  double inlier_count = 0, sample_count = 1e-9;
  for (const ViewGraphPair& pair : reconstruction.view_graph->pairs) {
    if (!reconstruction.poses[pair.image_index1] || !reconstruction.poses[pair.image_index2])
      continue;
    for (const FeatureMatch match :
         pair.geometry.inlier_matches | std::views::stride(kMatchStride)) {
      const Observation first{pair.image_index1, match.index1},
          second{pair.image_index2, match.index2};
      const EpipolarGeometry geometry(reconstruction.GetObservationPose(second) *
                                      reconstruction.GetObservationPose(first).Inverse());
      ++sample_count;
      if (geometry.IsInlier(reconstruction.GetRay(first), reconstruction.GetRay(second),
                            kMaxErrorPx / reconstruction.GetFocalLength(pair.image_index1)))
        ++inlier_count;
    }
  }
  return inlier_count / sample_count;
}

bool HasRegistrableImage(const ViewGraph& view_graph, const std::vector<bool>& is_registered,
                         const std::vector<bool>& is_selected) {
  constexpr size_t kMinStrongEdgeInlierCount = 50;
  std::vector<int> strong_edge_counts(view_graph.images.size());
  for (const ViewGraphPair& pair : view_graph.pairs) {
    if (is_registered[pair.image_index1] == is_registered[pair.image_index2] ||
        pair.geometry.inlier_matches.size() < kMinStrongEdgeInlierCount)
      continue;
    const int image_index =
        is_registered[pair.image_index1] ? pair.image_index2 : pair.image_index1;
    if (is_selected[image_index] && ++strong_edge_counts[image_index] >= 2) return true;
  }
  return false;
}

}  // namespace relievo
