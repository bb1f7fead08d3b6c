#pragma once

#include <algorithm>
#include <numbers>
#include <utility>

#include "relievo/core/cancellation.h"
#include "relievo/core/image.h"

// Grayscale morphology and smoothing with square windows. Borders are replicated, and no value may
// be NaN.

namespace relievo {

// Replaces each value with `combine(previous, value, next)` of its neighbors at distance `step`,
// first along the columns and then along the rows.
template <typename T, typename Combine>
Image<T> ApplySeparableFilter(const Image<T>& image, int step, Combine combine) {
  ThrowIfCancelled();
  const int width = image.width();
  Image<T> filtered(width, image.height()), padded_row(width + 2 * step, 1);
  T* const columns = padded_row.begin() + step;
  for (int y = 0; y < image.height(); ++y) {
    const T *previous_row = &image.AtClamped(0, y - step), *row = image.Row(y),
            *next_row = &image.AtClamped(0, y + step);
    for (int x = 0; x < width; ++x) columns[x] = combine(previous_row[x], row[x], next_row[x]);
    std::fill_n(columns - step, step, columns[0]);
    std::fill_n(columns + width, step, columns[width - 1]);
    T* const output_row = filtered.Row(y);
    for (int x = 0; x < width; ++x)
      output_row[x] = combine(columns[x - step], columns[x], columns[x + step]);
  }
  return filtered;
}

// Reduces the window of `radius` around each pixel with the idempotent `select(a, b)`. The number
// of passes is logarithmic in `radius`.
template <typename T, typename Select>
Image<T> ApplyExtremumFilter(Image<T> image, int radius, Select select) {
  for (int covered_radius = 0; covered_radius < radius;) {
    const int step = std::min(covered_radius + 1, radius - covered_radius);
    image =
        ApplySeparableFilter(image, step, [&](T a, T b, T c) { return select(select(a, b), c); });
    covered_radius += step;
  }
  return image;
}

template <typename T>
Image<T> DilateImage(Image<T> image, int radius = 1) {
  return ApplyExtremumFilter(std::move(image), radius, [](T a, T b) { return a < b ? b : a; });
}

template <typename T>
Image<T> ErodeImage(Image<T> image, int radius = 1) {
  return ApplyExtremumFilter(std::move(image), radius, [](T a, T b) { return a < b ? a : b; });
}

// Fills the depressions that are at most 2 * `radius` wide.
template <typename T>
Image<T> CloseImage(Image<T> image, int radius) {
  return ErodeImage(DilateImage(std::move(image), radius), radius);
}

// Lowers the cells for which `is_selected(x, y)` is true until none is more than `max_step` per
// cell above a neighbor. This is an erosion by a cone, computed as a chamfer distance transform.
template <typename Predicate>
void LimitSlope(float max_step, Predicate is_selected, Image<float>& image) {
  const float max_diagonal_step = std::numbers::sqrt2_v<float> * max_step;
  for (const int step : {1, -1, 1, -1}) {
    for (int y = step > 0 ? 0 : image.height() - 1; image.Contains(0, y); y += step) {
      for (int x = step > 0 ? 0 : image.width() - 1; image.Contains(x, y); x += step) {
        if (!is_selected(x, y)) continue;
        image(x, y) = std::min({image(x, y), image.AtClamped(x - step, y) + max_step,
                                image.AtClamped(x, y - step) + max_step,
                                image.AtClamped(x - 1, y - step) + max_diagonal_step,
                                image.AtClamped(x + 1, y - step) + max_diagonal_step});
      }
    }
  }
}

// Approximates a Gaussian filter with a standard deviation of `stddev` pixels.
inline Image<float> BlurImage(Image<float> image, float stddev) {
  // Each pass adds a variance of 1/2.
  for (int pass = 0; static_cast<float>(pass) < 2 * stddev * stddev; ++pass) {
    image = ApplySeparableFilter(image, 1,
                                 [](float a, float b, float c) { return (a + c + 2 * b) / 4; });
  }
  return image;
}

}  // namespace relievo
