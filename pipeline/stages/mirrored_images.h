#pragma once

#include "pipeline/stages/run_context.h"

// The part of the matching stage that corrects `InputImage::is_mirrored` from the pixels.
namespace relievo {

// Names the entry that lists those of `context.feature_images` whose EXIF orientation has the wrong
// parity.
CacheKey GetParityKey(const RunContext& context);

// Writes the entry `parity_key`, from `context.view_graph`.
void DetectMirroredImages(const RunContext& context, const CacheKey& parity_key);

// Toggles `is_mirrored` of the images that the entry `parity_key` lists, flips their features and
// marker observations, and returns their count.
int CorrectMirroredImages(const CacheKey& parity_key, RunContext& context);

}  // namespace relievo
