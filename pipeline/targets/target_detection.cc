#include "relievo/pipeline/target_detection.h"

#include <algorithm>
#include <ranges>

#include "pipeline/export/result_crs.h"
#include "pipeline/input/input_set.h"
#include "pipeline/runtime/output_names.h"
#include "pipeline/runtime/run_record.h"
#include "pipeline/targets/target_search.h"
#include "relievo/core/error.h"
#include "relievo/geo/georeference.h"
#include "relievo/io/colmap.h"
#include "relievo/pipeline/memory.h"
#include "relievo/sfm/gravity.h"

namespace relievo {
namespace {

// The cameras of a georeferenced model take the role of the images' GNSS positions.
void SetGnssFromCameras(const SparseModel& model, const OutputFrame& frame,
                        const std::optional<Crs>& output_crs, Survey& survey) {
  if (!frame.map_frame || !output_crs || output_crs->is_local) return;
  std::vector<Eigen::Vector3d> positions;
  for (const RegisteredImage& image : model.images | std::views::values) {
    positions.push_back(frame.map_frame->MapToCrs(
        frame.map_frame->map_from_model(image.cam_from_world.Center() - frame.origin)));
  }
  ReprojectPoints(*output_crs, GetWgs84Crs(), positions);
  for (const auto& [image, position] :
       std::views::zip(survey.images | std::views::values, positions))
    image.gnss_position = {position};
}

}  // namespace

MarkProposal ProposeMarks(const Path& output_directory, const Crs& crs,
                          std::span<const Marker> markers, const MarkProposalOptions& options,
                          Progress& progress) {
  if (markers.empty()) return {};
  if (markers.size() > kMaxTargetPointCount) {
    throw Error("the list has {} points, but target detection is limited to {}", markers.size(),
                kMaxTargetPointCount);
  }
  const RunRecord record = ReadRunRecord(output_directory).value_or(RunRecord());
  const Path image_directory = options.image_directory.value_or(record.image_directory);
  if (!is_directory(image_directory))
    throw Error("cannot find the images of {}; specify their directory with --photos",
                output_directory.string());
  const Path cache_directory = output_directory / kCacheName;
  InputSet inputs =
      ReadInputImages({.image_directory = image_directory, .cache_directory = cache_directory},
                      ReadColmapModel(output_directory / kSparseModelName), progress);
  SparseModel& model = *inputs.known_model;

  Survey survey{.markers = {std::from_range, markers},
                .has_nominal_gcp_heights = HasNominalGcpHeights(markers)};
  for (const auto& [image_id, image] : model.images) survey.images[image_id] = {};
  SetGnssFromCameras(model, record.frame, ReadReportedCrs(output_directory), survey);
  if (record.frame.up_axis != UpAxis::kUnknown)
    RotateModel(ComputeAxisRotation(record.frame.up_axis, UpAxis::kZ), model);
  // The frame is centered on the GCPs, of which the list may have none.
  for (Marker& marker : survey.markers) {
    if (marker.role == Marker::Role::kCheckpoint) marker.role = Marker::Role::kGcp;
  }
  TransformSurveyToTangentPlane({.marker_crs = crs}, survey, progress);
  const auto flip_mirrored_observations = [&] {
    for (const InputImage& image : inputs.images) {
      if (image.is_mirrored) FlipMarkerObservations(image, survey.markers);
    }
  };
  flip_mirrored_observations();

  const Cache cache(cache_directory, /*is_shared=*/true);
  const TaskRunner runner(cache, GetTaskMemoryBudget(options.memory_bytes), progress);
  const TargetAssignment assignment =
      SearchForTargets(inputs.images, survey, model, CreateCachedTargetTaskRunner(runner));
  for (const auto& [marker, target] : std::views::zip(survey.markers, assignment.targets))
    marker.observations = ListNewObservations(marker, target, model);
  flip_mirrored_observations();
  MarkProposal proposal;
  proposal.observations.assign_range(survey.markers | std::views::transform(&Marker::observations));
  // The targets that the user has marked are transferred in any case.
  if (std::ranges::all_of(proposal.observations, std::ranges::empty))
    proposal.failure_reason = assignment.failure_reason;
  return proposal;
}

}  // namespace relievo
