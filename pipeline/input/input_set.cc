#include "pipeline/input/input_set.h"

#include <unistd.h>

#include <set>

#include "pipeline/input/downscaled_copies.h"
#include "pipeline/input/known_cameras.h"
#include "pipeline/input/masks.h"
#include "pipeline/input/sample_ranges.h"
#include "pipeline/runtime/output_directory.h"
#include "relievo/core/error.h"
#include "relievo/core/mirrored_cameras.h"
#include "relievo/core/text.h"
#include "relievo/io/colmap.h"

namespace relievo {
namespace {

// A subdirectory may be a symbolic link, so each one is checked.
void CheckOutputIsOutside(const InputSet& inputs, const Path& output_directory) {
  std::set<Path> directories = {inputs.image_directory};
  for (const std::string& name : inputs.image_names)
    directories.insert((inputs.image_directory / name).parent_path());
  for (const Path& directory : directories) CheckDirectoriesDisjoint(directory, output_directory);
}

void AssignInputSampleRanges(InputSet& inputs, Progress& progress) {
  const auto needs_range = [](const InputImage& image) { return image.sample_format.has_value(); };
  if (!inputs.digests || std::ranges::none_of(inputs.images, needs_range)) return;
  Progress silent_progress;
  AssignSampleRanges(
      inputs.images,
      ReadImageHeaders(inputs.image_directory, inputs.unused_image_names, nullptr, silent_progress),
      *inputs.digests, progress);
}

// They would form zero-baseline pairs, and count as separate cameras.
void RemoveDownscaledCopies(InputSet& inputs, Progress& progress) {
  inputs.downscaled_copy_names = FindDownscaledCopies(inputs.images, inputs.digests.get());
  const std::vector<std::string>& names = inputs.downscaled_copy_names;
  if (names.empty()) return;
  progress.LogInfo("ignoring downscaled copies of other images: " + SummarizeNames(names));
  const auto is_copy = [&](const std::string& name) {
    return std::ranges::binary_search(names, name);
  };
  std::erase_if(inputs.image_names, is_copy);
  std::erase_if(inputs.images, [&](const InputImage& image) { return is_copy(image.name); });
}

void SelectImageNames(Listing listing, InputSet& inputs, Progress& progress) {
  if (!inputs.known_model) {
    inputs.image_names = std::move(listing.photos);
    if (!listing.duplicates.empty())
      progress.LogInfo("ignoring duplicates of other files: " + SummarizeNames(listing.duplicates));
    if (!listing.videos.empty())
      progress.LogInfo("ignoring videos, since there are images: " +
                       SummarizeNames(listing.videos));
    return;
  }
  for (const auto& [image_id, image] : inputs.known_model->images)
    inputs.image_names.push_back(image.name);
  std::ranges::sort(inputs.image_names);
  inputs.unused_image_names = std::move(listing.photos);
  std::erase_if(inputs.unused_image_names, [&](const std::string& name) {
    return std::ranges::binary_search(inputs.image_names, name);
  });
}

void ReportUnreadableDirectory(const Path& directory, Progress& progress) {
  // File systems create these, and they contain no images.
  if (directory.filename() == "lost+found" || directory.filename() == "System Volume Information")
    return;
  progress.ReportFinding({"unreadable_directory", VerdictLevel::kDoubtful,
                          std::format("Cannot open the directory {}, so any images in it are "
                                      "missing. Grant read permission, or remove it.",
                                      directory.string())});
}

}  // namespace

Listing ListInputFiles(const InputPaths& paths, Progress& progress) {
  const Path& image_directory = paths.image_directory;
  const std::optional<Path>& mask_directory = paths.mask_directory;
  if (mask_directory && !is_directory(*mask_directory))
    throw Error("{} is not a directory", mask_directory->string());
  Listing listing = ListPhotos(image_directory, [&](const Path& subdirectory) {
    if (access(subdirectory.c_str(), R_OK | X_OK) != 0) {
      ReportUnreadableDirectory(subdirectory, progress);
      return false;
    }
    if (mask_directory && equivalent(subdirectory, *mask_directory)) return false;
    return subdirectory.filename() != kCacheName ||
           !exists(subdirectory.parent_path() / kManifestName);
  });
  if (mask_directory && equivalent(image_directory, *mask_directory)) {
    std::set<Path> mask_paths;
    for (const std::string& name : listing.photos)
      mask_paths.insert(FindMaskFile(image_directory, image_directory, name));
    std::erase_if(listing.photos, [&](const std::string& name) {
      return mask_paths.contains(image_directory / name);
    });
  }
  return listing;
}

InputSet ReadInputImages(const InputPaths& paths, std::optional<SparseModel> known_model,
                         Progress& progress) {
  InputSet inputs{.image_directory = paths.image_directory, .known_model = std::move(known_model)};
  if (paths.cache_directory)
    inputs.digests = std::make_unique<FileDigestCache>(*paths.cache_directory);
  Listing listing = ListInputFiles(paths, progress);
  if (listing.photos.empty()) {
    throw Error(
        "{} contains no images; the supported formats are JPEG, PNG, TIFF, HEIC, RAW and video",
        paths.image_directory.string());
  }
  SelectImageNames(std::move(listing), inputs, progress);
  if (inputs.image_names.size() < 2) {
    throw Error("{} contains {} image(s); at least two are required",
                inputs.known_model ? "the --cameras model" : paths.image_directory.string(),
                inputs.image_names.size());
  }
  if (paths.output_directory) CheckOutputIsOutside(inputs, *paths.output_directory);
  inputs.images =
      ReadImageHeaders(paths.image_directory, inputs.image_names, inputs.digests.get(), progress);
  AssignInputSampleRanges(inputs, progress);
  if (!inputs.known_model) RemoveDownscaledCopies(inputs, progress);
  CheckReadableImageCount(inputs.images.size(), inputs.image_names.size());
  if (std::ranges::any_of(inputs.images, &InputImage::has_alpha))
    progress.LogInfo("transparent and no-data pixels are masked");
  if (paths.mask_directory)
    AttachMasks(*paths.mask_directory, paths.image_directory, inputs.digests.get(), inputs.images);
  if (inputs.known_model) {
    ResizeCamerasToImages(*inputs.known_model, inputs.images, progress);
    const std::set<std::string> mirrored_names = DecodeMirroredCameras(*inputs.known_model);
    for (InputImage& image : inputs.images) image.is_mirrored = mirrored_names.contains(image.name);
  }
  return inputs;
}

void ReadInputPriors(const ReconstructOptions& options, Progress& progress, InputSet& inputs) {
  inputs.survey = ReadSurveyInputs(inputs.images,
                                   inputs.multispectral ? &inputs.multispectral->dataset : nullptr,
                                   options, progress, inputs.downscaled_copy_names);
  if (const std::optional<Crs>& crs = inputs.survey.reference_systems.requested_crs;
      crs && inputs.known_model)
    CheckCrsOfKnownPoses(*crs, *inputs.known_model, progress);
  // The positions of --geo also select the image pairs.
  if (options.georeference.geolocation_path) {
    for (InputImage& image : inputs.images)
      image.tags.acquisition.gnss = inputs.survey.acquisition_tags.at(image.name).gnss;
  }
  if (!options.cameras) inputs.camera_priors = ReadCameraPriors(inputs.images, options.mapping);
}

InputSet ReadInputSet(const InputPaths& paths, const ReconstructOptions& options,
                      Progress& progress) {
  InputSet inputs = ReadInputImages(paths, options.cameras.transform(ReadColmapModel), progress);
  DetectMultispectralInput(inputs, progress);
  ReadInputPriors(options, progress, inputs);
  return inputs;
}

}  // namespace relievo
