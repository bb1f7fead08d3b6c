#pragma once

#include <span>

#include "relievo/core/network_tiles.h"
#include "relievo/core/view.h"

// One run of a multi-view network: a tile of the reference view, over a range of inverse depths.
namespace relievo {

inline constexpr int kNetworkSourceCount = 4;
inline constexpr int kLabelsPerPlane = 4;
inline constexpr int kPlaneCountMultiple = 8;

struct ColorView {
  View view;
  ColorImage image;
};

ColorView Downsample2x(const ColorView& color_view);

// The planes of a sweep are at the labels 0, `kLabelsPerPlane`, and so on.
struct SweepPlanes {
  float ToInverseDepth(float label) const { return min_inverse_depth + label * inverse_depth_step; }
  float GetMaxLabel() const { return static_cast<float>(kLabelsPerPlane * (count - 1)); }

  float min_inverse_depth;
  float inverse_depth_step;  // Per label.
  int count;
};

// Returns the label and the confidence of each pixel that `tile` reads. `sources` has from 1 to
// `kNetworkSourceCount` elements.
std::vector<Image<float>> SweepTileByNetwork(const ColorView& reference,
                                             std::span<const ColorView* const> sources,
                                             const NetworkTile& tile, const SweepPlanes& planes,
                                             const InferenceFunction& network);

}  // namespace relievo
