#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

namespace relievo {

// Returns the element of rank floor(`fraction` * size), clamped to the last, without interpolation.
// `values` must not be empty.
template <typename T>
T ComputeQuantile(std::vector<T> values, double fraction) {
  const auto quantile =
      values.begin() + std::min<ptrdiff_t>(fraction * values.size(), values.size() - 1);
  std::ranges::nth_element(values, quantile);
  return *quantile;
}

// Returns the upper median of `values`, which must not be empty.
template <typename T>
T ComputeMedian(std::vector<T> values) {
  return ComputeQuantile(std::move(values), 0.5);
}

inline std::vector<float> SelectFiniteValues(std::span<const float> values) {
  std::vector<float> finite_values;
  std::ranges::copy_if(values, std::back_inserter(finite_values),
                       [](float value) { return std::isfinite(value); });
  return finite_values;
}

}  // namespace relievo
