#include "relievo/io/colmap.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <format>
#include <map>
#include <ranges>
#include <set>

#include "io/models/colmap_archives.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

// Each `VisitFields` overload defines one record layout, for both reading and writing.
template <typename Archive>
void VisitFields(Archive& archive, Pose& pose) {
  Eigen::Quaterniond& rotation = pose.rotation;
  for (double* value : {&rotation.w(), &rotation.x(), &rotation.y(), &rotation.z()})
    archive.template VisitNumber<double>(*value, "rotation");
  for (double& value : pose.translation) archive.template VisitNumber<double>(value, "translation");
  if constexpr (requires { archive.ThrowError(""); }) {  // Only input archives validate.
    if (!(rotation.norm() > 1e-6 && rotation.norm() < 1e6))
      archive.ThrowError("the rotation is not a unit quaternion");
    // Normalizing a unit quaternion could change its last digits.
    if (std::abs(rotation.norm() - 1) > 1e-14) rotation.normalize();
  }
}

template <typename Archive>
void VisitFields(Archive& archive, SensorId& sensor) {
  archive.VisitSensorType(sensor.type);
  archive.template VisitNumber<uint32_t>(sensor.id, "sensor id");
}

template <typename Archive>
void VisitFields(Archive& archive, Camera& camera) {
  archive.VisitCameraModel(camera.model);
  archive.template VisitNumber<uint64_t>(camera.width, "width");
  archive.template VisitNumber<uint64_t>(camera.height, "height");
  camera.parameters.resize(GetParameterCount(camera.model));
  for (double& value : camera.parameters)
    archive.template VisitNumber<double>(value, "camera parameter");
}

template <typename Archive>
void VisitFields(Archive& archive, RegisteredImage& image) {
  VisitFields(archive, image.cam_from_world);
  archive.template VisitNumber<uint32_t>(image.camera_id, "camera id");
  archive.VisitName(image.name);
  archive.template VisitList<uint64_t>(
      image.keypoints, ListFormat::kNextLine, [&](Keypoint& keypoint) {
        for (double& value : keypoint.pixel)
          archive.template VisitNumber<double>(value, "keypoint position");
        archive.template VisitNumber<int64_t>(keypoint.point_id, "point id");
      });
}

template <typename Archive>
void VisitFields(Archive& archive, SparsePoint& point) {
  for (double& value : point.position) archive.template VisitNumber<double>(value, "position");
  for (uint8_t& value : point.color) archive.template VisitNumber<uint8_t>(value, "color");
  archive.template VisitNumber<double>(point.error_px, "reprojection error");
  archive.template VisitList<uint64_t>(
      point.track, ListFormat::kRestOfLine, [&](TrackElement& element) {
        archive.template VisitNumber<uint32_t>(element.image_id, "image id");
        archive.template VisitNumber<uint32_t>(element.keypoint_index, "keypoint index");
      });
}

template <typename Archive>
void VisitFields(Archive& archive, Rig& rig) {
  archive.template VisitList<uint32_t>(
      rig.sensors, ListFormat::kCountPrefixed, [&](RigSensor& rig_sensor) {
        VisitFields(archive, rig_sensor.sensor);
        if (&rig_sensor == rig.sensors.data()) return;  // The reference sensor has no pose.
        uint8_t has_pose = rig_sensor.sensor_from_rig ? 1 : 0;
        archive.template VisitNumber<uint8_t>(has_pose, "pose flag");
        if (has_pose == 0) return;
        Pose sensor_from_rig = rig_sensor.sensor_from_rig.value_or(Pose());
        VisitFields(archive, sensor_from_rig);
        rig_sensor.sensor_from_rig = sensor_from_rig;
      });
}

template <typename Archive>
void VisitFields(Archive& archive, Frame& frame) {
  archive.template VisitNumber<uint32_t>(frame.rig_id, "rig id");
  VisitFields(archive, frame.rig_from_world);
  archive.template VisitList<uint32_t>(frame.data, ListFormat::kCountPrefixed,
                                       [&](FrameData& data) {
                                         VisitFields(archive, data.sensor);
                                         archive.template VisitNumber<uint64_t>(data.id, "data id");
                                       });
}

template <typename Archive>
void VisitFields(Archive& archive, ShutterMotion& motion) {
  archive.template VisitNumber<double>(motion.readout_time_s, "readout time");
  for (double& value : motion.rotation_rad) archive.template VisitNumber<double>(value, "rotation");
  for (double& value : motion.translation)
    archive.template VisitNumber<double>(value, "translation");
}

template <typename InputArchive, typename Id, typename Record>
void ReadTable(const Path& path, std::map<Id, Record>& table) {
  for (InputArchive archive(path); archive.BeginRecord();) {
    Id id = 0;
    archive.template VisitNumber<Id>(id, "id");
    const auto [entry, is_new] = table.try_emplace(id);
    if (!is_new) archive.ThrowError(std::format("duplicate id {}", id));
    VisitFields(archive, entry->second);
  }
}

template <typename InputArchive>
SparseModel ReadTables(const Path& directory, const std::string& extension) {
  const auto get_path = [&](const char* name) { return directory / (name + extension); };
  SparseModel model;
  ReadTable<InputArchive>(get_path("cameras"), model.cameras);
  ReadTable<InputArchive>(get_path("images"), model.images);
  if (exists(get_path("points3D"))) ReadTable<InputArchive>(get_path("points3D"), model.points);
  if (exists(get_path("rigs")) && exists(get_path("frames"))) {
    ReadTable<InputArchive>(get_path("rigs"), model.rigs);
    ReadTable<InputArchive>(get_path("frames"), model.frames);
  }
  return model;
}

template <typename OutputArchive>
void WriteTables(const Path& directory, const std::string& extension, const SparseModel& model) {
  const auto write_table = [&]<typename Id, typename Record>(const char* name,
                                                             const std::map<Id, Record>& table) {
    WriteFile(directory / (name + extension), [&](std::ostream& stream) {
      OutputArchive archive(stream, table.size());
      for (auto [id, record] : table) {
        archive.template VisitNumber<Id>(id, "id");
        VisitFields(archive, record);
        archive.EndRecord();
      }
    });
  };
  for (const char* name : {"frames", "rigs"})
    std::filesystem::remove(directory / (name + extension));
  write_table("cameras", model.cameras);
  write_table("images", model.images);
  write_table("points3D", model.points);
  if (model.frames.empty()) return;
  write_table("rigs", model.rigs);
  write_table("frames", model.frames);
}

// Rows are keyed by image name and unknown names are skipped, since COLMAP's tools renumber and
// delete images without updating this file.
void ReadShutterMotions(const Path& path, SparseModel& model) {
  if (!exists(path)) return;
  const auto image_id_by_name = model.GetImageIdsByName();
  for (TextInputArchive archive(path); archive.BeginRecord();) {
    ShutterMotion motion;
    std::string name;
    VisitFields(archive, motion);
    archive.VisitName(name);
    const auto image_id = image_id_by_name.find(name);
    if (image_id == image_id_by_name.end()) continue;
    if (std::exchange(model.images.at(image_id->second).shutter_motion, motion))
      archive.ThrowError(std::format("image {} is listed twice", name));
  }
}

void WriteShutterMotions(const Path& path, const SparseModel& model) {
  auto images =
      model.images | std::views::values | std::views::filter([](const RegisteredImage& image) {
        return image.shutter_motion.has_value();
      });
  if (images.empty()) {
    std::filesystem::remove(path);
    return;
  }
  WriteFile(path, [&](std::ostream& stream) {
    stream << "# Camera motion from the first row to the last, in the camera frame:\n"
              "# READOUT_TIME_S RX RY RZ (angle-axis, radians) TX TY TZ (model units) NAME\n";
    TextOutputArchive archive(stream, 0);
    for (const RegisteredImage& image : images) {
      ShutterMotion motion = image.shutter_motion.value_or(ShutterMotion());
      VisitFields(archive, motion);
      archive.VisitName(image.name);
      archive.EndRecord();
    }
  });
}

void SetImagePosesFromFrames(const Path& directory, SparseModel& model) {
  for (const auto& [id, frame] : model.frames) {
    for (const FrameData& data : frame.data) {
      const auto image = model.images.find(static_cast<uint32_t>(data.id));
      if (data.sensor.type != SensorType::kCamera || image == model.images.end()) continue;
      const std::vector<RigSensor>& sensors = model.rigs[frame.rig_id].sensors;
      const auto rig_sensor = std::ranges::find(sensors, data.sensor, &RigSensor::sensor);
      if (rig_sensor == sensors.end() ||
          (rig_sensor != sensors.begin() && !rig_sensor->sensor_from_rig)) {
        throw Error("{}: frame {} uses camera {}, for which rig {} has no pose", directory.string(),
                    id, data.sensor.id, frame.rig_id);
      }
      image->second.cam_from_world =
          rig_sensor->sensor_from_rig.value_or(Pose()) * frame.rig_from_world;
    }
  }
}

void ValidateColmapModel(const Path& directory, const SparseModel& model) {
  for (const auto& [id, camera] : model.cameras) {
    if (camera.width < 1 || camera.height < 1) {
      throw Error("{}: camera {} is {}x{} pixels; width and height must be positive",
                  directory.string(), id, camera.width, camera.height);
    }
  }
  std::set<std::string_view> image_names;
  for (const auto& [id, image] : model.images) {
    if (!model.cameras.contains(image.camera_id)) {
      throw Error("{}: image {} uses camera {}, which is not in the model", directory.string(),
                  image.name, image.camera_id);
    }
    if (!image_names.insert(image.name).second) {
      throw Error("{}: image {} is listed twice", directory.string(), image.name);
    }
  }
}

}  // namespace

Path FindColmapModel(const Path& directory) {
  for (const Path& candidate :
       {directory, directory / "sparse/0", directory / "sparse", directory / "0"}) {
    if (exists(candidate / "cameras.bin") || exists(candidate / "cameras.txt")) return candidate;
  }
  throw Error("{} is not a directory with a COLMAP model: there is no cameras.bin or cameras.txt",
              directory.string());
}

SparseModel ReadColmapModel(const Path& directory) {
  const Path model_directory = FindColmapModel(directory);
  SparseModel model = exists(model_directory / "cameras.bin")
                          ? ReadTables<BinaryInputArchive>(model_directory, ".bin")
                          : ReadTables<TextInputArchive>(model_directory, ".txt");
  SetImagePosesFromFrames(model_directory, model);
  ValidateColmapModel(model_directory, model);
  ReadShutterMotions(model_directory / kRollingShutterFileName, model);
  return model;
}

void WriteColmapModel(const Path& directory, const SparseModel& model, ModelFormat format) {
  std::filesystem::create_directories(directory);
  if (format == ModelFormat::kBinary) {
    WriteTables<BinaryOutputArchive>(directory, ".bin", model);
  } else {
    WriteTables<TextOutputArchive>(directory, ".txt", model);
  }
  WriteShutterMotions(directory / kRollingShutterFileName, model);
}

}  // namespace relievo
