#pragma once

#include "pipeline/stages/run_context.h"

// The parts of the gravity stage that run within other stages.
namespace relievo {

// Returns the registered images whose pixels are analyzed. Prefers those that
// `PrecomputeAppearanceCues` has analyzed, unless the model has few of them.
std::vector<InputImage> SelectAnalyzedImages(std::span<const InputImage> input_images,
                                             const SparseModel& model);

// Returns the cues of the registered images' tags, without their appearance.
GravityCuesByImageId CollectTaggedCues(const InputSet& inputs, const SparseModel& model);

// Returns the up direction of the EXIF orientation, in the decoded raster.
Eigen::Vector2d GetUpInImage(const InputImage& image);

// Analyzes `context.inputs.images[image_index]` if the gravity stage is likely to use it, which
// saves decoding it again. `pixels` has the feature extraction resolution.
void PrecomputeAppearanceCues(const RunContext& context, int image_index, const ColorImage& pixels);

}  // namespace relievo
