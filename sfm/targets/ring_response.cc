#include "sfm/targets/ring_response.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>

namespace relievo {
namespace {

// Half of the 16-pixel Bresenham circle; the other half is its reflection in the center.
constexpr std::array<std::array<int, 2>, 8> kHalfRingOffsets = {
    {{3, 0}, {3, 1}, {2, 2}, {1, 3}, {0, 3}, {-1, 3}, {-2, 2}, {-3, 1}}};

// Writes about 8 times the contrast of a target, and less for other patterns. The checker term is
// that of Bennett and Lasenby's ChESS. All arithmetic is in 16 bits, so that the loop vectorizes.
void ComputeRingResponseRow(const uint8_t* __restrict row, ptrdiff_t stride, int width,
                            int16_t* __restrict responses) {
  const auto lower = [](int16_t a, int16_t b) -> int16_t { return a < b ? a : b; };
  const auto upper = [](int16_t a, int16_t b) -> int16_t { return a < b ? b : a; };
  const auto distance = [&](int16_t a, int16_t b) -> int16_t { return upper(a - b, b - a); };
  for (int x = kSeedRingRadiusPx; x < width - kSeedRingRadiusPx; ++x) {
    std::array<int16_t, 8> darker, brighter;  // Of each two opposite samples.
    int16_t asymmetry = 0, total = 0, checker = 0, cross = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      const ptrdiff_t offset = kHalfRingOffsets[i][1] * stride + kHalfRingOffsets[i][0];
      darker[i] = lower(row[x + offset], row[x - offset]);
      brighter[i] = upper(row[x + offset], row[x - offset]);
      total += darker[i] + brighter[i];
      asymmetry += brighter[i] - darker[i];
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      checker += distance(darker[i] + brighter[i], darker[i + 4] + brighter[i + 4]);
      // The ground between painted arms need not be symmetric.
      cross = upper(
          cross, lower(darker[i], darker[i + 4]) - upper(brighter[i + 2], brighter[(i + 6) % 8]));
    }
    // On a line, unlike on a checker, the center differs from the mean of the ring.
    checker -= asymmetry + (distance(total, 16 * row[x]) >> 1);
    responses[x] = upper(checker, 12 * cross);
  }
}

struct RingPeak {
  int16_t response;
  Eigen::Vector2i pixel;
};

std::vector<RingPeak> FindLocalRingMaxima(const Image<uint8_t>& image) {
  constexpr int16_t kMinResponse = 100;
  const int width = image.width();
  Image<int16_t> rows(width, 3, 0);  // A ring buffer.
  std::vector<RingPeak> peaks;
  for (int y = kSeedRingRadiusPx; y < image.height() - kSeedRingRadiusPx; ++y) {
    ComputeRingResponseRow(image.Row(y), width, width, rows.Row(y % 3));
    const int16_t *above = rows.Row((y - 2) % 3), *middle = rows.Row((y - 1) % 3),
                  *below = rows.Row(y % 3);
    for (int x = kSeedRingRadiusPx; x < width - kSeedRingRadiusPx; ++x) {
      if (middle[x] >= kMinResponse &&
          middle[x] > std::max({above[x - 1], above[x], above[x + 1], middle[x - 1]}) &&
          middle[x] >= std::max({middle[x + 1], below[x - 1], below[x], below[x + 1]}))
        peaks.push_back({middle[x], {x, y - 1}});
    }
  }
  return peaks;
}

}  // namespace

std::vector<Eigen::Vector2i> FindRingResponsePeaks(const Image<uint8_t>& image) {
  // Each tile keeps its strongest peak, so that a patterned area cannot displace all others.
  constexpr int kTileSizePx = 64;
  const size_t strongest_count = 400 + image.size() / 20000;
  std::vector<RingPeak> peaks = FindLocalRingMaxima(image);
  std::ranges::stable_sort(peaks, std::greater(), &RingPeak::response);
  Image<uint8_t> is_tile_used(image.width() / kTileSizePx + 1, image.height() / kTileSizePx + 1, 0);
  std::vector<Eigen::Vector2i> pixels;
  for (const RingPeak& peak : peaks) {
    uint8_t& is_used = is_tile_used(peak.pixel.x() / kTileSizePx, peak.pixel.y() / kTileSizePx);
    if (is_used == 0 || pixels.size() < strongest_count) pixels.push_back(peak.pixel);
    is_used = 1;
  }
  return pixels;
}

}  // namespace relievo
