#pragma once

#include <array>

#include "relievo/stereo/cost_source.h"

namespace relievo {

inline constexpr int kWindowRadius = 2;
// The size of a tile plus the margin that its windows cover.
inline constexpr int kPaddedTileSize = kTileSize + 2 * kWindowRadius;

// A view of `kPaddedTileSize` x `kPaddedTileSize` pixels. NaN marks pixels that are out of view.
struct PaddedTile {
  const float* data;
  ptrdiff_t stride;
};

// Returns the tile of `image` whose top-left pixel is (`x`, `y`), with its margin.
constexpr PaddedTile GetPaddedTile(ImageSpan<const float> image, int x, int y) {
  return {image.At(x - kWindowRadius, y - kWindowRadius), image.stride};
}

// Compares the 5x5 windows of one reference tile with those of any number of source tiles by
// zero-mean normalized cross-correlation: cov / sqrt((var_a + noise) (var_b + noise)).
class TileCorrelator {
 public:
  using Scores = std::array<float, size_t{kTileSize} * kTileSize>;

  explicit TileCorrelator(PaddedTile reference);

  // Writes the correlations in row-major order; NaN where the source window is out of view.
  void ComputeCorrelations(PaddedTile source, Scores& scores) const;
  // Writes kMaxCost * (1 - max(0, correlation)); see also `kOutOfViewCorrelation`.
  void ComputeCosts(PaddedTile source, TileCosts costs) const;

  // Regularizes the correlation of textureless windows. In gray levels squared.
  static constexpr float kNoiseVariance = 0.25F;
  // The correlation assigned to an out-of-view source window if the reference window is textured.
  static constexpr float kOutOfViewCorrelation = 0.45F;

  // Precomputed statistics of each reference window.
  struct ReferenceStatistics {
    PaddedTile tile;
    alignas(64) Scores mean;
    alignas(64) Scores inverse_norm;
    alignas(64) Scores out_of_view_correlation;
  };

 private:
  ReferenceStatistics reference_;
};

enum class DifferenceMetric { kAbsolute, kSquared };

inline constexpr float kDifferenceGain = 4;

// Writes `kDifferenceGain` times the mean absolute or RMS difference of the 5x5 windows.
void ComputeDifferenceCosts(PaddedTile reference, PaddedTile source, DifferenceMetric metric,
                            TileCosts costs);

// The census, SAD or SSD cost of a pixel whose match lies outside the source image.
inline constexpr int kOutOfViewCost = kMaxCost / 4;

}  // namespace relievo
