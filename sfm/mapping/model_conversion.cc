#include "sfm/mapping/model_conversion.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <tuple>

#include "sfm/mapping/rig_conversion.h"

namespace relievo {
namespace {

// Adds the registered images, without keypoints, and their cameras.
void AddImagesAndCameras(const Reconstruction& reconstruction, SparseModel& model) {
  // By calibration index, image width and the intrinsic part of the variation.
  std::map<std::tuple<int, int, std::vector<double>>, uint32_t> camera_ids;
  for (int i = 0; i < reconstruction.image_count(); ++i) {
    if (!reconstruction.poses[i]) continue;
    const ViewGraphImage& image = reconstruction.view_graph->images[i];
    const ImageCamera& camera = reconstruction.cameras.images[i];
    const std::vector<double> variation(
        std::from_range, camera.variation | std::views::take(ImageVariation::kShutterRotationX));
    const uint32_t camera_id =
        camera_ids
            .try_emplace({camera.calibration_index, image.width, variation}, camera_ids.size() + 1)
            .first->second;
    model.cameras[camera_id] =
        ToCamera(reconstruction.GetImageIntrinsics(i), image.width, image.height);
    model.images[i + 1] = {.name = image.name,
                           .camera_id = camera_id,
                           .cam_from_world = *reconstruction.poses[i],
                           .shutter_motion = reconstruction.GetShutterMotion(i)};
  }
}

// Sets `calibration` to the mean of the cameras of the images `image_ids`, their variations to the
// remainders, and the prior of the variations to their root mean square.
void FitSharedCalibration(const SparseModel& model, const ViewGraph& view_graph,
                          std::span<const uint32_t> image_ids, CameraSet& cameras) {
  using enum Calibration::ParameterIndex;
  using ParameterVector = Eigen::Vector<double, kParameterCount>;
  using VariationArray = Eigen::Array<double, ImageVariation::kParameterCount, 1>;
  Calibration& calibration = cameras.calibrations.emplace_back();
  const auto get_parameters = [&](uint32_t image_id) {
    const RegisteredImage& image = model.images.at(image_id);
    const CameraIntrinsics intrinsics = GetIntrinsics(model.cameras.at(image.camera_id));
    calibration.projection = intrinsics.projection;
    ParameterVector parameters(
        Calibration::ToParameters(intrinsics, view_graph.images[image_id - 1]).data());
    parameters[kReadoutTime] = image.shutter_motion.value_or(ShutterMotion()).readout_time_s;
    return parameters;
  };
  const auto image_count = static_cast<double>(image_ids.size());
  // Summing differences keeps the mean exact for parameters that do not vary.
  const ParameterVector first_parameters = get_parameters(image_ids[0]);
  ParameterVector mean = first_parameters;
  for (const uint32_t image_id : image_ids)
    mean += (get_parameters(image_id) - first_parameters) / image_count;
  ParameterVector::Map(calibration.parameters.data()) = mean;
  calibration.prior_focal_length_px = mean[kFocalLength];

  VariationArray variances = VariationArray::Zero();
  for (const uint32_t image_id : image_ids) {
    const ParameterVector difference = get_parameters(image_id) - mean;
    const ViewGraphImage& image = view_graph.images[image_id - 1];
    const ShutterMotion motion = model.images.at(image_id).shutter_motion.value_or(ShutterMotion());
    ImageCamera& camera = cameras.images[image_id - 1];
    camera.calibration_index = static_cast<int>(cameras.calibrations.size()) - 1;
    auto variation = VariationArray::Map(camera.variation.data());
    variation << std::log1p(difference[kFocalLength] / mean[kFocalLength]),
        difference.segment<2>(kPrincipalOffsetX) / std::max(image.width, image.height),
        difference[kRadial1], motion.rotation_rad;
    variances += variation.square() / image_count;
    if (motion.readout_time_s != 0) camera.velocity = motion.translation / motion.readout_time_s;
  }
  for (const uint32_t image_id : image_ids)
    VariationArray::Map(cameras.images[image_id - 1].variation_stddevs.data()) = variances.sqrt();
}

CameraSet ToCameraSet(const SparseModel& model, const ViewGraph& view_graph) {
  std::map<uint32_t, int> image_counts;
  for (const auto& [image_id, image] : model.images) ++image_counts[image.camera_id];
  // By the id of a shared camera, or else by the values that an `ImageVariation` does not change.
  std::map<std::vector<double>, std::vector<uint32_t>> image_groups;
  for (const auto& [image_id, image] : model.images) {
    const Camera& camera = model.cameras.at(image.camera_id);
    const CameraIntrinsics intrinsics = GetIntrinsics(camera);
    const bool is_shared =
        image_counts[image.camera_id] > 1 || view_graph.images[image_id - 1].rig_slot;
    image_groups[is_shared ? std::vector{1.0 * image.camera_id}
                           : std::vector{1.0 * camera.width, 1.0 * camera.height,
                                         1.0 * std::to_underlying(camera.model),
                                         intrinsics.radial[1], intrinsics.tangential[0]}]
        .push_back(image_id);
  }
  CameraSet cameras{.images = std::vector<ImageCamera>(view_graph.images.size())};
  for (const auto& [key, image_ids] : image_groups)
    FitSharedCalibration(model, view_graph, image_ids, cameras);
  return cameras;
}

}  // namespace

SparseModel ToSparseModel(const Reconstruction& reconstruction) {
  SparseModel model;
  AddImagesAndCameras(reconstruction, model);
  AddRigsToModel(reconstruction, model);
  std::vector<CameraIntrinsics> image_intrinsics(reconstruction.image_count());
  for (const auto& [image_id, image] : model.images)
    image_intrinsics[image_id - 1] = GetIntrinsics(model.cameras.at(image.camera_id));
  for (const Track& track : reconstruction.tracks) {
    const int64_t point_id = std::ssize(model.points) + 1;
    SparsePoint& point =
        model.points.emplace_hint(model.points.end(), point_id, SparsePoint{track.position})
            ->second;
    Eigen::Array3d mean_color = Eigen::Array3d::Zero();
    const auto track_length = static_cast<double>(track.observations.size());
    for (const Observation observation : track.observations) {
      const FeatureKeypoint& keypoint = reconstruction.GetKeypoint(observation);
      const auto image_id = static_cast<uint32_t>(observation.image_index + 1);
      std::vector<Keypoint>& model_keypoints = model.images[image_id].keypoints;
      point.track.push_back({image_id, static_cast<uint32_t>(model_keypoints.size())});
      model_keypoints.push_back({{keypoint.x, keypoint.y}, point_id});
      // Pixel distances in an equirectangular image are meaningless at its seam and poles.
      const CameraIntrinsics& intrinsics = image_intrinsics[observation.image_index];
      point.error_px +=
          (intrinsics.projection == Projection::kEquirectangular
               ? reconstruction.ComputeReprojectionError(observation, track.position)
               : (intrinsics.ProjectPoint(reconstruction.GetObservationPose(observation) *
                                          track.position) -
                  model_keypoints.back().pixel)
                     .norm()) /
          track_length;
      mean_color +=
          Eigen::Array3d(keypoint.color.r, keypoint.color.g, keypoint.color.b) / track_length;
    }
    Eigen::Array<uint8_t, 3, 1>::Map(point.color.data()) = mean_color.round().cast<uint8_t>();
  }
  return model;
}

ViewGraph ToViewGraph(const SparseModel& model) {
  ViewGraph view_graph;
  view_graph.images.resize(model.images.rbegin()->first);
  for (const auto& [image_id, image] : model.images) {
    const Camera& camera = model.cameras.at(image.camera_id);
    ViewGraphImage& graph_image = view_graph.images[image_id - 1];
    graph_image = {image.name, camera.width, camera.height};
    for (const Keypoint& keypoint : image.keypoints) {
      const auto [red, green, blue] = keypoint.point_id < 0
                                          ? std::array<uint8_t, 3>{}
                                          : model.points.at(keypoint.point_id).color;
      graph_image.keypoints.push_back({static_cast<float>(keypoint.pixel.x()),
                                       static_cast<float>(keypoint.pixel.y()),
                                       {red, green, blue}});
    }
  }
  AddRigsToViewGraph(model, view_graph);
  return view_graph;
}

Reconstruction ToReconstruction(const SparseModel& model, const ViewGraph& view_graph) {
  Reconstruction reconstruction(view_graph, ToCameraSet(model, view_graph),
                                std::vector<bool>(view_graph.images.size(), true));
  for (const auto& [image_id, image] : model.images)
    reconstruction.poses[image_id - 1] = image.cam_from_world;
  for (const auto& [point_id, point] : model.points) {
    Track& track = reconstruction.tracks.emplace_back(Track{.position = point.position});
    for (const auto [image_id, keypoint_index] : point.track)
      track.observations.push_back(
          {static_cast<int>(image_id) - 1, static_cast<int>(keypoint_index)});
  }
  return reconstruction;
}

}  // namespace relievo
