#pragma once

#include "relievo/core/depth_map.h"

namespace relievo {

// Removes foreground fattening: a matching window that contains an object's edge assigns the
// object's depth to adjacent textureless background, such as sky. Invalidates the pixels of
// `depth_map` near an edge in `colors` that match the color of a textureless region without depth.
void RemoveEdgeArtifacts(const ColorImage& colors, DepthMap& depth_map);

}  // namespace relievo
