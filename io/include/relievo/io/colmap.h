#pragma once

#include "relievo/core/sparse_model.h"
#include "relievo/io/file.h"

namespace relievo {

enum class ModelFormat { kBinary, kText };

// The `shutter_motion` of the images, in a model of either format. COLMAP ignores this file.
inline constexpr const char* kRollingShutterFileName = "rolling_shutter.txt";

// Returns the first of `directory` and its subdirectories sparse/0, sparse and 0 that contains a
// COLMAP model. Throws if none does.
Path FindColmapModel(const Path& directory);

// Reads the model in `FindColmapModel(directory)`. As in COLMAP, binary files take precedence over
// text files, and rigs and frames, if present, override the image poses. The points file is
// optional.
SparseModel ReadColmapModel(const Path& directory);

// Writes `model` to `directory`. If `model` has no frames, removes existing rigs and frames files,
// which would override the new image poses; likewise the rolling shutter file.
void WriteColmapModel(const Path& directory, const SparseModel& model,
                      ModelFormat format = ModelFormat::kBinary);

}  // namespace relievo
