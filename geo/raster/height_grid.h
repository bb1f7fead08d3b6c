#pragma once

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "relievo/core/image.h"

// Operations on grids of heights, in which NaN is no data.

namespace relievo {

// Fills the NaN cells by multigrid Laplace interpolation, which preserves a constant slope. At
// least one height must be valid.
Image<float> InterpolateHoles(Image<float> heights);

// Returns the median of the valid heights in each 3x3 neighborhood, or NaN where there are fewer
// than `min_valid_count`. For an even count, it is the upper median.
Image<float> ApplyMedianFilter(const Image<float>& heights, int min_valid_count);

// Interpolates bilinearly at `cell_position`, where the first cell's center is (0.5, 0.5).
// Positions outside the grid are clamped.
float InterpolateHeight(const Image<float>& heights, const Eigen::Vector2d& cell_position);

// Computes a viewshed: how far each cell is below the lowest unobstructed line of sight from
// `viewpoint`. The result is negative for visible cells. `viewpoint` has x and y in cells, and z in
// the unit of `heights`.
Image<float> ComputeViewshedDepths(ImageSpan<const float> heights,
                                   const Eigen::Vector3d& viewpoint);

template <typename T>
ImageSpan<T> GetSubspan(ImageSpan<T> image, const Eigen::AlignedBox2i& box) {
  return {image.At(box.min().x(), box.min().y()), box.sizes().x(), box.sizes().y(), image.stride};
}

template <typename T>
Image<T> CropToBox(const Image<T>& image, const Eigen::AlignedBox2i& box) {
  Image<T> cropped(box.sizes().x(), box.sizes().y());
  for (int y = 0; y < cropped.height(); ++y)
    std::copy_n(&image(box.min().x(), box.min().y() + y), cropped.width(), cropped.Row(y));
  return cropped;
}

// Returns the cells in `box` of `coarse` enlarged `scale` times by bilinear interpolation. `box`
// may exceed the grid, whose border is replicated.
template <typename T, typename ToFloat = std::identity>
Image<float> UpsampleGrid(const Image<T>& coarse, int scale, const Eigen::AlignedBox2i& box,
                          ToFloat to_float = {}) {
  const auto split_coordinate = [&](int cell) {
    const double position = (cell + 0.5) / scale - 0.5;
    return std::pair(static_cast<int>(std::floor(position)),
                     static_cast<float>(position - std::floor(position)));
  };
  const int first_row = split_coordinate(box.min().y()).first;
  Image<float> rows(box.sizes().x(), split_coordinate(box.max().y()).first + 2 - first_row);
  for (int x = 0; x < rows.width(); ++x) {
    const auto [column, fraction] = split_coordinate(box.min().x() + x);
    for (int y = 0; y < rows.height(); ++y) {
      const float left = to_float(coarse.AtClamped(column, first_row + y));
      rows(x, y) = left + fraction * (to_float(coarse.AtClamped(column + 1, first_row + y)) - left);
    }
  }
  Image<float> fine(box.sizes().x(), box.sizes().y());
  for (int y = 0; y < fine.height(); ++y) {
    const auto [row, fraction] = split_coordinate(box.min().y() + y);
    const float *top = rows.Row(row - first_row), *bottom = rows.Row(row - first_row + 1);
    for (int x = 0; x < fine.width(); ++x) fine(x, y) = top[x] + fraction * (bottom[x] - top[x]);
  }
  return fine;
}

// A negative `margin` shrinks `box`.
inline Eigen::AlignedBox2i ExpandBox(const Eigen::AlignedBox2i& box, int margin) {
  return {box.min().array() - margin, box.max().array() + margin};
}

}  // namespace relievo
