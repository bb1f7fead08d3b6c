#include "relievo/sfm/global_mapper.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "relievo/core/union_find.h"
#include "relievo/sfm/sim3.h"
#include "sfm/mapping/calibration_subset.h"
#include "sfm/mapping/hypothesis_selection.h"
#include "sfm/mapping/initial_cameras.h"
#include "sfm/mapping/model_conversion.h"
#include "sfm/mapping/pose_validation.h"
#include "sfm/mapping/pure_rotation.h"
#include "sfm/mapping/rig.h"
#include "sfm/mapping/uncertainty.h"
#include "sfm/mapping/visual_conflicts.h"

namespace relievo {
namespace {

// Small calibration errors deform a large model, and bundle adjustment removes the deformation only
// slowly. Large view graphs are therefore calibrated on a subset first, which also selects among
// the `proposals`.
std::vector<CameraSet> CalibrateOnSubset(const ViewGraph& view_graph,
                                         std::vector<CameraSet> proposals, Progress& progress) {
  constexpr int kSubsetImageCount = 40;
  if (view_graph.images.size() < size_t{2} * kSubsetImageCount) return proposals;
  const ViewGraph subgraph = SelectCalibrationSubset(view_graph, kSubsetImageCount);
  if (2 * subgraph.images.size() <= kSubsetImageCount) return proposals;
  const std::vector<bool> is_selected(subgraph.images.size(), true);
  std::vector<CameraSet> subset_proposals;
  for (const CameraSet& proposal : proposals) {
    subset_proposals.push_back(CreateCameraSet(subgraph, proposal.calibrations));
    if (IsPureRotation(subgraph, subset_proposals.back(), is_selected)) return proposals;
  }
  const MappingHypothesis best =
      MapBestHypothesis(subgraph, subset_proposals, is_selected, progress);
  const Reconstruction& reconstruction = best.mapper->reconstruction();
  if (2 * reconstruction.CountRegisteredImages() <= kSubsetImageCount) return proposals;
  std::vector<bool> is_calibrated(view_graph.cameras.size());
  for (int i = 0; i < reconstruction.image_count(); ++i) {
    if (reconstruction.poses[i]) is_calibrated[subgraph.images[i].camera_index] = true;
  }
  std::vector<CameraSet> calibrated_proposals;
  for (CameraSet& proposal : proposals) {
    // A further proposal is still needed if it differs in a camera that the subset lacks.
    bool is_needed = calibrated_proposals.empty();
    for (size_t i = 0; i < is_calibrated.size(); ++i) {
      if (is_calibrated[i]) {
        proposal.calibrations[i] = reconstruction.cameras.calibrations[i];
      } else {
        is_needed = is_needed || proposal.calibrations[i].parameters !=
                                     calibrated_proposals[0].calibrations[i].parameters;
      }
    }
    if (is_needed)
      calibrated_proposals.push_back(CreateCameraSet(view_graph, proposal.calibrations));
  }
  return calibrated_proposals;
}

// Returns the mask of the largest connected component of the images for which `is_pending` is true,
// or an empty vector if no two of them are connected.
std::vector<bool> FindLargestConnectedComponent(const ViewGraph& view_graph,
                                                const std::vector<bool>& is_pending) {
  UnionFind components(is_pending.size());
  bool has_pair = false;
  for (const ViewGraphPair& pair : view_graph.pairs) {
    if (!is_pending[pair.image_index1] || !is_pending[pair.image_index2]) continue;
    components.Union(pair.image_index1, pair.image_index2);
    has_pair = true;
  }
  std::map<int, size_t> image_by_frame;
  for (size_t i = 0; i < is_pending.size(); ++i) {
    if (const std::optional<RigSlot>& slot = view_graph.images[i].rig_slot; slot && is_pending[i])
      components.Union(i, image_by_frame.try_emplace(slot->frame_index, i).first->second);
  }
  return has_pair ? components.ComputeLargestSetMask() : std::vector<bool>();
}

// Adds the model of `mapper` to `result` if it has two images. Returns whether it did.
bool AddModel(ComponentMapper& mapper, MapperResult& result) {
  Reconstruction& reconstruction = mapper.reconstruction();
  if (reconstruction.CountRegisteredImages() < 2 || reconstruction.tracks.empty()) return false;
  std::vector<Track> tracks = mapper.SelectTrackSubset(100, 200);
  reconstruction.pixel_stddev_px = EstimatePixelStddev(reconstruction, tracks);
  MappedModel mapped{
      ToSparseModel(reconstruction),
      {ComputeEpipolarInlierRatio(reconstruction),
       ComputeConflictFraction(reconstruction, MeasurePairAgreements(reconstruction))},
      EstimateUncertainty(tracks, reconstruction)};
  mapped.is_scale_metric = HasMetricBaseline(reconstruction);
  if (mapped.is_scale_metric) TransformModel({1 / reconstruction.rig_scale}, mapped.model);
  const auto get_image_count = [](const MappedModel& entry) { return entry.model.images.size(); };
  result.models.insert(std::ranges::upper_bound(result.models, get_image_count(mapped),
                                                std::greater(), get_image_count),
                       std::move(mapped));
  return true;
}

}  // namespace

MapperResult RunGlobalMapper(const ViewGraph& view_graph, Progress& progress) {
  constexpr int kProgressStepCount = 3;
  progress.BeginStage("mapping", kProgressStepCount);
  const std::vector<CameraSet> proposals =
      CalibrateOnSubset(view_graph, ProposeInitialCameras(view_graph), progress);
  progress.Advance(false);
  std::vector<bool> is_pending(view_graph.images.size(), true);
  MapperResult result;
  for (std::vector<bool> component_mask;
       !(component_mask = FindLargestConnectedComponent(view_graph, is_pending)).empty();) {
    const bool is_first_component = !std::ranges::contains(is_pending, false);
    std::vector<bool> finished_mask = component_mask;
    if (std::ranges::any_of(proposals, [&](const CameraSet& cameras) {
          return IsPureRotation(view_graph, cameras, component_mask);
        })) {
      result.is_pure_rotation = result.is_pure_rotation || is_first_component;
    } else {
      const MappingHypothesis best =
          MapBestHypothesis(view_graph, proposals, component_mask, progress);
      if (is_first_component) progress.Advance(false);
      if (AddModel(*best.mapper, result)) {
        finished_mask = best.mapper->reconstruction().GetRegisteredMask();
      } else if (std::ranges::contains(best.mapper->attempted_mask(), true)) {
        finished_mask = best.mapper->attempted_mask();
      }
      if (is_first_component) progress.Advance(false);
    }
    for (size_t i = 0; i < is_pending.size(); ++i)
      is_pending[i] = is_pending[i] && !finished_mask[i];
  }
  progress.EndStage();
  return result;
}

MapperResult RefineModels(const ViewGraph& view_graph, std::span<const SparseModel> models,
                          Progress& progress) {
  const CameraSet cameras = ProposeInitialCameras(view_graph).front();
  MapperResult result;
  for (const SparseModel& model : models) {
    std::vector<bool> is_selected(view_graph.images.size());
    for (const auto& [image_id, image] : model.images) is_selected[image_id - 1] = true;
    if (IsPureRotation(view_graph, cameras, is_selected)) {
      result.is_pure_rotation = result.is_pure_rotation || &model == models.data();
      continue;
    }
    ComponentMapper mapper(view_graph, cameras, is_selected, progress);
    mapper.InitializeFromModel(model);
    mapper.CompleteModel();
    AddModel(mapper, result);
  }
  return result;
}

}  // namespace relievo
