#include "tools/viewer/control_import.h"

#include <algorithm>
#include <utility>

#include "pipeline/input/control_accuracy.h"
#include "pipeline/input/control_crs.h"
#include "pipeline/input/input_set.h"
#include "pipeline/runtime/output_names.h"
#include "relievo/core/error.h"
#include "relievo/io/control_list.h"
#include "relievo/pipeline/recorded_command.h"
#include "tools/viewer/user_files.h"

namespace relievo {
namespace {

std::optional<std::string> FindRecordedOptionText(const ViewerSession& session,
                                                  const std::string& name) {
  const std::optional<RecordedCommand> command = ReadRecordedCommand(session.output_directory());
  if (!command || !command->options.contains(name)) return std::nullopt;
  return command->options.at(name);
}

// Includes the unregistered images, so that their marks are kept.
ImageSizeMap ReadMarkableImageSizes(const ViewerSession& session, const MarkingScene& scene) {
  ImageSizeMap sizes;
  for (const MarkingImage& image : scene.images()) sizes[image.name] = image.size;
  const std::optional<Path> directory = session.FindImageDirectory();
  if (!directory) return sizes;
  std::optional<Path> mask_directory = FindRecordedOptionText(session, "masks");
  if (mask_directory && !is_directory(*mask_directory)) mask_directory.reset();
  Progress silent_progress;
  std::vector<std::string> names =
      ListInputFiles({*directory, mask_directory}, silent_progress).photos;
  std::erase_if(names, [&](const std::string& name) { return sizes.contains(name); });
  for (const InputImage& image : ReadImageHeaders(*directory, names, nullptr, silent_progress))
    sizes[image.name] = image.size;
  return sizes;
}

Crs ResolveListCrs(const MarkingRun& run, ControlList& list,
                   const std::optional<std::string>& fallback_crs_text, Progress& progress) {
  return ResolveControlCrs(list, fallback_crs_text,
                           ConvertModelPointToWgs84(run.georeference, run.scene.center()),
                           progress);
}

// gcp_list.txt has no column for the accuracy, so the list's is applied here, as by --gcp.
void MergeControlList(const Crs& crs, ControlList& list, ControlProject& project,
                      Progress& progress) {
  const double default_stddev_m = GeoreferenceOptions().gcp_stddev_m;
  const double stddev_m = ApplyStatedAccuracy(default_stddev_m, list, progress).x();
  MergeControlPoints(crs.code, list.markers, project, progress);
  project.gcp_stddev_m = stddev_m > default_stddev_m ? stddev_m : 0;
}

}  // namespace

void ImportControlList(const ViewerSession& session, const MarkingRun& run, std::string_view bytes,
                       const std::string& source_name, const ControlListOverrides& overrides,
                       ControlProject& project, Progress& progress) {
  ControlList list =
      ParseControlList(bytes, source_name, ReadMarkableImageSizes(session, run.scene), progress);
  if (overrides.crs_text) list.declaration.crs = {*overrides.crs_text, "CRS"};
  if (overrides.is_northing_first && !std::exchange(list.declaration.is_axis_order_known, true) &&
      *overrides.is_northing_first) {
    for (Marker& marker : list.markers) std::swap(marker.position.x(), marker.position.y());
  }
  Crs crs;
  try {
    crs = ResolveListCrs(run, list, std::nullopt, progress);
  } catch (const Error&) {
    if (list.declaration.crs) throw;
    // The original message gives the remedy for the command line.
    throw Error("cannot determine the coordinate reference system of {}; enter its CRS",
                source_name);
  }
  MergeControlList(crs, list, project, progress);
}

std::vector<KnownControlFile> ListKnownControlFiles(const ViewerSession& session) {
  std::vector<KnownControlFile> files;
  for (const bool has_scale_bars : {false, true}) {
    const std::optional<Path> path =
        FindRecordedOptionText(session, has_scale_bars ? "scale-bars" : "gcp");
    if (path && is_regular_file(*path)) files.push_back({*path, has_scale_bars, true});
  }
  if (session.ContainsOutput(kDetectedMarksName)) {
    const Path path = session.ResolveOutputPath(kDetectedMarksName);
    if (!std::ranges::contains(files, path, &KnownControlFile::path))
      files.push_back({.path = path, .has_detected_marks = true});
  }
  for (const bool has_scale_bars : {false, true}) {
    const std::optional<std::string> name = FindLatestUserFile(
        session.output_directory(), has_scale_bars ? kScaleBarFileName : kGcpListFileName);
    if (!name || !session.ContainsOutput(*name)) continue;
    const Path path = session.ResolveOutputPath(*name);
    if (!std::ranges::contains(files, path, &KnownControlFile::path))
      files.push_back({path, has_scale_bars});
  }
  return files;
}

void ImportKnownControlFile(const ViewerSession& session, const MarkingRun& run,
                            const KnownControlFile& file, ControlProject& project,
                            Progress& progress) {
  const ImageSizeMap image_sizes = ReadMarkableImageSizes(session, run.scene);
  if (file.has_scale_bars) {
    std::vector<Marker> endpoints;
    const std::vector<ScaleBar> bars = ReadScaleBars(file.path, image_sizes, endpoints, progress);
    ReplaceScaleBars(endpoints, bars, project);
  } else {
    ControlList list = ReadControlList(file.path, image_sizes, progress);
    const Crs crs = ResolveListCrs(run, list, FindRecordedOptionText(session, "crs"), progress);
    MergeControlList(crs, list, project, progress);
  }
}

}  // namespace relievo
