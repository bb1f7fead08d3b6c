#pragma once

#include <string_view>
#include <vector>

#include "relievo/core/camera.h"

namespace relievo {

// Returns the conventional symbol of each element of `Camera::parameters`, such as "fx" or "k1".
std::vector<std::string_view> GetParameterNames(CameraModel model);

}  // namespace relievo
