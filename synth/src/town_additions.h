#pragma once

#include <cstdint>

#include "relievo/synth/scene.h"
#include "relievo/synth/town.h"

namespace relievo {

// Adds the warehouse, stockpiles, trees and railings of `additions` to `town`, and removes the
// buildings and trees that they overlap. Throws if they do not fit in the square of `size_m`.
void PlaceTownAdditions(uint32_t seed, double size_m, const SceneAdditions& additions, Town& town);

}  // namespace relievo
