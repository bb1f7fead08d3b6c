#pragma once

#include <vector>

#include "relievo/core/rig_config.h"
#include "relievo/io/file.h"

namespace relievo {

// Reads COLMAP's rig configuration, a JSON array of rigs. Each rig's reference camera is moved to
// the front, and image prefixes are unique. Errors name the file, and the line or the camera.
std::vector<RigConfig> ReadRigConfigs(const Path& path);

}  // namespace relievo
