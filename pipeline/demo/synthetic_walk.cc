#include "pipeline/report/json.h"
#include "relievo/pipeline/demo.h"

namespace relievo {
namespace {

// Writes `config` in the format of COLMAP's rig configuration.
void WriteRigConfig(const Path& path, const RigConfig& config, bool has_poses) {
  OrderedJson cameras = OrderedJson::array();
  for (const RigCameraConfig& camera : config.cameras) {
    OrderedJson entry{{"image_prefix", camera.image_prefix}};
    if (cameras.empty()) {
      entry["ref_sensor"] = true;
    } else if (has_poses && camera.cam_from_rig) {
      const auto& [rotation, translation] = *camera.cam_from_rig;
      entry["cam_from_rig_rotation"] = {rotation.w(), rotation.x(), rotation.y(), rotation.z()};
      entry["cam_from_rig_translation"] = {translation.x(), translation.y(), translation.z()};
    }
    cameras.push_back(entry);
  }
  WriteFile(path, SerializeJson(OrderedJson::array({OrderedJson{{"cameras", cameras}}})) + "\n");
}

}  // namespace

void WriteSyntheticWalk(const Path& directory, const WalkOptions& options, bool has_camera_tags,
                        Progress& progress) {
  const SparseModel model = GenerateWalk(options);
  WriteRenderedModel(directory, options.GetSceneOptions(), model, has_camera_tags, progress);
  if (model.rigs.empty()) return;
  WriteRigConfig(directory / "rig.json", GetWalkRigConfig(model), false);
  WriteRigConfig(directory / "rig_with_poses.json", GetWalkRigConfig(model), true);
}

}  // namespace relievo
