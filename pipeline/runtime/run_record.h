#pragma once

#include <optional>
#include <string>

#include "relievo/core/sparse_model.h"
#include "relievo/geo/output_frame.h"
#include "relievo/io/file.h"
#include "relievo/pipeline/options.h"

namespace relievo {

// The inputs of the run that wrote an output directory's results, which a later export needs.
struct RunRecord {
  Path image_directory;
  std::optional<Path> mask_directory;
  DepthStageOptions depth_options;
  OutputFrame frame;
  std::string cameras_digest;  // See `ComputeCamerasDigest`.
};

// Hashes the image names, poses and intrinsics.
std::string ComputeCamerasDigest(const SparseModel& model);

void WriteRunRecord(const Path& output_directory, const RunRecord& record);
// Reads any released version. Returns nullopt if the directory has no record.
std::optional<RunRecord> ReadRunRecord(const Path& output_directory);

// Returns the up axis of the run whose unmodified result is `model`, which was read from
// `model_path`, if there is such a run.
UpAxis FindRecordedUpAxis(const Path& model_path, const SparseModel& model);

}  // namespace relievo
