#pragma once

#include <algorithm>

#include "relievo/stereo/gradient_integration.h"

// Defines the templates that relievo/stereo/gradient_integration.h declares, for each backend to
// instantiate.

namespace relievo {

// Linear interpolation along one axis, between the 2 grid cells nearest to a pixel.
struct CellInterpolator {
  constexpr CellInterpolator(int pixel, int cell_size, int cell_count)
      : fraction((static_cast<float>(pixel) + 0.5F) / static_cast<float>(cell_size) - 0.5F),
        lower_index(std::clamp(static_cast<int>(fraction), 0, std::max(0, cell_count - 2))),
        upper_index(std::min(lower_index + 1, cell_count - 1)) {
    fraction -= static_cast<float>(lower_index);
  }

  template <typename ValueFunction>
  RELIEVO_HOST_DEVICE float Interpolate(ValueFunction get_value) const {
    return get_value(lower_index) + fraction * (get_value(upper_index) - get_value(lower_index));
  }

  float fraction;
  int lower_index;
  int upper_index;
};

template <typename Backend>
Image<float, Backend> UpsampleGrid(const Image<float, Backend>& grid, int cell_size_px, int width,
                                   int height) {
  Image<float, Backend> row_buffer(width, grid.height()), result(width, height);
  const ImageSpan<const float> cells = grid.pixels();
  const ImageSpan<float> upsampled_rows = row_buffer.pixels(), output = result.pixels();
  Backend::ForEachPixel(width, cells.height, [=] RELIEVO_DEVICE_LAMBDA(int x, int y) {
    upsampled_rows(x, y) = CellInterpolator(x, cell_size_px, cells.width).Interpolate([&](int i) {
      return cells(i, y);
    });
  });
  Backend::ForEachPixel(width, height, [=] RELIEVO_DEVICE_LAMBDA(int x, int y) {
    output(x, y) = CellInterpolator(y, cell_size_px, cells.height).Interpolate([&](int i) {
      return upsampled_rows(x, i);
    });
  });
  return result;
}

// A view of a grid pyramid. Levels 1 and up, ending at 1x1, are contiguous in `coarse_levels`.
template <typename T>
struct Multigrid {
  ImageSpan<T> finest_level;
  T* coarse_levels;

  constexpr ImageSpan<T> operator[](int level) const {
    ImageSpan<T> grid = finest_level;
    for (int i = 0; i < level; ++i) {
      const int width = (grid.width + 1) / 2;
      grid = {i == 0 ? coarse_levels : grid.At(0, grid.height), width, (grid.height + 1) / 2,
              width};
    }
    return grid;
  }
};

// Solves Poisson's equation by cascadic multigrid: each level starts from the upsampled coarser
// solution. It runs in one thread block, because it needs many sequential passes over small grids.
struct PoissonSolver {
  struct SharedMemory {
    float surface_sum;
  };

  Multigrid<WeightedGradient> gradients;
  Multigrid<float> surface;
  float* scratch;  // One value per cell of the finest level.
  int coarsest_level;

  template <typename ThreadBlock>
  RELIEVO_HOST_DEVICE void operator()(const ThreadBlock& block, SharedMemory& shared) const {
    DownsampleGradients(block, 1);
    for (int level = coarsest_level; level >= 0; --level) NormalizeGradients(block, level);
    DownsampleGradients(block, 0.5F);
    block.ForEach(1, 1, [&](int, int) { surface[coarsest_level](0, 0) = 0; });
    for (int level = coarsest_level - 1; level >= 0; --level) SolveLevel(block, level);

    const ImageSpan<float> result = surface.finest_level;
    block.ComputeSums(result.height, result.width, scratch,
                      [&](int y, int x) { return result(x, y); });
    block.ComputeSums(1, result.height, &shared.surface_sum,
                      [&](int, int y) { return scratch[y]; });
    const float mean = shared.surface_sum / static_cast<float>(result.width * result.height);
    block.ForEach(result.width, result.height, [&](int x, int y) { result(x, y) -= mean; });
  }

  // Interpolates `get_value(cell)` over `coarse` at cell (`x`, `y`) of the next finer level.
  template <typename T, typename ValueFunction>
  RELIEVO_HOST_DEVICE static float InterpolateCoarse(ImageSpan<T> coarse, int x, int y,
                                                     ValueFunction get_value) {
    return CellInterpolator(y, 2, coarse.height).Interpolate([&](int row) {
      return CellInterpolator(x, 2, coarse.width).Interpolate([&](int column) {
        return get_value(coarse(column, row));
      });
    });
  }

  // Fills each coarser level with the sums of 2x2 cells, multiplying the derivatives by `scale`.
  template <typename ThreadBlock>
  RELIEVO_HOST_DEVICE void DownsampleGradients(const ThreadBlock& block, float scale) const {
    for (int level = 1; level <= coarsest_level; ++level) {
      const ImageSpan<WeightedGradient> fine = gradients[level - 1], coarse = gradients[level];
      block.ForEach(coarse.width, coarse.height, [&](int x, int y) {
        WeightedGradient sum{};
        for (int i = 0; i < 4; ++i) {
          const WeightedGradient cell = fine.AtClamped(2 * x + i % 2, 2 * y + i / 2);
          sum = {sum.dx + scale * cell.dx, sum.dx_weight + cell.dx_weight, sum.dy + scale * cell.dy,
                 sum.dy_weight + cell.dy_weight};
        }
        coarse(x, y) = sum;
      });
    }
  }

  // Converts weighted sums to means. The next coarser level contributes with a weight of 1, so it
  // dominates where the weight is low.
  template <typename ThreadBlock>
  RELIEVO_HOST_DEVICE void NormalizeGradients(const ThreadBlock& block, int level) const {
    const ImageSpan<WeightedGradient> grid = gradients[level],
                                      coarse = gradients[std::min(coarsest_level, level + 1)];
    block.ForEach(grid.width, grid.height, [&](int x, int y) {
      WeightedGradient cell = grid(x, y);
      if (level < coarsest_level) {
        cell.dx += InterpolateCoarse(coarse, x, y,
                                     [](const WeightedGradient& gradient) { return gradient.dx; });
        cell.dy += InterpolateCoarse(coarse, x, y,
                                     [](const WeightedGradient& gradient) { return gradient.dy; });
      }
      grid(x, y) = {cell.dx / (cell.dx_weight + 1), 0, cell.dy / (cell.dy_weight + 1)};
    });
  }

  // Runs red-black Gauss-Seidel iterations on one level.
  template <typename ThreadBlock>
  RELIEVO_HOST_DEVICE void SolveLevel(const ThreadBlock& block, int level) const {
    constexpr int kIterationCount = 12;
    const ImageSpan<WeightedGradient> gradient = gradients[level];
    const ImageSpan<float> grid = surface[level], coarse = surface[level + 1];
    const ImageSpan<float> rhs{scratch, grid.width, grid.height, grid.width};
    const auto sum_neighbors = [&](int x, int y, auto get_term) {
      return (x > 0 ? get_term(-1, 0) : 0) + (x + 1 < grid.width ? get_term(1, 0) : 0) +
             (y > 0 ? get_term(0, -1) : 0) + (y + 1 < grid.height ? get_term(0, 1) : 0);
    };
    block.ForEach(grid.width, grid.height, [&](int x, int y) {
      grid(x, y) = InterpolateCoarse(coarse, x, y, [](float value) { return value; });
      rhs(x, y) = -0.5F * sum_neighbors(x, y, [&](int dx, int dy) {
        const WeightedGradient &center = gradient(x, y), &neighbor = gradient(x + dx, y + dy);
        return static_cast<float>(dx + dy) *
               (dx != 0 ? center.dx + neighbor.dx : center.dy + neighbor.dy);
      });
    });
    for (int sweep = 0; sweep < 2 * kIterationCount; ++sweep) {
      block.ForEach((grid.width + 1) / 2, grid.height, [&](int i, int y) {
        const int x = 2 * i + (y + sweep) % 2;
        if (x >= grid.width) return;
        grid(x, y) = (sum_neighbors(x, y, [&](int dx, int dy) { return grid(x + dx, y + dy); }) +
                      rhs(x, y)) /
                     sum_neighbors(x, y, [](int, int) { return 1.0F; });
      });
    }
  }
};

template <typename Backend>
Image<float, Backend> IntegrateGradients(Image<WeightedGradient, Backend> gradients) {
  int coarsest_level = 0, coarse_cell_count = 1;
  for (int width = gradients.width(), height = gradients.height(); width * height > 1;
       ++coarsest_level) {
    width = (width + 1) / 2;
    height = (height + 1) / 2;
    coarse_cell_count += width * height;
  }
  Image<WeightedGradient, Backend> coarse_gradients(coarse_cell_count, 1);
  Image<float, Backend> coarse_surfaces(coarse_cell_count, 1);
  Image<float, Backend> surface(gradients.width(), gradients.height());
  Image<float, Backend> scratch(gradients.width(), gradients.height());
  Backend::template RunInThreadBlock<PoissonSolver::SharedMemory>(
      PoissonSolver{{gradients.pixels(), coarse_gradients.pixels().data},
                    {surface.pixels(), coarse_surfaces.pixels().data},
                    scratch.pixels().data,
                    coarsest_level});
  return surface;
}

}  // namespace relievo
