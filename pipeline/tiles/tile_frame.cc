#include "pipeline/tiles/tile_frame.h"

#include "pipeline/export/result_crs.h"
#include "pipeline/runtime/run_record.h"
#include "relievo/geo/globe_frame.h"

namespace relievo {

TileFrame GetLocalTileFrame(const Path& output_directory, const Path& source) {
  TileFrame frame;
  if (const std::optional<RunRecord> record = ReadRunRecord(output_directory)) {
    frame.map_frame = record->frame.map_frame.value_or(MapFrame{.offset = record->frame.origin});
    frame.ply_fallback_offset = record->frame.GetMapOffset();
    return frame;
  }
  constexpr double kMetersPerDegree = 111'000;
  frame.map_frame.offset = ReadResultPlacement(source).offset;
  if (const std::optional<Crs> crs = FindResultCrs(output_directory, source)) {
    const double meters_per_unit = crs->is_geographic ? kMetersPerDegree : crs->meters_per_unit;
    frame.map_frame.meters_per_unit << meters_per_unit, meters_per_unit,
        crs->meters_per_height_unit;
  }
  return frame;
}

TileFrame GetExportTileFrame(const Path& output_directory, const Path& source, Progress& progress) {
  TileFrame frame = GetLocalTileFrame(output_directory, source);
  const std::optional<Crs> crs = FindResultCrs(output_directory, source);
  if (crs && !crs->is_local) {
    const GlobeFrame globe_frame =
        FitGlobeFrame(*crs, ReadReportedHeightDatum(output_directory), frame.map_frame, progress);
    frame.tile_from_map = globe_frame.tangent_from_map;
    frame.root_transform = globe_frame.ecef_from_tangent;
    return frame;
  }
  progress.LogInfo("the model has no position on the Earth, so the tiles are in its own frame");
  frame.root_transform = Eigen::Isometry3d(
      Eigen::Translation3d(frame.map_frame.offset.cwiseProduct(frame.map_frame.meters_per_unit)));
  const UpAxis up_axis = ReadRunRecord(output_directory).value_or(RunRecord()).frame.up_axis;
  if (up_axis != UpAxis::kUnknown)
    frame.root_transform->prerotate(ComputeAxisRotation(up_axis, UpAxis::kZ));
  return frame;
}

}  // namespace relievo
