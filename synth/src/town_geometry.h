#pragma once

#include "synth/src/geometry_builder.h"

namespace relievo {

// Adds the `Town` that `options` describes.
void AddTownGeometry(const SceneOptions& options, GeometryBuilder& builder);

}  // namespace relievo
