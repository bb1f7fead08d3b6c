#include "tools/viewer/results_summary.h"

#include "pipeline/runtime/run_record.h"
#include "relievo/geo/raster_plane.h"
#include "relievo/io/raster_pyramid.h"
#include "relievo/pipeline/recorded_command.h"
#include "relievo/pipeline/tileset.h"
#include "tools/viewer/local_scene.h"
#include "tools/viewer/run_summary.h"

namespace relievo {
namespace {

OrderedJson ToJsonVector(const Eigen::Vector3d& vector) {
  return {vector.x(), vector.y(), vector.z()};
}

// Returns the rows of the matrix that converts x and y to true distances, up to a rotation. It
// removes the scale of the map projection, as `Measure` does.
OrderedJson DescribeGroundScale(const std::optional<MapFrame>& map_frame) {
  Eigen::Matrix3d jacobian = Eigen::Matrix3d::Identity();
  if (map_frame) jacobian = map_frame->model_from_map.LinearizeAt({0, 0, 0}).linear();
  const Eigen::Vector3d x_direction = jacobian.col(0).normalized(), y_axis = jacobian.col(1);
  return {{jacobian.col(0).norm(), x_direction.dot(y_axis)}, {0, x_direction.cross(y_axis).norm()}};
}

OrderedJson DescribeFrame(const LocalScene& scene, const RunSummary& summary) {
  const std::optional<MapFrame>& map_frame = scene.frame.map_frame;
  OrderedJson frame = {{"offset", ToJsonVector(map_frame ? map_frame->offset : scene.frame.origin)},
                       {"meters_per_unit", ToJsonVector(map_frame ? map_frame->meters_per_unit
                                                                  : Eigen::Vector3d(1, 1, 1))},
                       {"ground_from_local", DescribeGroundScale(map_frame)},
                       {"up", ToJsonVector(GetUpVector(scene.frame.up_axis))},
                       {"is_georeferenced", map_frame.has_value()},
                       {"is_metric", map_frame || summary.georeference_source == "scale_bars"},
                       {"cameras_digest", ComputeCamerasDigest(scene.model)},
                       {"crs", nullptr}};
  if (const std::optional<Crs>& crs = summary.crs) {
    frame["crs"] = {{"code", crs->code},
                    {"name", crs->name},
                    {"unit", crs->unit},
                    {"height_unit", crs->height_unit},
                    {"is_geographic", crs->is_geographic},
                    {"is_local", crs->is_local}};
  }
  return frame;
}

OrderedJson DescribeCameras(const LocalScene& scene) {
  OrderedJson cameras = OrderedJson::array();
  for (const auto& [name, image_id] : scene.model.GetImageIdsByName()) {
    const RegisteredImage& image = scene.model.images.at(image_id);
    const Camera& camera = scene.model.cameras.at(image.camera_id);
    const Pose world_from_cam = image.cam_from_world.Inverse();
    const Eigen::Vector3d center = scene.WorldToLocal(world_from_cam.translation);
    const auto get_axis = [&](int axis) {
      const Eigen::Vector3d end = scene.WorldToLocal(world_from_cam * Eigen::Vector3d::Unit(axis));
      return ToJsonVector((end - center).normalized());
    };
    cameras.push_back({{"name", name},
                       {"center", ToJsonVector(center)},
                       {"axes", {get_axis(0), get_axis(1), get_axis(2)}},
                       {"size_px", {camera.width, camera.height}},
                       {"focal_length_px", GetIntrinsics(camera).focal_length_px.y()}});
  }
  return cameras;
}

// Returns the origin and the axes of the orthophoto in the local frame, or null if it is unknown.
OrderedJson DescribeOrthophotoPlane(const LocalScene& scene, const OptionValues& values) {
  MapStageOptions options;
  for (const OptionDescription& option : DescribeOptions(options)) {
    const auto value = values.find(std::string(option.name));
    if (value != values.end()) option.parse(value->second);
  }
  if (!options.plane_points) return nullptr;
  std::vector<View> views;
  views.reserve(scene.model.images.size());
  for (const auto& [image_id, image] : scene.model.images)
    views.push_back({.cam_from_world = image.cam_from_world});
  const MapFrame plane = ComputeOrthophotoFrame(*options.plane_points, scene.frame, views);
  const Eigen::Vector3d origin = scene.ModelToLocal(plane.model_from_map({0, 0, 0}));
  return {{"origin", ToJsonVector(origin)},
          {"x_axis", ToJsonVector(scene.ModelToLocal(plane.model_from_map({1, 0, 0})) - origin)},
          {"y_axis", ToJsonVector(scene.ModelToLocal(plane.model_from_map({0, 1, 0})) - origin)}};
}

OrderedJson DescribeRaster(const ViewerSession& session, const std::string& name) {
  const RasterPyramid raster(session.ResolveOutputPath(name));
  const MapGrid& grid = raster.grid();
  OrderedJson description = {{"name", name},
                             {"origin", {grid.origin.x(), grid.origin.y()}},
                             {"cell_size", {grid.cell_size.x(), grid.cell_size.y()}},
                             {"tile_size_px", kViewerRasterTileSizePx},
                             {"is_color", raster.is_color()}};
  for (const ImageSize& size : raster.level_sizes())
    description["level_sizes"].push_back({size.width, size.height});
  for (const BandLabel& band : raster.bands())
    description["bands"].push_back({{"name", band.name}, {"wavelength_nm", band.wavelength_nm}});
  return description;
}

}  // namespace

OrderedJson CreateResultsSummary(const ViewerSession& session) {
  const auto lock = session.LockLargeAllocation();
  const Path& directory = session.output_directory();
  const LocalScene scene = ReadLocalScene(session);
  const RunSummary summary = ReadRunSummary(session);
  const OptionValues options = ReadRecordedCommand(directory).value_or(RecordedCommand()).options;
  OrderedJson rasters = OrderedJson::array();
  for (const std::string_view name_view : kViewerRasterNames) {
    const std::string name(name_view);
    if (session.ContainsOutput(name)) rasters.push_back(DescribeRaster(session, name));
  }
  return {{"name", directory.filename().string()},
          {"output_directory", directory.string()},
          {"verdict", summary.verdict},
          {"has_report", session.ContainsOutput(kReportHtmlName)},
          {"has_model", FindTilesetSource(directory, TilesetContent::kModel).has_value()},
          {"point_count", summary.point_count},
          {"tie_point_count", scene.model.points.size()},
          {"options", options},
          {"frame", DescribeFrame(scene, summary)},
          {"cameras", DescribeCameras(scene)},
          {"rasters", rasters},
          {"orthophoto_plane", DescribeOrthophotoPlane(scene, options)}};
}

}  // namespace relievo
