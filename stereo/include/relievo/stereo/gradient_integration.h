#pragma once

#include "relievo/core/image.h"

namespace relievo {

// The weighted sums of a surface's derivatives, per grid cell, and the sums of their weights. A
// weight of 0 marks a derivative as unknown.
struct alignas(16) WeightedGradient {
  float dx, dx_weight, dy, dy_weight;
};

// Returns the zero-mean surface whose gradients best fit `gradients` by least squares. Gradients
// with a weight much less than 1 are interpolated from their neighborhood.
template <typename Backend>
Image<float, Backend> IntegrateGradients(Image<WeightedGradient, Backend> gradients);

// Upsamples `grid`, whose cells are `cell_size_px` wide, to `width` x `height` by bilinear
// interpolation. Extrapolates linearly at the borders.
template <typename Backend>
Image<float, Backend> UpsampleGrid(const Image<float, Backend>& grid, int cell_size_px, int width,
                                   int height);

}  // namespace relievo
