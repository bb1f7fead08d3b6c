#pragma once

#include <functional>
#include <span>

#include "fusion/texture/texture_view.h"
#include "relievo/core/surface.h"
#include "relievo/core/view_source.h"
#include "relievo/fusion/view_selection.h"

namespace relievo {

// Returns a graph with one node per face of `mesh`. The candidates of a face are the best `views`
// in which it is neither occluded nor near a masked pixel. Calls `on_view_done` after each view.
ViewSelectionGraph BuildFaceViewGraph(const Mesh& mesh, const ImageSource& source,
                                      std::span<const TextureView> views,
                                      const std::function<void()>& on_view_done);

}  // namespace relievo
