#include "fusion/points/edge_artifact_filter.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace relievo {
namespace {

constexpr int kBackgroundBlockSizePx = 4;

enum class PixelLabel : uint8_t { kUnvisited, kBackground, kBackgroundColored };

// Returns true if the block at (`left`, `top`) has a uniform color and no valid depth.
bool IsBackgroundBlock(const ColorImage& colors, const DepthMap& depth_map, int left, int top) {
  constexpr int kMaxColorDistance = 8;
  for (int y = top; y < top + kBackgroundBlockSizePx; ++y) {
    for (int x = left; x < left + kBackgroundBlockSizePx; ++x) {
      if (depth_map.confidence(x, y) > 0 ||
          ComputeColorDistance(colors(x, y), colors(left + 1, top + 1)) > kMaxColorDistance)
        return false;
    }
  }
  return true;
}

// A pixel on the frontier of a flood fill, with the color of the block that seeded the fill.
struct FrontierPixel {
  int x, y;
  Color seed_color;
};

// Labels the background regions in `labels` and returns the pixels of their boundary blocks.
// Isolated blocks are ignored: they are holes in a surface.
std::vector<FrontierPixel> LabelBackground(const ColorImage& colors, const DepthMap& depth_map,
                                           Image<PixelLabel>& labels) {
  Image<uint8_t> block_mask(colors.width() / kBackgroundBlockSizePx,
                            colors.height() / kBackgroundBlockSizePx);
  Cpu::ForEachPixel(block_mask.width(), block_mask.height(), [&](int x, int y) {
    block_mask(x, y) =
        IsBackgroundBlock(colors, depth_map, x * kBackgroundBlockSizePx, y * kBackgroundBlockSizePx)
            ? 1
            : 0;
  });
  std::vector<FrontierPixel> boundary_pixels;
  for (int y = 0; y < block_mask.height(); ++y) {
    for (int x = 0; x < block_mask.width(); ++x) {
      if (block_mask(x, y) == 0) continue;
      int background_count = 0;  // Background blocks in the 3x3 neighborhood.
      for (int i = 0; i < 9; ++i)
        background_count += block_mask.AtClamped(x + i % 3 - 1, y + i / 3 - 1);
      if (background_count < 4) continue;
      for (int i = 0; i < kBackgroundBlockSizePx * kBackgroundBlockSizePx; ++i) {
        const FrontierPixel pixel{
            x * kBackgroundBlockSizePx + i % kBackgroundBlockSizePx,
            y * kBackgroundBlockSizePx + i / kBackgroundBlockSizePx,
            colors(x * kBackgroundBlockSizePx + 1, y * kBackgroundBlockSizePx + 1)};
        labels(pixel.x, pixel.y) = PixelLabel::kBackground;
        if (background_count < 9) boundary_pixels.push_back(pixel);
      }
    }
  }
  return boundary_pixels;
}

// Runs a 4-connected flood fill from `frontier` for `max_distance_px` steps. A pixel entered in
// direction (dx, dy) joins the frontier if `visit(pixel, dx, dy)` returns true.
template <typename Visitor>
void FloodFill(std::vector<FrontierPixel> frontier, int max_distance_px,
               const Image<PixelLabel>& labels, Visitor visit) {
  for (int step = 0; step < max_distance_px; ++step) {
    for (const FrontierPixel& pixel : std::exchange(frontier, {})) {
      for (const auto& [dx, dy] : {std::pair(1, 0), {-1, 0}, {0, 1}, {0, -1}}) {
        const FrontierPixel neighbor{pixel.x + dx, pixel.y + dy, pixel.seed_color};
        if (labels.Contains(neighbor.x, neighbor.y) && visit(neighbor, dx, dy))
          frontier.push_back(neighbor);
      }
    }
  }
}

}  // namespace

void RemoveEdgeArtifacts(const ColorImage& colors, DepthMap& depth_map) {
  constexpr int kMaxSearchDistancePx = 16, kMaxArtifactWidthPx = 10;
  constexpr int kMaxBackgroundColorDistance = 16, kMinEdgeContrast = 24;
  const auto invalidate_depth = [&](const FrontierPixel& pixel) {
    depth_map.depth(pixel.x, pixel.y) = 0;
    depth_map.confidence(pixel.x, pixel.y) = 0;
  };
  Image<PixelLabel> labels(colors.width(), colors.height(), PixelLabel::kUnvisited);
  std::vector<FrontierPixel> edge_pixels;
  const auto grow_background = [&](const FrontierPixel& pixel, int dx, int dy) {
    if (labels(pixel.x, pixel.y) != PixelLabel::kUnvisited) return false;
    const Color color = colors(pixel.x, pixel.y);
    const Color foreground_color = colors.AtClamped(pixel.x + 2 * dx, pixel.y + 2 * dy);
    const int seed_color_distance = ComputeColorDistance(color, pixel.seed_color);
    if (seed_color_distance <= kMaxBackgroundColorDistance) {
      labels(pixel.x, pixel.y) = PixelLabel::kBackgroundColored;
      return true;
    }
    // A pixel on the edge mixes both colors; invalidate it if it is closer to the background.
    if (seed_color_distance < ComputeColorDistance(color, foreground_color))
      invalidate_depth(pixel);
    if (std::max(seed_color_distance, ComputeColorDistance(foreground_color, pixel.seed_color)) >
        kMinEdgeContrast)
      edge_pixels.push_back(pixel);
    return false;
  };
  FloodFill(LabelBackground(colors, depth_map, labels), kMaxSearchDistancePx, labels,
            grow_background);
  // Invalidate only near edges: elsewhere the depth belongs to the textureless surface itself.
  FloodFill(std::move(edge_pixels), kMaxArtifactWidthPx, labels,
            [&](const FrontierPixel& pixel, int /*dx*/, int /*dy*/) {
              if (labels(pixel.x, pixel.y) != PixelLabel::kBackgroundColored) return false;
              labels(pixel.x, pixel.y) = PixelLabel::kBackground;
              invalidate_depth(pixel);
              return true;
            });
}

}  // namespace relievo
