#pragma once

#include <future>
#include <memory>

#include "pipeline/input/input_set.h"
#include "pipeline/runtime/run_log.h"
#include "pipeline/stages/band_registration.h"
#include "pipeline/stages/cached_cloud.h"
#include "pipeline/stages/cached_views.h"
#include "pipeline/stages/georeference.h"
#include "pipeline/stages/workload.h"
#include "relievo/geo/map_statistics.h"
#include "relievo/mvs/view_selection.h"
#include "relievo/sfm/global_mapper.h"
#include "relievo/sfm/gravity.h"
#include "relievo/sfm/view_graph.h"

namespace relievo {

class MapTiles;
class StereoBackend;
struct RoiSelection;

// The inputs of a run and the in-memory results of its stages. A result is empty until the stage
// named beside it has run.
struct RunContext {
  const ReconstructOptions& options;
  InputSet& inputs;
  RunLog& log;
  const TaskRunner& runner;
  OutputDirectory& output_directory;
  std::shared_future<std::unique_ptr<StereoBackend>> stereo_backend;

  std::vector<InputImage> feature_images;     // kFeatures: the decodable ones, in capture order.
  std::optional<ViewGraph> view_graph;        // kMatching; released by kMapping.
  SparseModel model;                          // kMapping, or the known cameras.
  std::vector<SparseModel> secondary_models;  // kMapping.
  std::optional<PoseValidation> pose_validation;  // kMapping.
  ModelUncertainty uncertainty;                   // kMapping; updated by kGeoreference.
  bool is_scale_metric = false;                   // kMapping: the models are in meters.
  std::optional<GravityEstimate> gravity;         // kGravity, which also transforms the models.
  Georeference georeference;                      // kGeoreference, which also transforms `model`.
  std::optional<CachedViews> views;               // kUndistort.
  std::vector<ViewSelection> view_selections;     // kViewSelection.
  std::optional<CachedViews> raw_depth;           // kDepth.
  std::optional<CachedViews> filtered_depth;      // kDepthFilter.
  std::optional<RegisteredBands> bands;           // kBands.
  CachedCloud cloud;                              // kCloud.
  std::shared_ptr<const RoiSelection> roi;        // kMesh.
  CacheKey mesh_key;                              // kMesh.
  TexturedModel model_preview;                    // kTexture; relative to the frame's origin.
  std::shared_ptr<const MapTiles> map_tiles;      // kMapTiles; null if no maps are produced.
  std::optional<MapStatistics> map_statistics;    // kMaps.
  Summary summary;
};

// Writes the run record, which states that the dense results derive from this run's inputs.
void RecordRun(const RunContext& context);

}  // namespace relievo
