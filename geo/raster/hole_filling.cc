#include "geo/raster/hole_filling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "geo/raster/morphology.h"
#include "relievo/core/cancellation.h"
#include "relievo/core/inplace_vector.h"

namespace relievo {
namespace {

// Returns, for each cell, the number of steps along -`direction` to the nearest valid height, or
// `radius_cells` + 1 if there is none within that radius.
Image<uint8_t> ComputeDistancesToValid(const Image<float>& heights, const Eigen::Array2i& direction,
                                       int radius_cells) {
  ThrowIfCancelled();
  const int width = heights.width(), height = heights.height();
  Image<uint8_t> distances(width, height);
  for (int row = 0; row < height; ++row) {
    const int y = direction.y() < 0 ? height - 1 - row : row;
    for (int column = 0; column < width; ++column) {
      const int x = direction.x() < 0 ? width - 1 - column : column;
      const int previous_x = x - direction.x(), previous_y = y - direction.y();
      distances(x, y) = !std::isnan(heights(x, y)) ? 0
                        : distances.Contains(previous_x, previous_y)
                            ? std::min<int>(distances(previous_x, previous_y), radius_cells) + 1
                            : radius_cells + 1;
    }
  }
  return distances;
}

}  // namespace

void CloseCanopyGaps(int radius_cells, float tolerance_m, Image<float>& heights) {
  const Image<float> canopy_heights = CloseImage(
      TransformImage(heights, [](float height) { return std::isnan(height) ? -INFINITY : height; }),
      radius_cells);
  for (size_t i = 0; i < heights.size(); ++i) {
    if (std::isfinite(canopy_heights[i]) && !(heights[i] > canopy_heights[i] - tolerance_m))
      heights[i] = canopy_heights[i];
  }
}

Image<float> FillHolesFromBelow(const Image<float>& heights, const Image<float>& prior_heights,
                                const Eigen::AlignedBox2i& box, int radius_cells,
                                float cell_size_m) {
  constexpr std::array<std::array<int, 2>, 8> kDirections = {
      {{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, -1}, {1, -1}, {-1, 1}}};
  std::array<Image<uint8_t>, kDirections.size()> distances;
  for (size_t i = 0; i < kDirections.size(); ++i) {
    distances[i] =
        ComputeDistancesToValid(heights, {kDirections[i][0], kDirections[i][1]}, radius_cells);
  }
  const auto radius = static_cast<float>(radius_cells);
  Image<float> filled_heights = heights;
  for (int y = box.min().y(); y < box.max().y(); ++y) {
    for (int x = box.min().x(); x < box.max().x(); ++x) {
      if (!std::isnan(heights(x, y))) continue;
      InplaceVector<std::pair<float, float>, kDirections.size()> samples;  // Height and distance.
      float min_distance = radius, min_height = INFINITY, second_min_height = INFINITY;
      for (size_t i = 0; i < kDirections.size(); ++i) {
        const int distance = distances[i](x, y);
        if (distance > radius_cells) continue;
        const float height =
            heights(x - distance * kDirections[i][0], y - distance * kDirections[i][1]);
        samples.Add({height, distance});
        min_distance = std::min<float>(min_distance, distance);
        second_min_height = std::min(second_min_height, std::max(min_height, height));
        min_height = std::min(min_height, height);
      }
      const float reference_height =
          samples.count >= 4 ? second_min_height : std::min(min_height, prior_heights(x, y));
      float weight_sum = min_distance * min_distance / (radius * radius);
      float weighted_sum = weight_sum * prior_heights(x, y);
      for (const auto& [height, distance] : samples) {
        if (std::abs(height - reference_height) > cell_size_m * (4 + distance)) continue;
        const float weight = (radius + 1 - distance) / (radius * distance);
        weighted_sum += weight * height;
        weight_sum += weight;
      }
      filled_heights(x, y) = weighted_sum / weight_sum;
    }
  }
  return filled_heights;
}

}  // namespace relievo
