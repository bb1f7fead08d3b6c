#pragma once

#include "pipeline/in_memory/stage_call.h"
#include "pipeline/input/input_image.h"
#include "relievo/geo/georeference.h"
#include "relievo/sfm/view_graph.h"

namespace relievo {

// The features of one image, at `ComputeFeatureImageSize`.
struct FeatureSpans {
  std::span<const FeatureKeypoint> keypoints;
  std::span<const FeatureDescriptor> descriptors;  // Empty, or one per keypoint.
};

// Putative matches. The image indices may be in either order.
using PairMatches = std::pair<ImagePair, std::vector<FeatureMatch>>;

struct GeoreferencedModel {
  SparseModel model;  // As in its files, where a mirrored image has a negative focal length.
  Georeference georeference;
};

std::vector<ImageFeatures> ExtractImageFeatures(std::span<const InputImage> images,
                                                const StageCall& call);

// Selects image pairs and matches their descriptors. `features` has one element per image.
std::vector<PairMatches> MatchImagePairs(std::span<const InputImage> images,
                                         std::span<const FeatureSpans> features,
                                         const StageCall& call);

// Verifies `matches`, runs the global mapper, and aligns its largest model to gravity and to the
// survey inputs. Throws if there is no model, or if the descriptors show mirrored images.
GeoreferencedModel EstimateCameras(std::span<const InputImage> images,
                                   std::span<const FeatureSpans> features,
                                   std::vector<PairMatches> matches, const StageCall& call);

}  // namespace relievo
