#pragma once

#include <span>
#include <vector>

#include "relievo/core/image.h"
#include "relievo/core/surface.h"
#include "relievo/core/view.h"

namespace relievo {

// Renders `model` without lighting from each of `views`. `textures` holds the decoded atlas of each
// submesh.
std::vector<ColorImage> RenderTexturedModel(const TexturedModel& model,
                                            std::span<const ColorImage> textures,
                                            std::span<const View> views, Color background_color);

}  // namespace relievo
