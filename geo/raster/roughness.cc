#include "geo/raster/roughness.h"

#include <cmath>
#include <utility>

namespace relievo {
namespace {

// Returns the smallest change of slope along the axes and diagonals, or NaN if none is measured.
float ComputeMinSlopeChange(const Image<float>& heights, int x, int y, float cell_size_m) {
  float min_change = NAN;
  // Adjacent cells are correlated by the median filter.
  for (const auto& [dx, dy] : {std::pair{2, 0}, {0, 2}, {2, 2}, {2, -2}}) {
    if (!heights.Contains(x - dx, y - dy) || !heights.Contains(x + dx, y + dy)) continue;
    const float change =
        std::abs(heights(x - dx, y - dy) - 2 * heights(x, y) + heights(x + dx, y + dy)) /
        (cell_size_m * std::sqrt(static_cast<float>(dx * dx + dy * dy)));
    if (std::isnan(min_change) || change < min_change) min_change = change;
  }
  return min_change;
}

}  // namespace

Image<uint8_t> FindRoughCells(const Image<float>& heights, double cell_size_m) {
  // The noise of the heights is proportional to the cell size, and gives about a third of this.
  constexpr float kMinSlopeChange = 0.06F;
  constexpr int kWindowRadius = 2;
  Image<float> changes(heights.width(), heights.height());
  for (int y = 0; y < heights.height(); ++y) {
    for (int x = 0; x < heights.width(); ++x)
      changes(x, y) = ComputeMinSlopeChange(heights, x, y, static_cast<float>(cell_size_m));
  }
  // A majority vote in each window.
  Image<uint8_t> is_rough(heights.width(), heights.height());
  for (int y = 0; y < heights.height(); ++y) {
    for (int x = 0; x < heights.width(); ++x) {
      int vote_sum = 0;
      for (int dy = -kWindowRadius; dy <= kWindowRadius; ++dy) {
        for (int dx = -kWindowRadius; dx <= kWindowRadius; ++dx) {
          const float change = changes.AtClamped(x + dx, y + dy);
          vote_sum += (change > kMinSlopeChange ? 1 : 0) - (change <= kMinSlopeChange ? 1 : 0);
        }
      }
      is_rough(x, y) = vote_sum >= 0 ? 1 : 0;
    }
  }
  return is_rough;
}

}  // namespace relievo
