#pragma once

#include <memory>

#include "pipeline/input/camera_priors.h"
#include "pipeline/input/input_image.h"
#include "pipeline/input/multispectral.h"
#include "pipeline/input/survey_inputs.h"
#include "relievo/core/sparse_model.h"
#include "relievo/io/photo.h"

namespace relievo {

struct InputPaths {
  Path image_directory;
  std::optional<Path> mask_directory;
  // If set, it is checked to lie outside the image directory.
  std::optional<Path> output_directory;
  // Where file digests are memoized. If unset, only headers are read.
  std::optional<Path> cache_directory;
};

// The images of a run, with the metadata from their headers and from the user's files.
struct InputSet {
  Path image_directory;
  std::vector<std::string> image_names;  // Includes the images with unreadable headers.
  std::vector<InputImage> images;        // Those with readable headers.
  // With known cameras: the images in the directory that the model does not name.
  std::vector<std::string> unused_image_names;
  std::vector<std::string> downscaled_copy_names;  // Not among `image_names`.
  std::optional<SparseModel> known_model;  // Refers to the images as decoded, i.e. unmirrored.
  std::optional<MultispectralInput> multispectral;
  SurveyInputs survey;
  CameraPriors camera_priors;                // Empty with known cameras.
  std::unique_ptr<FileDigestCache> digests;  // Null without a cache directory.
};

// Lists the image directory, excluding Relievo's caches and the masks.
Listing ListInputFiles(const InputPaths& paths, Progress& progress);

// Reads the headers of the images in the directory or, with a `known_model`, of those that it
// names. Leaves `multispectral` and `survey` empty. Throws if the images are unusable.
InputSet ReadInputImages(const InputPaths& paths, std::optional<SparseModel> known_model,
                         Progress& progress);

// Sets `inputs.survey` and `inputs.camera_priors` from the tags and the files that `options` names.
void ReadInputPriors(const ReconstructOptions& options, Progress& progress, InputSet& inputs);

// Reads all inputs of a reconstruction: `options.cameras`, the image headers and the survey files.
// For a multispectral capture, only the reference image remains in `images`.
InputSet ReadInputSet(const InputPaths& paths, const ReconstructOptions& options,
                      Progress& progress);

}  // namespace relievo
