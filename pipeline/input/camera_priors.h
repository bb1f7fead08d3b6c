#pragma once

#include <map>
#include <span>

#include "pipeline/input/input_image.h"
#include "relievo/pipeline/options.h"
#include "relievo/sfm/view_graph.h"

namespace relievo {

// What the tags, the options and the rig configuration say about the cameras.
struct CameraPriors {
  struct Image {
    CameraPrior camera;
    std::optional<RigSlot> rig_slot;
  };

  std::map<std::string, Image> images;  // By name.
  std::vector<RigSensorPrior> rig_sensors;
};

// Throws if `options` or the rig configuration do not apply to `images`.
CameraPriors ReadCameraPriors(std::span<const InputImage> images, const MappingOptions& options);

}  // namespace relievo
