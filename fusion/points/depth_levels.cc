#include "fusion/points/depth_levels.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "fusion/points/edge_artifact_filter.h"
#include "fusion/points/speckle_filter.h"
#include "relievo/core/parallel.h"
#include "relievo/core/resample.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

// Where most pixels have contrast and still fail to match, the surface is rough or moving, as
// foliage is, and a coarse depth is its mean. Elsewhere a coarse depth may be extrapolated.
constexpr float kMinTexturedFraction = 0.75F;
constexpr int kMatchingRadiusPx = 2;  // Of the depth estimator's windows.

// Returns, for each pixel of level 1, the fraction of its pixels in `colors` that have contrast.
GrayImage MeasureTexturedFraction(const ColorImage& colors) {
  constexpr int kMinGradient = 8;  // Above the noise and the compression artifacts of an image.
  GrayImage is_textured(colors.width(), colors.height(), 0);
  for (int y = 0; y < colors.height(); ++y) {
    const Color* row = colors.Row(y);
    const Color* next_row = colors.Row(std::min(y + 1, colors.height() - 1));
    float* output = is_textured.Row(y);
    for (int x = 0; x < colors.width() - 1; ++x) {
      const int gradient = std::abs(row[x + 1].g - row[x].g) + std::abs(next_row[x].g - row[x].g);
      output[x] = gradient > kMinGradient ? 1 : 0;
    }
  }
  return Downsample2x(is_textured);
}

// Returns 0 if no level has a depth.
float ComputeMedianLevelDepth(std::span<const DepthLevel> levels) {
  constexpr size_t kSampleInterval = 13;
  std::vector<float> depths;
  for (const DepthLevel& level : levels) {
    const Image<float>& depth = level.depth_map.depth;
    for (size_t i = 0; i < depth.size(); i += kSampleInterval) {
      if (depth[i] > 0) depths.push_back(depth[i]);
    }
  }
  return depths.empty() ? 0 : ComputeMedian(depths);
}

// `max_stddev` applies to plain surfaces, in units of length.
void RemoveImprecisePixels(const ColorImage& colors, float max_stddev, DepthLevel& level) {
  constexpr float kTexturedStddevFactor = 8;
  constexpr int kMinSaturatedIntensity = 250;
  DepthMap& depth_map = level.depth_map;
  const auto stddev_per_depth = static_cast<float>(kStddevUnit / level.camera.fx);
  for (size_t i = 0; i < depth_map.depth.size(); ++i) {
    const float stddev =
        static_cast<float>(depth_map.stddev[i]) * depth_map.depth[i] * stddev_per_depth;
    const float factor =
        level.textured_fraction[i] > kMinTexturedFraction ? kTexturedStddevFactor : 1;
    if (stddev > factor * max_stddev ||
        std::min({colors[i].r, colors[i].g, colors[i].b}) >= kMinSaturatedIntensity)
      depth_map.InvalidatePixel(i);
  }
}

// Returns the sum of `counts` over the matching window of each pixel. No sum may exceed 255.
Image<uint8_t> SumOverWindows(const Image<uint8_t>& counts) {
  const PaddedImage<uint8_t> padded(counts, kMatchingRadiusPx);
  const int width = counts.width();
  Image<uint8_t> sums(width, counts.height(), 0);
  for (int y = 0; y < counts.height(); ++y) {
    uint8_t* output = sums.Row(y);
    for (int dy = -kMatchingRadiusPx; dy <= kMatchingRadiusPx; ++dy) {
      for (int dx = -kMatchingRadiusPx; dx <= kMatchingRadiusPx; ++dx) {
        const uint8_t* input = padded.At(dx, y + dy);
        for (int x = 0; x < width; ++x) output[x] += input[x];
      }
    }
  }
  return sums;
}

// Removes two kinds of pixels, whose depth comes from another part of their matching window:
// - those near finer depths that disagree with this level, which blurs a discontinuity there;
// - plain pixels between a matched surface and a hole, which widen its silhouette.
// `finer_depth` has the depths of all finer levels, at twice the resolution of `level`.
void RemoveExtrapolatedPixels(const Image<float>& finer_depth, DepthLevel& level) {
  constexpr float kMaxErrorFootprints = 2;
  constexpr int kMaxConflictCount = 5;  // Of the 100 finer pixels in a window.
  DepthMap& depth_map = level.depth_map;
  const int width = level.camera.width, height = level.camera.height;
  const auto relative_tolerance = static_cast<float>(kMaxErrorFootprints / level.camera.fx);
  Image<uint8_t> conflict_counts(width, height), is_matched(width, height), is_hole(width, height);
  Cpu::ForEachPixel(width, height, [&](int x, int y) {
    const float depth = depth_map.depth(x, y);
    int finer_count = 0, conflict_count = 0;
    for (int i = 0; i < 4; ++i) {
      const float finer = finer_depth.AtClamped(2 * x + i % 2, 2 * y + i / 2);
      finer_count += finer > 0 ? 1 : 0;
      conflict_count += finer > 0 && std::abs(finer - depth) > relative_tolerance * finer ? 1 : 0;
    }
    conflict_counts(x, y) = depth > 0 ? conflict_count : 0;
    is_matched(x, y) =
        finer_count >= 3 || (depth > 0 && level.textured_fraction(x, y) > kMinTexturedFraction) ? 1
                                                                                                : 0;
    is_hole(x, y) = finer_count == 0 && depth == 0 ? 1 : 0;
  });
  conflict_counts = SumOverWindows(conflict_counts);
  const Image<uint8_t> matched_counts = SumOverWindows(is_matched);
  const Image<uint8_t> hole_counts = SumOverWindows(is_hole);
  for (size_t i = 0; i < depth_map.depth.size(); ++i) {
    if (conflict_counts[i] > kMaxConflictCount ||
        (is_matched[i] == 0 && matched_counts[i] > 0 && hole_counts[i] > 0))
      depth_map.InvalidatePixel(i);
  }
}

// Interpolates only within a continuous surface of `coarse`, whose silhouettes are imprecise. A
// textured pixel at the edge of its surface is replicated instead.
void FillFromCoarserLevel(const DepthLevel& coarse_level, DepthMap& fine) {
  constexpr float kMaxSlope = 10;  // Depth change per pixel footprint; about 84 degrees.
  const DepthMap& coarse = coarse_level.depth_map;
  const auto max_relative_range = static_cast<float>(kMaxSlope / coarse_level.camera.fx);
  ParallelFor(fine.depth.height(), [&](int y) {
    const int near_y = y / 2, far_y = near_y + 2 * (y % 2) - 1;
    for (int x = 0; x < fine.depth.width(); ++x) {
      const int near_x = x / 2, far_x = near_x + 2 * (x % 2) - 1;
      if (fine.confidence(x, y) > 0 || coarse.confidence(near_x, near_y) == 0) continue;
      const float nearest = coarse.depth(near_x, near_y);
      const float horizontal = coarse.depth.AtClamped(far_x, near_y);
      const float vertical = coarse.depth.AtClamped(near_x, far_y);
      const float diagonal = coarse.depth.AtClamped(far_x, far_y);
      const auto [min_depth, max_depth] = std::minmax({nearest, horizontal, vertical, diagonal});
      const bool is_continuous = max_depth - min_depth < max_relative_range * min_depth;
      if (!is_continuous && coarse_level.textured_fraction(near_x, near_y) <= kMinTexturedFraction)
        continue;
      fine.depth(x, y) =
          is_continuous ? (9 * nearest + 3 * (horizontal + vertical) + diagonal) / 16 : nearest;
      fine.confidence(x, y) = coarse.confidence(near_x, near_y);
      fine.normals(x, y) = coarse.normals(near_x, near_y);
      fine.view_count(x, y) = coarse.view_count(near_x, near_y);
      fine.stddev(x, y) = std::min(UINT16_MAX, 2 * coarse.stddev(near_x, near_y));
    }
  });
}

}  // namespace

void RemoveUnreliableCoarsePixels(ColorImage colors, std::span<DepthLevel> levels) {
  constexpr float kMaxRelativeStddev = 0.005F;  // As a fraction of the median depth of the view.
  constexpr uint32_t kMinComponentPixelCount = 12;
  if (levels.size() < 2) return;
  const float max_stddev = kMaxRelativeStddev * ComputeMedianLevelDepth(levels);
  GrayImage textured_fraction = MeasureTexturedFraction(colors);
  Image<float> finer_depth = levels[0].depth_map.depth;
  for (DepthLevel& level : levels.subspan(1)) {
    colors = ResizeByArea(colors, level.camera.width, level.camera.height);
    level.textured_fraction = std::move(textured_fraction);
    RemoveImprecisePixels(colors, max_stddev, level);
    RemoveEdgeArtifacts(colors, level.depth_map);
    RemoveDepthSpeckles(level.camera, kMinComponentPixelCount, level.depth_map);
    RemoveExtrapolatedPixels(finer_depth, level);
    Image<float> depth = level.depth_map.depth;
    Cpu::ForEachPixel(depth.width(), depth.height(), [&](int x, int y) {
      if (depth(x, y) == 0) depth(x, y) = finer_depth(2 * x, 2 * y);
    });
    finer_depth = std::move(depth);
    textured_fraction = Downsample2x(level.textured_fraction);
  }
}

DepthMap MergeDepthLevels(std::span<DepthLevel> levels) {
  for (size_t i = levels.size() - 1; i > 0; --i)
    FillFromCoarserLevel(levels[i], levels[i - 1].depth_map);
  return std::move(levels[0].depth_map);
}

}  // namespace relievo
