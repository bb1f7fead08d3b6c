#include "relievo/io/rig_config.h"

#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>
#include <set>

#include "io/system/text_reader.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

// Admits a unit quaternion that is rounded to two decimals.
constexpr double kQuaternionNormTolerance = 0.02;

nlohmann::json ParseJsonFile(const Path& path) {
  const std::string text = ReadFile(path, TextReader::kMaxUserFileBytes);
  if (text.contains('\0')) throw Error("{} is not UTF-8 text; save it as UTF-8", path.string());
  try {
    return nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/true,
                                 /*ignore_comments=*/true);
  } catch (const nlohmann::json::exception& error) {
    // The message has the line number after an identifier in brackets.
    const std::string_view message = error.what();
    throw Error("{} is not valid JSON: {}", path.string(),
                message.substr(message.find("] ") + 2, 300));
  }
}

// Returns the value of `key` in `object`, or nullptr if it is absent or null.
const nlohmann::json* FindJsonValue(const nlohmann::json& object, const char* key) {
  const auto value = object.find(key);
  return value == object.end() || value->is_null() ? nullptr : &*value;
}

// Returns true if `camera` has both keys and false if it has neither. Throws if it has only one.
bool HasKeyPair(const nlohmann::json& camera, const char* first_key, const char* second_key) {
  const bool has_first = FindJsonValue(camera, first_key) != nullptr;
  if (has_first != (FindJsonValue(camera, second_key) != nullptr)) {
    throw Error("{} requires {}", has_first ? first_key : second_key,
                has_first ? second_key : first_key);
  }
  return has_first;
}

std::string ReadJsonString(const nlohmann::json& camera, const char* key) {
  const nlohmann::json* value = FindJsonValue(camera, key);
  if (value == nullptr) throw Error("{} is missing", key);
  if (!value->is_string()) throw Error("{} must be a string, not {}", key, value->type_name());
  return value->get<std::string>();
}

std::vector<double> ReadJsonNumbers(const nlohmann::json& camera, const char* key,
                                    size_t expected_count, std::string_view layout) {
  const nlohmann::json& values = camera.at(key);
  if (!values.is_array() || values.size() != expected_count ||
      !std::ranges::all_of(values, [](const nlohmann::json& value) { return value.is_number(); })) {
    throw Error("{} must be an array of {} numbers ({})", key, expected_count, layout);
  }
  return values.get<std::vector<double>>();
}

std::optional<Pose> ReadCamFromRig(const nlohmann::json& camera) {
  if (!HasKeyPair(camera, "cam_from_rig_rotation", "cam_from_rig_translation")) return std::nullopt;
  const auto wxyz = ReadJsonNumbers(camera, "cam_from_rig_rotation", 4, "w, x, y, z");
  const auto xyz = ReadJsonNumbers(camera, "cam_from_rig_translation", 3, "x, y, z");
  const Eigen::Quaterniond rotation(wxyz[0], wxyz[1], wxyz[2], wxyz[3]);
  if (std::abs(rotation.norm() - 1) > kQuaternionNormTolerance) {
    throw Error("cam_from_rig_rotation has the norm {:.4g}; it must be a unit quaternion",
                rotation.norm());
  }
  return Pose{rotation.normalized(), {xyz[0], xyz[1], xyz[2]}};
}

std::optional<Camera> ReadRigCalibration(const nlohmann::json& camera) {
  if (!HasKeyPair(camera, "camera_model_name", "camera_params")) return std::nullopt;
  const std::string name = ReadJsonString(camera, "camera_model_name");
  const std::optional<CameraModel> model = FindCameraModelByName(name);
  if (!model)
    throw Error("camera_model_name '{}' is not a COLMAP camera model", name.substr(0, 40));
  Camera calibration{
      .model = *model,
      .parameters = ReadJsonNumbers(camera, "camera_params", GetParameterCount(*model), name)};
  GetIntrinsics(calibration);  // Throws if a parameter is invalid.
  return calibration;
}

bool IsReferenceCamera(const nlohmann::json& camera) {
  const nlohmann::json* value = FindJsonValue(camera, "ref_sensor");
  if (value != nullptr && !value->is_boolean())
    throw Error("ref_sensor must be true or false, not {}", value->type_name());
  return value != nullptr && value->get<bool>();
}

RigCameraConfig ReadRigCamera(const nlohmann::json& camera) {
  if (!camera.is_object()) throw Error("expected an object, not {}", camera.type_name());
  RigCameraConfig config{ReadJsonString(camera, "image_prefix"), ReadCamFromRig(camera),
                         ReadRigCalibration(camera)};
  if (!IsReferenceCamera(camera)) return config;
  const Pose cam_from_rig = config.cam_from_rig.value_or(Pose{});
  if (!cam_from_rig.rotation.vec().isZero(1e-6) || !cam_from_rig.translation.isZero(1e-6))
    throw Error("the ref_sensor defines the rig's frame, so its cam_from_rig must be the identity");
  config.cam_from_rig = Pose{};
  return config;
}

// `location` names the file and the rig. Adds the rig's prefixes to `image_prefixes`.
RigConfig ReadRigConfig(const nlohmann::json& rig, const std::string& location,
                        std::set<std::string>& image_prefixes) {
  const nlohmann::json* cameras = FindJsonValue(rig, "cameras");
  if (cameras == nullptr || !cameras->is_array())
    throw Error("{}: expected an object with the array \"cameras\"", location);
  RigConfig config;
  int reference_count = 0;
  for (const nlohmann::json& camera : *cameras) {
    try {
      RigCameraConfig camera_config = ReadRigCamera(camera);
      if (!image_prefixes.insert(camera_config.image_prefix).second)
        throw Error("image_prefix '{}' is used twice", camera_config.image_prefix);
      const bool is_reference = IsReferenceCamera(camera);
      reference_count += is_reference ? 1 : 0;
      config.cameras.insert(is_reference ? config.cameras.begin() : config.cameras.end(),
                            std::move(camera_config));
    } catch (const Error& error) {
      throw Error("{}, camera {}: {}", location, config.cameras.size() + 1, error.what());
    }
  }
  if (reference_count != 1) {
    throw Error("{}: {} cameras have \"ref_sensor\": true; expected exactly 1", location,
                reference_count);
  }
  return config;
}

}  // namespace

std::vector<RigConfig> ReadRigConfigs(const Path& path) {
  const nlohmann::json rigs = ParseJsonFile(path);
  if (!rigs.is_array() || rigs.empty()) {
    throw Error("{} must be an array of at least one rig, as in [{{\"cameras\": [...]}}]",
                path.string());
  }
  std::vector<RigConfig> configs;
  std::set<std::string> image_prefixes;
  for (const nlohmann::json& rig : rigs) {
    configs.push_back(ReadRigConfig(
        rig, std::format("{}, rig {}", path.string(), configs.size() + 1), image_prefixes));
  }
  return configs;
}

}  // namespace relievo
