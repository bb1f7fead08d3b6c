#pragma once

#include "pipeline/input/input_image.h"
#include "relievo/geo/output_frame.h"
#include "relievo/pipeline/reconstruct.h"

namespace relievo {

struct TrainingSetInputs {
  const SparseModel& model;
  std::span<const InputImage> images;  // Those that are not in `model` are ignored.
  const OutputFrame& frame;
  std::optional<Path> cloud_path;  // The initial points; the tie points if it is unset.
  std::optional<size_t> memory_bytes;
};

// Writes the directory `destination` for Gaussian splatting, nerfstudio or OpenMVS: undistorted
// images at full resolution, with PINHOLE cameras whose principal point is the image center.
void ExportTrainingSet(const TrainingSetInputs& inputs, Format format, const Path& destination,
                       Progress& progress);

}  // namespace relievo
