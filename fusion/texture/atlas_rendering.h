#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "fusion/texture/atlas_layout.h"
#include "relievo/fusion/color_vector.h"

namespace relievo {

// The color of a subface is its image in the selected view, times the gain of that view, plus an
// offset that is interpolated between its three corners.
struct FaceColorCorrection {
  std::vector<int> selected_views;      // Indexed by subface; -1 if no view observes it.
  std::vector<ColorVector> view_gains;  // Indexed by view.
  std::vector<std::array<Eigen::Array<int16_t, 4, 1>, 3>> corner_offsets;  // Indexed by subface.
};

struct AtlasRenderInputs {
  const Mesh& mesh;
  const SubdividedMesh& subdivision;
  const FaceColorCorrection& correction;
  const AtlasLayout& layout;
  std::span<const TextureView> views;
  const ImageSource& source;
};

// Renders the image of `atlas`. Texels are mapped to the original images per subface, so that large
// faces have no perspective distortion.
ColorImage RenderAtlas(const AtlasRenderInputs& inputs, const TextureAtlas& atlas);

}  // namespace relievo
