#pragma once

#include "relievo/sfm/global_mapper.h"

// The choice between the results of two mappers.

namespace relievo {

// Below this epipolar inlier ratio, parts of a model are probably misregistered.
inline constexpr double kMinEpipolarInlierRatio = 0.75;

// Returns whether an incremental mapper may improve on the global mapper's `result`: `view_graph`
// has pairs with a baseline, and there is no model, or the largest is below
// `kMinEpipolarInlierRatio` or omits an image that is well connected to it.
bool ShouldRunFallbackMapper(const ViewGraph& view_graph, const MapperResult& result);

// Returns the image count of the largest model, reduced by the fractions of its matches and images
// that contradict it, or 0 if there is no model. Higher is better.
double ComputeMappingScore(const MapperResult& result);

}  // namespace relievo
