#include "pipeline/input/camera_priors.h"

#include <algorithm>

#include "relievo/core/error.h"
#include "relievo/io/rig_config.h"

namespace relievo {
namespace {

std::optional<Projection> GetProjectionPrior(const ImageTags& tags, CameraModelChoice choice) {
  switch (choice) {
    case CameraModelChoice::kPinhole:
      return Projection::kPerspective;
    case CameraModelChoice::kFisheye:
      return Projection::kEquidistant;
    case CameraModelChoice::kEquirectangular:
      return Projection::kEquirectangular;
    case CameraModelChoice::kAuto:
      break;
  }
  if (tags.camera.is_equirectangular) return Projection::kEquirectangular;
  return tags.factory_intrinsics.transform(
      [](const CameraIntrinsics& intrinsics) { return intrinsics.projection; });
}

CameraPrior GetCameraPrior(const InputImage& image, const MappingOptions& options) {
  const AcquisitionTags& acquisition = image.tags.acquisition;
  CameraPrior prior{.focal_length_px = options.focal_length_px ? options.focal_length_px
                                                               : image.tags.camera.focal_length_px,
                    .is_focal_length_fixed = options.focal_length_px.has_value(),
                    .projection = GetProjectionPrior(image.tags, options.camera_model)};
  if (options.rolling_shutter_ms) {
    prior.readout_time_s = *options.rolling_shutter_ms / 1000;
    if (prior.readout_time_s != 0 && !acquisition.timestamp_s) {
      throw Error("--rolling-shutter {} needs the camera's speed, but {} has no capture time",
                  *options.rolling_shutter_ms, image.path.string());
    }
  } else if (acquisition.is_video_frame || acquisition.gnss || acquisition.world_from_cam) {
    prior.readout_time_s.reset();
  }
  return prior;
}

// The mapper refines a perspective or equidistant lens with a radial polynomial. Of any other model
// it takes only the focal length.
void SetConfiguredCamera(Camera camera, ImageSize size, CameraPrior& prior) {
  camera.width = size.width;
  camera.height = size.height;
  const CameraIntrinsics intrinsics = GetIntrinsics(camera);
  prior.focal_length_px = intrinsics.focal_length_px.x();
  if (intrinsics.projection > Projection::kEquirectangular ||
      intrinsics.radial_denominator != CameraIntrinsics().radial_denominator)
    return;
  prior.projection = intrinsics.projection;
  prior.calibration = std::move(camera);
}

void AddRig(const Path& path, const RigConfig& rig, int rig_index,
            std::span<const InputImage> images,
            std::map<std::pair<int, std::string>, int>& frame_indices, CameraPriors& priors) {
  std::map<int, int> frame_sizes;
  for (const RigCameraConfig& camera : rig.cameras) {
    const auto sensor_index = static_cast<int>(priors.rig_sensors.size());
    priors.rig_sensors.push_back({rig_index, camera.cam_from_rig});
    const InputImage* first_image = nullptr;
    for (const InputImage& image : images) {
      if (!image.name.starts_with(camera.image_prefix)) continue;
      CameraPriors::Image& prior = priors.images.at(image.name);
      if (prior.rig_slot)
        throw Error("{}: {} matches the image_prefix of two cameras", path.string(), image.name);
      if (first_image == nullptr) first_image = &image;
      if (image.size != first_image->size) {
        throw Error("{}: {} and {} have the same image_prefix, but different sizes", path.string(),
                    first_image->name, image.name);
      }
      const int frame_index =
          frame_indices
              .try_emplace({rig_index, image.name.substr(camera.image_prefix.size())},
                           frame_indices.size())
              .first->second;
      ++frame_sizes[frame_index];
      prior.rig_slot = {frame_index, sensor_index};
      // One sensor is one camera, whatever the tags of its other images say.
      prior.camera = priors.images.at(first_image->name).camera;
      if (camera.camera) SetConfiguredCamera(*camera.camera, image.size, prior.camera);
    }
    if (first_image == nullptr) {
      throw Error("{}: no image name starts with the image_prefix '{}'; the first name is {}",
                  path.string(), camera.image_prefix, images[0].name);
    }
  }
  if (rig.cameras.size() > 1 &&
      std::ranges::all_of(frame_sizes, [](const auto& entry) { return entry.second == 1; })) {
    throw Error(
        "{}: rig {} has no frame of several images; the images of a frame must have the same name "
        "after their image_prefix",
        path.string(), rig_index + 1);
  }
}

}  // namespace

CameraPriors ReadCameraPriors(std::span<const InputImage> images, const MappingOptions& options) {
  CameraPriors priors;
  for (const InputImage& image : images)
    priors.images[image.name] = {GetCameraPrior(image, options)};
  if (!options.rig_path) return priors;
  std::map<std::pair<int, std::string>, int> frame_indices;  // By rig index and name suffix.
  for (int rig_index = 0; const RigConfig& rig : ReadRigConfigs(*options.rig_path))
    AddRig(*options.rig_path, rig, rig_index++, images, frame_indices, priors);
  return priors;
}

}  // namespace relievo
