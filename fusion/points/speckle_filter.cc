#include "fusion/points/speckle_filter.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "relievo/core/union_find.h"

namespace relievo {
namespace {

// The pixels [`begin`, `end`) of one row, each connected to the next.
struct DepthRun {
  size_t begin, end;
};

}  // namespace

void RemoveDepthSpeckles(const PinholeCamera& camera, uint32_t min_pixel_count,
                         DepthMap& depth_map) {
  constexpr double kMaxSlope = 20;  // Depth change per pixel footprint; about 87 degrees.
  const auto relative_tolerance = static_cast<float>(kMaxSlope / camera.fx);
  const Image<float>& depth = depth_map.depth;
  const size_t width = depth.width();
  const auto is_connected = [&](size_t a, size_t b) {
    return std::abs(depth[a] - depth[b]) < relative_tolerance * depth[a] && depth[b] > 0;
  };
  std::vector<DepthRun> runs;
  for (size_t row_start = 0; row_start < depth.size(); row_start += width) {
    for (size_t i = row_start; i < row_start + width;) {
      const size_t begin = i++;
      if (depth[begin] == 0) continue;
      while (i < row_start + width && is_connected(i, i - 1)) ++i;
      runs.push_back({begin, i});
    }
  }
  UnionFind components(runs.size());
  for (size_t lower = 0, first_upper = 0; lower < runs.size(); ++lower) {
    while (runs[first_upper].end + width <= runs[lower].begin) ++first_upper;
    for (size_t upper = first_upper; runs[upper].begin + width < runs[lower].end; ++upper) {
      const size_t end = std::min(runs[lower].end, runs[upper].end + width);
      size_t i = std::max(runs[lower].begin, runs[upper].begin + width);
      while (i < end && !is_connected(i, i - width)) ++i;
      if (i < end) components.Union(lower, upper);
    }
  }
  std::vector<size_t> component_sizes(runs.size());
  for (size_t i = 0; i < runs.size(); ++i)
    component_sizes[components.Find(i)] += runs[i].end - runs[i].begin;
  for (size_t i = 0; i < runs.size(); ++i) {
    if (component_sizes[components.Find(i)] >= min_pixel_count) continue;
    for (size_t pixel = runs[i].begin; pixel < runs[i].end; ++pixel)
      depth_map.InvalidatePixel(pixel);
  }
}

}  // namespace relievo
