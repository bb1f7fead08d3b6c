#include "relievo/stereo/engine.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "relievo/core/resample.h"
#include "relievo/synth/random.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

constexpr LabelRange kLabelRange{-5, 24};
constexpr int kInfiniteCost = 1'000'000;

using CostVolume = std::vector<Image<int>>;  // Indexed by label - `kLabelRange.first`.

class RandomCostSource final : public CostSource {
 public:
  RandomCostSource(int width, int height)
      : guide_(ToBytes(MakeRandomTexture(width, height, 7)), 1) {}

  const PaddedImage<uint8_t>& GetGuideImage() const override { return guide_; }
  void ComputeCosts(int tile_x, int tile_y, std::span<const int> labels,
                    TileCosts costs) const override {
    for (size_t i = 0; i < labels.size(); ++i) {
      for (int pixel_index = 0; pixel_index < kTileSize * kTileSize; ++pixel_index) {
        const int x = pixel_index % kTileSize, y = pixel_index / kTileSize;
        costs.GetSlice(i).data[y * costs.row_stride + x] =
            GetCost(tile_x + x, tile_y + y, labels[i]);
      }
    }
  }

  // A pseudorandom cost that is lower on average on a slanted surface.
  static uint8_t GetCost(int x, int y, int label) {
    const uint32_t hash = (x * 73856093U ^ y * 19349663U ^ label * 83492791U) * 2654435761U;
    return (hash >> 16) % (label == (x + y) / 9 % 20 ? kMaxCost / 2 : kMaxCost + 1);
  }

 private:
  PaddedImage<uint8_t> guide_;
};

// Returns search ranges with random gaps, in which tile 5, if it exists, has no labels.
TileSearchRanges MakeSparseSearchRanges(int width, int height) {
  TileSearchRanges search_ranges = MakeFullSearchRanges(width, height, kLabelRange);
  SeededRandom random(5);
  for (std::vector<int>& labels : search_ranges.labels) {
    std::erase_if(labels, [&](int) { return random.SampleBernoulli(0.3); });
  }
  if (search_ranges.labels.size() > 5) search_ranges.labels[5].clear();
  return search_ranges;
}

int ComputeExpectedPriorShift(const OrientationPrior& prior, int x, int y, int dx, int dy,
                              int label) {
  if (prior.surfaces.empty()) return 0;
  const auto& nearest_surface = *std::ranges::min_element(
      prior.surfaces, {}, [&](const auto& surface) { return std::abs(*surface.At(x, y) - label); });
  const int shift = *nearest_surface.At(x, y) - *nearest_surface.At(x - dx, y - dy);
  return std::abs(shift) > 1 ? 0 : shift;
}

// A scalar implementation of the SGM recurrence along (`dx`, `dy`). It covers whole tiles, with a
// matching cost of 0 outside the image.
CostVolume AggregateScalarPath(const RandomCostSource& cost_source,
                               const TileSearchRanges& search_ranges, const OrientationPrior& prior,
                               int dx, int dy) {
  const SgmPenalties penalties;
  const PaddedImage<uint8_t>& guide = cost_source.GetGuideImage();
  const int width = search_ranges.column_count * kTileSize,
            height = search_ranges.row_count * kTileSize;
  CostVolume path_costs(kLabelRange.count(), Image<int>(width, height, kInfiniteCost));
  for (int i = 0; i < width * height; ++i) {
    const int x = dx < 0 ? width - 1 - i % width : i % width;
    const int y = dy < 0 ? height - 1 - i / width : i / width;
    const auto get_previous_cost = [&](int label) {
      const bool is_in_volume = label >= kLabelRange.first && label <= kLabelRange.last &&
                                path_costs[0].Contains(x - dx, y - dy);
      return is_in_volume ? path_costs[label - kLabelRange.first](x - dx, y - dy) : kInfiniteCost;
    };
    int previous_min = kInfiniteCost;
    for (int label = kLabelRange.first; label <= kLabelRange.last; ++label) {
      previous_min = std::min(previous_min, get_previous_cost(label));
    }
    const int p2 = penalties.ComputeP2(std::abs(*guide.At(x, y) - *guide.At(x - dx, y - dy)));
    for (const int label : search_ranges.GetLabels(x / kTileSize, y / kTileSize)) {
      const int previous_label = label - ComputeExpectedPriorShift(prior, x, y, dx, dy, label);
      const int transition_cost = std::min(
          {get_previous_cost(previous_label), get_previous_cost(previous_label - 1) + penalties.p1,
           get_previous_cost(previous_label + 1) + penalties.p1, previous_min + p2});
      const int matching_cost =
          x < guide.width() && y < guide.height() ? RandomCostSource::GetCost(x, y, label) : 0;
      path_costs[label - kLabelRange.first](x, y) = matching_cost + transition_cost - previous_min;
    }
  }
  return path_costs;
}

std::vector<CostVolume> AggregateScalarPaths(const RandomCostSource& cost_source,
                                             const TileSearchRanges& search_ranges, int path_count,
                                             const OrientationPrior& prior = {}) {
  constexpr int kDirections[8][2] = {{1, 0},  {1, 1},   {0, 1},  {-1, 1},
                                     {-1, 0}, {-1, -1}, {0, -1}, {1, -1}};
  std::vector<CostVolume> path_volumes;
  for (int octant = 0; octant < 8; octant += 8 / path_count) {
    path_volumes.push_back(AggregateScalarPath(cost_source, search_ranges, prior,
                                               kDirections[octant][0], kDirections[octant][1]));
  }
  return path_volumes;
}

// Returns the sum over `path_volumes` at (`x`, `y`) for each of `labels`.
std::vector<int> SumPathCosts(std::span<const CostVolume> path_volumes,
                              const std::vector<int>& labels, int x, int y) {
  std::vector<int> sums(labels.size());
  for (size_t i = 0; i < labels.size(); ++i) {
    for (const CostVolume& volume : path_volumes)
      sums[i] += volume[labels[i] - kLabelRange.first](x, y);
  }
  return sums;
}

int FindArgmin(const std::vector<int>& values) {
  return static_cast<int>(std::ranges::min_element(values) - values.begin());
}

void ExpectEngineMatchesScalarSgm(int width, int height, int path_count,
                                  const OrientationPrior& prior) {
  const RandomCostSource cost_source(width, height);
  const TileSearchRanges search_ranges = MakeSparseSearchRanges(width, height);
  const std::vector<CostVolume> path_volumes =
      AggregateScalarPaths(cost_source, search_ranges, path_count, prior);
  ForEachSimdTarget([&] {
    const LabelMap label_map = MatchLevel(
        cost_source, search_ranges, {.method = MatchingMethod::kSgm, .path_count = path_count},
        {.orientation = &prior});
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        const std::vector<int>& labels = search_ranges.GetLabels(x / kTileSize, y / kTileSize);
        ASSERT_EQ(std::isnan(label_map.label(x, y)), labels.empty());
        if (labels.empty()) continue;
        const std::vector<int> sums = SumPathCosts(path_volumes, labels, x, y);
        const int best_index = FindArgmin(sums);
        double subpixel_offset = 0;
        if (best_index > 0 && best_index + 1 < std::ssize(sums)) {
          const int slope = std::max(sums[best_index - 1], sums[best_index + 1]) - sums[best_index];
          subpixel_offset = (sums[best_index - 1] - sums[best_index + 1]) / (2.0 * slope);
        }
        ASSERT_NEAR(label_map.label(x, y), labels[best_index] + subpixel_offset, 1e-4)
            << x << ", " << y;
        int second_min_sum = kInfiniteCost;
        for (int i = 0; i < std::ssize(sums); ++i) {
          if (std::abs(i - best_index) > 1) second_min_sum = std::min(second_min_sum, sums[i]);
        }
        ASSERT_EQ(label_map.confidence(x, y),
                  std::min(255, (second_min_sum - sums[best_index]) * 2 / path_count));
      }
    }
  });
}

PaddedImage<int16_t> MakePlanarSurface(int width, int height, double intercept, double slope_x,
                                       double slope_y) {
  Image<int16_t> surface(width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      surface(x, y) = static_cast<int16_t>(std::lround(intercept + slope_x * x + slope_y * y));
    }
  }
  return {surface, 1};
}

TEST(Engine, MatchesScalarSgmWithEightPaths) { ExpectEngineMatchesScalarSgm(107, 70, 8, {}); }
TEST(Engine, MatchesScalarSgmWithFourPaths) { ExpectEngineMatchesScalarSgm(64, 96, 4, {}); }
TEST(Engine, MatchesScalarSgmOnSinglePixel) { ExpectEngineMatchesScalarSgm(1, 1, 8, {}); }

TEST(Engine, MatchesScalarSgmWith2dPrior) {
  ExpectEngineMatchesScalarSgm(107, 70, 8, {{MakePlanarSurface(107, 70, 3, 0.7, -0.6)}});
}

TEST(Engine, MatchesScalarSgmWith3dPrior) {
  ExpectEngineMatchesScalarSgm(
      70, 45, 8,
      {{MakePlanarSurface(70, 45, 20, -0.3, 0.1), MakePlanarSurface(70, 45, -3, 0.1, 0.4)}});
}

TEST(Engine, GivesIdenticalLabelsWithConstantPrior) {
  const RandomCostSource cost_source(70, 45);
  const TileSearchRanges search_ranges = MakeFullSearchRanges(70, 45, kLabelRange);
  const OrientationPrior prior{{MakePlanarSurface(70, 45, 11, 0, 0)}};
  EXPECT_TRUE(MatchLevel(cost_source, search_ranges, {.method = MatchingMethod::kSgm},
                         {.orientation = &prior})
                  .label ==
              MatchLevel(cost_source, search_ranges, {.method = MatchingMethod::kSgm}).label);
}

TEST(Engine, ComputesPathFeaturesLikeScalarSgm) {
  const RandomCostSource cost_source(40, 35);
  const TileSearchRanges search_ranges = MakeFullSearchRanges(40, 35, kLabelRange);
  const std::vector<int>& labels = search_ranges.GetLabels(0, 0);
  const std::vector<CostVolume> path_volumes = AggregateScalarPaths(cost_source, search_ranges, 8);
  ForEachSimdTarget([&] {
    int candidate_count = 0;
    EngineOptions options;
    options.candidate_callback = [&](const CandidateRow& row) {
      for (int i = 0; i < kTileSize; ++i) {
        if (std::isnan(row.labels[i])) continue;
        const int label_index = static_cast<int>(row.labels[i]) - kLabelRange.first;
        for (size_t path = 0; path < 8; ++path) {
          const std::vector<int> path_costs =
              SumPathCosts({&path_volumes[path], 1}, labels, row.x + i, row.y);
          ASSERT_EQ(row.features[path][i],
                    path_costs[label_index] - path_costs[FindArgmin(path_costs)]);
          ASSERT_EQ(row.features[8 + path][i], 128 + FindArgmin(path_costs) - label_index);
        }
        ++candidate_count;
      }
    };
    RunWithThreadCount(1, [&] { MatchLevel(cost_source, search_ranges, options); });
    EXPECT_GT(candidate_count, 40 * 35);
  });
}

TEST(Engine, IsDeterministicAcrossSimdTargetsAndThreadCounts) {
  const RandomCostSource cost_source(107, 70);
  const TileSearchRanges search_ranges = MakeFullSearchRanges(107, 70, kLabelRange);
  const LabelMap coarse = MatchLevel(RandomCostSource(54, 35),
                                     MakeFullSearchRanges(54, 35, kLabelRange.ScaleToLevel(1)), {});
  LabelMap expected;
  RunWithThreadCount(1, [&] { expected = MatchLevel(cost_source, search_ranges, {}, {&coarse}); });
  ForEachSimdTarget([&] {
    RunWithThreadCount(3, [&] {
      const LabelMap actual = MatchLevel(cost_source, search_ranges, {}, {&coarse});
      EXPECT_TRUE(actual.label == expected.label && actual.confidence == expected.confidence &&
                  actual.second_best_label == expected.second_best_label);
    });
  });
}

TEST(Engine, ChangesUnderOnePercentOfLabelsWithStrips) {
  const RandomCostSource cost_source(40, 300);
  const TileSearchRanges search_ranges = MakeFullSearchRanges(40, 300, kLabelRange);
  const LabelMap single_strip =
      MatchLevel(cost_source, search_ranges, {.method = MatchingMethod::kSgm});
  const LabelMap multiple_strips = MatchLevel(
      cost_source, search_ranges, {.method = MatchingMethod::kSgm, .max_cell_count = 150'000});
  EXPECT_GT(ComputePixelFraction(40, 300, 0,
                                 [&](int x, int y) {
                                   return single_strip.label(x, y) == multiple_strips.label(x, y);
                                 }),
            0.99);
}

}  // namespace
}  // namespace relievo
