#include "tools/viewer/local_scene.h"

#include "pipeline/export/result_crs.h"
#include "pipeline/runtime/output_directory.h"
#include "pipeline/runtime/run_record.h"
#include "pipeline/tiles/tile_frame.h"
#include "relievo/core/mirrored_cameras.h"
#include "relievo/io/colmap.h"
#include "tools/viewer/router.h"

namespace relievo {
namespace {

// Without a run record, the files keep their coordinates, but the poses of a georeferenced model
// are only approximate: they lack the scale and the convergence of the map projection.
OutputFrame InferOutputFrame(const ViewerSession& session, const SparseModel& model) {
  if (!session.ContainsOutput(kCloudName)) return SelectOutputFrame(model, UpAxis::kUnknown);
  const Path& directory = session.output_directory();
  const MapFrame file_frame = GetLocalTileFrame(directory, directory / kCloudName).map_frame;
  if (!FindResultCrs(directory, directory / kCloudName)) return {.origin = file_frame.offset};
  MapFrame map_frame = MapFrame::FromAffine(Eigen::Affine3d::Identity(), file_frame.offset);
  map_frame.meters_per_unit = file_frame.meters_per_unit;
  return {.up_axis = UpAxis::kZ, .map_frame = map_frame};
}

}  // namespace

LocalScene ReadLocalScene(const ViewerSession& session) {
  const Path& directory = session.output_directory();
  const Path model_directory = directory / kSparseModelName;
  CheckPathWithin(directory, kSparseModelName);
  LocalScene scene{.model = ReadColmapModel(model_directory)};
  if (scene.model.images.empty()) throw Error("{} has no images", model_directory.string());
  DecodeMirroredCameras(scene.model);
  const std::optional<RunRecord> record = ReadRunRecord(directory);
  scene.frame = record ? record->frame : InferOutputFrame(session, scene.model);
  return scene;
}

}  // namespace relievo
