#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "relievo/core/progress.h"
#include "relievo/core/survey.h"
#include "relievo/geo/crs.h"
#include "relievo/io/file.h"

namespace relievo {

struct MarkProposalOptions {
  std::optional<Path> image_directory;  // Default: that of the recorded run.
  std::optional<size_t> memory_bytes;
};

struct MarkProposal {
  // For each input marker, its new marks in the stored raster, in images where it had none. Empty
  // if its target was not found.
  std::vector<std::vector<MarkerObservation>> observations;
  // Why no target could be assigned to the coordinates, e.g. an ambiguous layout; otherwise empty.
  std::string failure_reason;
};

// Detects checkerboard, cross, ArUco and AprilTag targets in the images of the reconstruction in
// `output_directory`, and assigns them to `markers`, whose positions are in `crs`. The model need
// not be georeferenced. A marker that is already marked in 2 images constrains the assignment.
// Writes only to the cache. Throws if the directory has no cameras, or its images are missing.
MarkProposal ProposeMarks(const Path& output_directory, const Crs& crs,
                          std::span<const Marker> markers, const MarkProposalOptions& options,
                          Progress& progress);

}  // namespace relievo
