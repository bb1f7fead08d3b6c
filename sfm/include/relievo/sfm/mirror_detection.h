#pragma once

#include <functional>
#include <vector>

#include "relievo/sfm/feature_matcher.h"
#include "relievo/sfm/view_graph.h"

// Detects images that are mirrored relative to the others. Symmetric structure gives them valid
// matches, so they would be registered at wrong poses.
namespace relievo {

// Returns the SIFT features of the horizontally flipped image, which is `width_px` wide.
ImageFeatures MirrorFeatures(ImageFeatures features, int width_px);

// The evidence that two images have the same or the opposite parity.
struct ParityEdge {
  ImagePair pair;
  double weight = 0;         // The inlier count, which is discounted for the opposite parity.
  bool is_opposite = false;  // The images match if one of them is flipped.
};

// Returns the features of one image. It is called concurrently.
using FeatureLoader = std::function<ImageFeatures(int image_index)>;

// Returns the edges of `view_graph`, and those edges of opposite parity that may outweigh them.
std::vector<ParityEdge> FindParityEdges(const ViewGraph& view_graph, const FeatureMatcher& matcher,
                                        const FeatureLoader& load_features);

// Returns the indices of the images to flip, so that the maximum spanning forest of `edges` has no
// edge of opposite parity. Of a tree's two solutions, it selects the one that flips fewer images,
// then the one that leaves fewer mirrored, then the one that keeps the first image. `is_mirrored`
// tells which images were flipped before matching.
std::vector<int> SelectImagesToFlip(std::vector<ParityEdge> edges,
                                    const std::vector<bool>& is_mirrored);

}  // namespace relievo
