#pragma once

#include <cstdint>

#include "relievo/core/rig_config.h"
#include "relievo/core/sparse_model.h"
#include "relievo/synth/scene.h"

namespace relievo {

enum class WalkLens { kPinhole, kFisheye, kEquirectangular };

enum class RigLayout {
  kNone,
  kStereo,  // Two parallel cameras, 0.3 m apart.
  kRing,    // Outward cameras at equal angles on a horizontal circle of radius 0.15 m.
};

// A hand-held camera or rig on a counterclockwise loop: around the objects of the indoor scene
// (36 m long), or around one building of a `Town` (62 m long).
struct WalkOptions {
  uint32_t seed = 0;
  bool is_indoor = false;
  int frame_count = 16;
  double angular_step_deg = 8;  // Along the loop, which 360 degrees close.
  double heading_deg = 30;      // Of the first camera: 0 is forward, and 90 is into the loop.
  WalkLens lens = WalkLens::kPinhole;
  int width = 800;                // The aspect ratio is 2:1 if equirectangular, and 4:3 otherwise.
  double field_of_view_deg = 70;  // Horizontal; ignored if equirectangular.
  RigLayout rig_layout = RigLayout::kNone;
  int ring_camera_count = 5;

  SceneOptions GetSceneOptions() const;
};

// Returns the ground-truth cameras and poses of a walk, without points. With a rig, the model has
// one camera per sensor, `rigs` and `frames`, and image names such as "cam0/0000.jpg". Throws if
// `field_of_view_deg` is impossible for `lens`.
SparseModel GenerateWalk(const WalkOptions& options);

// Returns the configuration of the rig of `walk`, a result of `GenerateWalk`, with the true
// `cam_from_rig` and no calibrations.
RigConfig GetWalkRigConfig(const SparseModel& walk);

}  // namespace relievo
