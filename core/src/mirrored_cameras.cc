#include "relievo/core/mirrored_cameras.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <utility>

namespace relievo {
namespace {

bool HasSeparateFocalLengths(const Camera& camera) {
  using enum CameraModel;
  constexpr std::array kModelsWithOneFocalLength = {
      kSimplePinhole, kSimpleRadial,   kRadial,       kSimpleRadialFisheye,
      kRadialFisheye, kSimpleDivision, kSimpleFisheye};
  return !std::ranges::contains(kModelsWithOneFocalLength, camera.model);
}

bool IsMirroredCamera(const Camera& camera) {
  return HasSeparateFocalLengths(camera) && camera.parameters[0] < 0;
}

// Negates fx and reflects cx, first converting to a model with a separate fx if necessary. An
// equirectangular camera has neither, so its width is negated.
Camera FlipCamera(Camera camera) {
  if (!HasSeparateFocalLengths(camera)) {
    camera = ToCamera(GetIntrinsics(camera), camera.width, camera.height);
  }
  camera.parameters[0] = -camera.parameters[0];
  if (camera.model != CameraModel::kEquirectangular)
    camera.parameters[2] = camera.width - camera.parameters[2];
  return camera;
}

// Makes each frame refer to the current camera of its images. A new camera joins the rig at the
// pose of the one that it replaces.
void UpdateFrameSensors(SparseModel& model) {
  for (auto& [frame_id, frame] : model.frames) {
    for (FrameData& data : frame.data) {
      const auto image = model.images.find(static_cast<uint32_t>(data.id));
      if (data.sensor.type != SensorType::kCamera || image == model.images.end()) continue;
      const SensorId sensor{SensorType::kCamera, image->second.camera_id};
      std::vector<RigSensor>& sensors = model.rigs.at(frame.rig_id).sensors;
      const auto replaced =
          std::ranges::find(sensors, std::exchange(data.sensor, sensor), &RigSensor::sensor);
      if (replaced != sensors.end() && !std::ranges::contains(sensors, sensor, &RigSensor::sensor))
        sensors.push_back({sensor, replaced->sensor_from_rig.value_or(Pose())});
    }
  }
}

void FlipKeypoints(const Camera& camera, RegisteredImage& image) {
  for (Keypoint& keypoint : image.keypoints) keypoint.pixel.x() = camera.width - keypoint.pixel.x();
}

}  // namespace

std::set<std::string> DecodeMirroredCameras(SparseModel& model) {
  std::set<std::string> mirrored_image_names;
  for (auto& [image_id, image] : model.images) {
    const Camera& camera = model.cameras.at(image.camera_id);
    if (!IsMirroredCamera(camera)) continue;
    FlipKeypoints(camera, image);
    mirrored_image_names.insert(image.name);
  }
  for (auto& [camera_id, camera] : model.cameras) {
    if (IsMirroredCamera(camera)) camera = FlipCamera(camera);
  }
  return mirrored_image_names;
}

SparseModel EncodeMirroredCameras(SparseModel model,
                                  const std::set<std::string>& mirrored_image_names) {
  std::set<uint32_t> unmirrored_camera_ids;
  for (const auto& [image_id, image] : model.images) {
    if (!mirrored_image_names.contains(image.name)) unmirrored_camera_ids.insert(image.camera_id);
  }
  std::map<uint32_t, uint32_t> flipped_camera_ids;  // By original camera ID.
  for (auto& [image_id, image] : model.images) {
    if (!mirrored_image_names.contains(image.name)) continue;
    const bool is_shared = unmirrored_camera_ids.contains(image.camera_id);
    const auto [entry, is_inserted] = flipped_camera_ids.try_emplace(
        image.camera_id, is_shared ? model.cameras.rbegin()->first + 1 : image.camera_id);
    if (is_inserted) model.cameras[entry->second] = FlipCamera(model.cameras.at(image.camera_id));
    image.camera_id = entry->second;
    FlipKeypoints(model.cameras.at(image.camera_id), image);
  }
  if (!flipped_camera_ids.empty()) UpdateFrameSensors(model);
  return model;
}

}  // namespace relievo
