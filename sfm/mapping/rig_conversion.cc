#include "sfm/mapping/rig_conversion.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "sfm/mapping/rig.h"

namespace relievo {

void AddRigsToModel(const Reconstruction& reconstruction, SparseModel& model) {
  struct Sensor {
    int rig_key;  // The rig index or, for a camera without a rig, its negated id.
    Pose sensor_from_rig;
  };
  std::map<uint32_t, Sensor> sensors;           // By camera id.
  std::map<int, std::vector<uint32_t>> frames;  // Image ids, by frame index or negated image id.
  bool has_rig = false;
  for (const auto& [image_id, image] : model.images) {
    const auto image_index = static_cast<int>(image_id) - 1;
    const std::optional<Pose> sensor_from_rig = GetSensorFromRig(reconstruction, image_index);
    const std::optional<RigSlot>& slot = reconstruction.view_graph->images[image_index].rig_slot;
    has_rig = has_rig || sensor_from_rig;
    sensors[image.camera_id] =
        sensor_from_rig
            ? Sensor{reconstruction.view_graph->rig_sensors[slot->sensor_index].rig_index,
                     *sensor_from_rig}
            : Sensor{-static_cast<int>(image.camera_id)};
    frames[sensor_from_rig ? slot->frame_index : -static_cast<int>(image_id)].push_back(image_id);
  }
  if (!has_rig) return;

  // The reference is the sensor nearest to the identity, as the configured one may be unregistered.
  std::vector<uint32_t> camera_ids(std::from_range, sensors | std::views::keys);
  std::ranges::stable_sort(camera_ids, {}, [&](uint32_t camera_id) {
    const Pose& pose = sensors.at(camera_id).sensor_from_rig;
    return pose.translation.norm() + pose.rotation.vec().norm();
  });
  std::map<int, uint32_t> rig_ids;
  std::map<uint32_t, Pose> sensors_from_reference;
  for (const uint32_t camera_id : camera_ids) {
    const Sensor& sensor = sensors.at(camera_id);
    Rig& rig = model.rigs[rig_ids.try_emplace(sensor.rig_key, rig_ids.size() + 1).first->second];
    RigSensor rig_sensor{{SensorType::kCamera, camera_id}};
    if (!rig.sensors.empty()) {
      rig_sensor.sensor_from_rig = sensors_from_reference[camera_id] =
          sensor.sensor_from_rig * sensors.at(rig.sensors[0].sensor.id).sensor_from_rig.Inverse();
    }
    rig.sensors.push_back(rig_sensor);
  }
  for (const auto& [frame_key, image_ids] : frames) {
    const RegisteredImage& first_image = model.images.at(image_ids[0]);
    Frame frame{
        rig_ids.at(sensors.at(first_image.camera_id).rig_key),
        sensors_from_reference[first_image.camera_id].Inverse() * first_image.cam_from_world};
    for (const uint32_t image_id : image_ids)
      frame.data.push_back({{SensorType::kCamera, model.images.at(image_id).camera_id}, image_id});
    model.frames.emplace(model.frames.size() + 1, std::move(frame));
  }
}

void AddRigsToViewGraph(const SparseModel& model, ViewGraph& view_graph) {
  std::map<uint32_t, int> sensor_indices;  // By camera id.
  for (const auto& [rig_id, rig] : model.rigs) {
    if (rig.sensors.size() < 2) continue;
    for (const RigSensor& sensor : rig.sensors) {
      sensor_indices[sensor.sensor.id] = static_cast<int>(view_graph.rig_sensors.size());
      view_graph.rig_sensors.push_back(
          {static_cast<int>(rig_id), sensor.sensor_from_rig.value_or(Pose())});
    }
  }
  for (const auto& [frame_id, frame] : model.frames) {
    for (const FrameData& data : frame.data) {
      if (const auto entry = sensor_indices.find(data.sensor.id); entry != sensor_indices.end())
        view_graph.images[data.id - 1].rig_slot = {static_cast<int>(frame_id), entry->second};
    }
  }
}

}  // namespace relievo
