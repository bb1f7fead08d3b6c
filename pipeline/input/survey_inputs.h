#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/input/input_image.h"
#include "relievo/align/multispectral_dataset.h"
#include "relievo/geo/georeference.h"
#include "relievo/io/maps.h"
#include "relievo/pipeline/reconstruct.h"

namespace relievo {

// The georeferencing inputs from the image metadata and the user's files.
struct SurveyInputs {
  // By image name. The rows of the --geo file override the images' tags.
  std::map<std::string, AcquisitionTags> acquisition_tags;
  SurveyReferenceSystems reference_systems;
  std::vector<Marker> markers;  // In `reference_systems.marker_crs`.
  // Horizontal and vertical; see `ApplyStatedAccuracy`. Unused without markers.
  Eigen::Vector2d gcp_stddev_m{0.02, 0.03};
  std::vector<ScaleBar> scale_bars;
  std::optional<Boundary> boundary;
};

// Flips the observations in `image` horizontally.
void FlipMarkerObservations(const InputImage& image, std::span<Marker> markers);

// Reads and validates the survey files that `options` names, so that errors are reported before any
// processing. `dataset` is null unless the images are multispectral.
SurveyInputs ReadSurveyInputs(std::span<const InputImage> images,
                              const MultispectralDataset* dataset,
                              const ReconstructOptions& options, Progress& progress,
                              std::span<const std::string> downscaled_copy_names = {});

}  // namespace relievo
