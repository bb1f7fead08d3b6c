#pragma once

#include <cstdint>
#include <vector>

#include "relievo/io/file.h"
#include "relievo/mvs/depth.h"

namespace relievo {

struct TrainingPair {
  GrayImage left;
  GrayImage right;
  Image<float> disparity;  // Ground truth for `left`; NaN where unknown.
  int max_disparity = 0;
};

struct TrainingViewSet {
  GrayView reference_view;
  std::vector<GrayView> source_views;
  Image<float> inverse_depth;  // Ground truth for `reference_view`; NaN for the sky.
};

// Reads third-size Middlebury 2005 and 2006 scenes, one per subdirectory of `directory`. Each scene
// yields two pairs: the original, and its mirror image with the right view as the reference.
std::vector<TrainingPair> ReadMiddleburyPairs(const Path& directory);

// Returns the Middlebury pairs, followed by synthetic pairs.
std::vector<TrainingPair> LoadTrainingPairs(const Path& middlebury_directory);

std::vector<TrainingViewSet> RenderTrainingViewSets(int set_count);

// Returns `pair` at half resolution.
TrainingPair DownsamplePair(const TrainingPair& pair);

// Returns the disparities of `pair`, with NaN where the right image does not show the point.
Image<float> MaskOccludedDisparities(const TrainingPair& pair);

// Applies random gain, gamma, blur, noise and vertical misalignment to `pair`.
TrainingPair AugmentPair(TrainingPair pair, uint32_t seed);

}  // namespace relievo
