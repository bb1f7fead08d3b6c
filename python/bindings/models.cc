#include "pipeline/in_memory/sparse.h"
#include "pipeline/runtime/run_record.h"
#include "python/bindings/module.h"
#include "python/bindings/poses.h"
#include "relievo/core/error.h"
#include "relievo/io/colmap.h"

namespace relievo {
namespace {

using Vector2Record = std::array<double, 2>;
using Vector3Record = std::array<double, 3>;

Camera CreateCamera(std::string_view model_name, int width, int height,
                    std::vector<double> parameters) {
  const std::optional<CameraModel> model = FindCameraModelByName(model_name);
  if (!model) throw Error("'{}' is not a COLMAP camera model, such as PINHOLE", model_name);
  Camera camera{*model, width, height, std::move(parameters)};
  GetIntrinsics(camera);  // Validates the parameters.
  return camera;
}

ByteArray ProjectPoints(const Camera& camera, const RecordArray<Vector3Record>& points) {
  const CameraIntrinsics intrinsics = GetIntrinsics(camera);
  std::vector<Vector2Record> pixels(points.shape(0));
  std::ranges::transform(ToSpan<Vector3Record>(points), pixels.begin(), [&](const auto& point) {
    const Eigen::Vector2d pixel = intrinsics.ProjectPoint(Eigen::Vector3d(point.data()));
    return Vector2Record{pixel.x(), pixel.y()};
  });
  return MoveToArray(std::move(pixels));
}

ByteArray ComputeBearings(const Camera& camera, const RecordArray<Vector2Record>& pixels) {
  const CameraIntrinsics intrinsics = GetIntrinsics(camera);
  std::vector<Vector3Record> bearings(pixels.shape(0));
  std::ranges::transform(ToSpan<Vector2Record>(pixels), bearings.begin(), [&](const auto& pixel) {
    const Eigen::Vector3d bearing = ComputeBearing(intrinsics, Eigen::Vector2d(pixel.data()))
                                        .value_or(Eigen::Vector3d::Constant(NAN));
    return Vector3Record{bearing.x(), bearing.y(), bearing.z()};
  });
  return MoveToArray(std::move(bearings));
}

GeoreferencedModel CreateGeoreferencedModel(SparseModel model) {
  if (model.images.empty()) throw Error("the model has no registered images");
  Georeference georeference = GeoreferenceKnownPoses(std::nullopt, model);
  return {std::move(model), std::move(georeference)};
}

GeoreferencedModel ReadGeoreferencedModel(const Path& directory) {
  GeoreferencedModel cameras = CreateGeoreferencedModel(ReadColmapModel(directory));
  cameras.georeference.frame.up_axis = FindRecordedUpAxis(directory, cameras.model);
  return cameras;
}

GeoreferencedModel CreateModel(
    const std::vector<std::tuple<nb::bytes, Camera, PoseMatrix>>& images) {
  SparseModel model;
  for (const auto& [name, camera, pose] : images) {
    const auto entry = std::ranges::find_if(
        model.cameras, [&](const auto& other) { return other.second == camera; });
    const uint32_t camera_id =
        entry != model.cameras.end() ? entry->first : model.cameras.size() + 1;
    model.cameras[camera_id] = camera;
    const uint32_t image_id = model.images.size() + 1;
    model.images[image_id] = {{name.c_str(), name.size()}, camera_id, ToPose(pose)};
  }
  return CreateGeoreferencedModel(std::move(model));
}

auto ListModelImages(const GeoreferencedModel& cameras) {
  std::vector<std::tuple<nb::bytes, Camera, PoseMatrix>> images;
  images.reserve(cameras.model.images.size());
  for (const auto& [image_id, image] : cameras.model.images) {
    images.emplace_back(nb::bytes(image.name.data(), image.name.size()),
                        cameras.model.cameras.at(image.camera_id),
                        ToPoseMatrix(image.cam_from_world));
  }
  return images;
}

auto ListModelPoints(const GeoreferencedModel& cameras) {
  std::vector<Vector3Record> positions;
  std::vector<std::array<uint8_t, 3>> colors;
  std::vector<double> errors_px;
  for (const auto& [point_id, point] : cameras.model.points) {
    positions.push_back({point.position.x(), point.position.y(), point.position.z()});
    colors.push_back(point.color);
    errors_px.push_back(point.error_px);
  }
  return std::tuple(MoveToArray(std::move(positions)), MoveToArray(std::move(colors)),
                    MoveToArray(std::move(errors_px)));
}

}  // namespace

void DefineModelBindings(nb::module_& module) {
  nb::class_<Camera>(module, "Camera")
      .def_prop_ro("model", [](const Camera& camera) { return GetCameraModelName(camera.model); })
      .def_ro("width", &Camera::width)
      .def_ro("height", &Camera::height)
      .def_ro("parameters", &Camera::parameters)
      .def("get_pinhole_parameters",
           [](const Camera& camera) {
             const CameraIntrinsics intrinsics = GetIntrinsics(camera);
             return std::tuple(intrinsics.focal_length_px.x(), intrinsics.focal_length_px.y(),
                               intrinsics.principal_point_px.x(),
                               intrinsics.principal_point_px.y());
           })
      .def("project", ProjectPoints)
      .def("unproject", ComputeBearings);
  module.def("create_camera", CreateCamera);

  nb::class_<GeoreferencedModel>(module, "Model")
      .def_prop_ro(
          "crs",
          [](const GeoreferencedModel& cameras) { return cameras.georeference.frame.crs_code; })
      .def("list_images", ListModelImages)
      .def("list_points", ListModelPoints);
  module.def("create_model", CreateModel);
  module.def("read_model", [](const Call& call, const Path& directory) {
    return call.Run([&](const StageCall&) { return ReadGeoreferencedModel(directory); });
  });
  module.def("write_model",
             [](const Call& call, const GeoreferencedModel& cameras, const Path& directory) {
               call.Run([&](const StageCall&) { WriteColmapModel(directory, cameras.model); });
             });
}

}  // namespace relievo
