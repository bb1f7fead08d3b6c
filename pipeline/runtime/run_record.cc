#include "pipeline/runtime/run_record.h"

#include "pipeline/runtime/cache_key.h"
#include "pipeline/runtime/output_names.h"
#include "relievo/core/error.h"
#include "relievo/io/colmap.h"

// The file holds, in order: the version; the image directory, the mask directory and the cameras
// digest as null-terminated strings; the depth options; the frame. Version 2 stores the options as
// (flag name, value) strings followed by an empty name; version 1 stores them in binary.
namespace relievo {
namespace {

constexpr uint32_t kRunRecordVersion = 2;

DepthStageOptions ReadVersion1DepthOptions(BinaryReader& reader) {
  return {.quality = reader.Read<Quality>(),
          .method = reader.Read<DenseMethod>(),
          .use_forest = reader.Read<bool>(),
          .use_slant_prior = reader.Read<bool>(),
          .use_patch_expansion = reader.Read<bool>()};
}

DepthStageOptions ReadDepthOptions(BinaryReader& reader) {
  std::map<std::string, std::string, std::less<>> value_by_name;
  for (std::string name; !(name = reader.ReadString()).empty();)
    value_by_name[name] = reader.ReadString();
  DepthStageOptions options;
  for (const OptionDescription& option : DescribeOptions(options)) {
    const auto value = value_by_name.find(option.name);
    if (value != value_by_name.end()) option.parse(value->second);
  }
  return options;
}

}  // namespace

// Output directories store this digest, so its definition must never change.
std::string ComputeCamerasDigest(const SparseModel& model) {
  CacheKey key;
  for (const auto& [image_id, image] : model.images) {
    key.Add(image.name).AddPose(image.cam_from_world).AddShutterMotion(image.shutter_motion);
    // Rounds to float, and skips zero and repeated parameters: mirroring a camera twice adds
    // rounding errors, and may convert it to a model with two focal lengths and more coefficients.
    float previous = 0;
    for (const double parameter : model.cameras.at(image.camera_id).parameters) {
      if (parameter != 0 && std::exchange(previous, parameter) != static_cast<float>(parameter))
        key.Add(previous);
    }
  }
  return key.digest();
}

void WriteRunRecord(const Path& output_directory, const RunRecord& record) {
  WriteFile(output_directory / kRunRecordName, [&](std::ostream& stream) {
    WriteValue(stream, kRunRecordVersion);
    stream << absolute(record.image_directory).string() << '\0'
           << (record.mask_directory ? absolute(*record.mask_directory).string() : "") << '\0'
           << record.cameras_digest << '\0';
    DepthStageOptions depth_options = record.depth_options;
    if (depth_options.weights_path)
      depth_options.weights_path = absolute(*depth_options.weights_path);
    for (const OptionDescription& option : DescribeOptions(depth_options))
      stream << option.name << '\0' << option.format() << '\0';
    stream << '\0';
    WriteValue(stream, record.frame.origin);
    WriteValue(stream, record.frame.up_axis);
    WriteValue(stream, record.frame.map_frame.has_value());
    if (record.frame.map_frame) WriteValue(stream, *record.frame.map_frame);
  });
}

std::optional<RunRecord> ReadRunRecord(const Path& output_directory) {
  if (!exists(output_directory / kRunRecordName)) return std::nullopt;
  BinaryReader reader(output_directory / kRunRecordName);
  const auto version = reader.Read<uint32_t>();
  if (version < 1 || version > kRunRecordVersion) {
    throw Error(
        "{} has version {}, but at most {} is supported: it is corrupt, or from a later Relievo",
        reader.path().string(), version, kRunRecordVersion);
  }
  RunRecord record{.image_directory = reader.ReadString()};
  if (const std::string directory = reader.ReadString(); !directory.empty())
    record.mask_directory = directory;
  record.cameras_digest = reader.ReadString();
  record.depth_options = version == 1 ? ReadVersion1DepthOptions(reader) : ReadDepthOptions(reader);
  record.frame.origin = reader.Read<Eigen::Vector3d>();
  record.frame.up_axis = reader.Read<UpAxis>();
  if (std::to_underlying(record.frame.up_axis) >= kUpAxisNames.size())
    throw Error("{} is corrupt: its up axis is out of range", reader.path().string());
  if (reader.Read<bool>()) record.frame.map_frame = reader.Read<MapFrame>();
  return record;
}

UpAxis FindRecordedUpAxis(const Path& model_path, const SparseModel& model) {
  const std::optional<RunRecord> record = ReadRunRecord(FindColmapModel(model_path) / "../..");
  return record && record->cameras_digest == ComputeCamerasDigest(model) ? record->frame.up_axis
                                                                         : UpAxis::kUnknown;
}

}  // namespace relievo
