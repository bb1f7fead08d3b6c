#include "relievo/sfm/model_selection.h"

#include <vector>

#include "sfm/mapping/pose_validation.h"

namespace relievo {

bool ShouldRunFallbackMapper(const ViewGraph& view_graph, const MapperResult& result) {
  if (view_graph.pairs.empty() || result.is_pure_rotation) return false;
  if (result.models.empty()) return true;
  // Repeated structure that the conflicts did not resolve folds an incremental model too.
  if (result.models[0].validation.conflict_fraction > 0.5) return false;
  std::vector<bool> is_registered(view_graph.images.size());
  for (const auto& [image_id, image] : result.models[0].model.images)
    is_registered[image_id - 1] = true;
  return result.models[0].validation.epipolar_inlier_ratio < kMinEpipolarInlierRatio ||
         HasRegistrableImage(view_graph, is_registered,
                             std::vector<bool>(is_registered.size(), true));
}

double ComputeMappingScore(const MapperResult& result) {
  if (result.models.empty()) return 0;
  const MappedModel& largest = result.models[0];
  return static_cast<double>(largest.model.images.size()) *
         largest.validation.epipolar_inlier_ratio * (1 - largest.validation.conflict_fraction / 2);
}

}  // namespace relievo
