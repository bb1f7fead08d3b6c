#include "relievo/stereo/window_cost.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/src/window_cost.cc"
#include <hwy/foreach_target.h>

#include "stereo/internal/window_cost-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

using ReferenceStatistics = TileCorrelator::ReferenceStatistics;

// Computes `kSumCount` sums over every window of a tile. `accumulate(reference, source, sums)` adds
// the terms of one pixel pair, and `consume(x, y, sums)` receives a vector of windows. Unlike a
// running sum, this never subtracts, so a NaN pixel affects only the windows that contain it.
template <int kSumCount, typename Accumulator, typename Consumer>
HWY_INLINE void SumWindows(PaddedTile reference, PaddedTile source, Accumulator accumulate,
                           Consumer consume) {
  for (int x = 0; x < kTileSize; x += kFloatLanes) {
    Floats row_sums[kPaddedTileSize][kSumCount];
    for (int y = 0; y < kPaddedTileSize; ++y) {
      Floats sums[kSumCount];
      // -0.0 is the exact additive identity, so the compiler elides the first addition.
      for (Floats& sum : sums) sum = Splat(-0.0F);
      for (int dx = 0; dx < kWindowSize; ++dx) {
        accumulate(LoadFloats(reference.data + y * reference.stride + x + dx),
                   LoadFloats(source.data + y * source.stride + x + dx), sums);
      }
      for (int i = 0; i < kSumCount; ++i) row_sums[y][i] = sums[i];
    }
    for (int y = 0; y < kTileSize; y += 2) {
      Floats upper_sums[kSumCount], lower_sums[kSumCount];
      SumAdjacentWindows<kSumCount>(row_sums + y, upper_sums, lower_sums);
      consume(x, y, upper_sums);
      consume(x, y + 1, lower_sums);
    }
  }
}

template <typename Consumer>
HWY_INLINE void ComputeWindowMoments(PaddedTile reference, PaddedTile source, Consumer consume) {
  SumWindows<3>(
      reference, source,
      [](Floats a, Floats b, Floats* moments) HWY_ATTR { AccumulateMoments(a, b, moments); },
      consume);
}

HWY_INLINE ReferenceWindow LoadReferenceWindow(const ReferenceStatistics& reference, int x, int y) {
  const int index = y * kTileSize + x;
  return {LoadFloats(&reference.mean[index]), LoadFloats(&reference.inverse_norm[index]),
          LoadFloats(&reference.out_of_view_correlation[index])};
}

void ComputeReferenceStatistics(ReferenceStatistics& reference) {
  ComputeWindowMoments(
      reference.tile, reference.tile, [&](int x, int y, const Floats* moments) HWY_ATTR {
        const int index = y * kTileSize + x;
        const ReferenceWindow window = ReferenceWindow::FromMoments(moments);
        StoreFloats(window.mean, &reference.mean[index]);
        StoreFloats(window.inverse_norm, &reference.inverse_norm[index]);
        StoreFloats(window.out_of_view_correlation, &reference.out_of_view_correlation[index]);
      });
}

void ComputeNccScores(const ReferenceStatistics& reference, PaddedTile source, float* scores) {
  ComputeWindowMoments(reference.tile, source, [&](int x, int y, const Floats* moments) HWY_ATTR {
    StoreFloats(LoadReferenceWindow(reference, x, y).ComputeCorrelation(moments),
                scores + y * kTileSize + x);
  });
}

void ComputeNccCosts(const ReferenceStatistics& reference, PaddedTile source, TileCosts costs) {
  ComputeWindowMoments(reference.tile, source, [&](int x, int y, const Floats* moments) HWY_ATTR {
    StoreFloats(LoadReferenceWindow(reference, x, y).ComputeCost(moments),
                costs.data + y * costs.row_stride + x);
  });
}

template <bool kIsSquared>
HWY_INLINE void SumDifferences(PaddedTile reference, PaddedTile source, TileCosts costs) {
  SumWindows<1>(
      reference, source,
      [](Floats a, Floats b, Floats* sum) HWY_ATTR { AccumulateDifference<kIsSquared>(a, b, sum); },
      [&](int x, int y, const Floats* sum) HWY_ATTR {
        StoreFloats(ComputeDifferenceCost<kIsSquared>(*sum), costs.data + y * costs.row_stride + x);
      });
}

void ComputeDifferenceCostsKernel(PaddedTile reference, PaddedTile source, DifferenceMetric metric,
                                  TileCosts costs) {
  if (metric == DifferenceMetric::kSquared) {
    SumDifferences<true>(reference, source, costs);
  } else {
    SumDifferences<false>(reference, source, costs);
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(ComputeReferenceStatistics);
HWY_EXPORT(ComputeNccScores);
HWY_EXPORT(ComputeNccCosts);
HWY_EXPORT(ComputeDifferenceCostsKernel);

TileCorrelator::TileCorrelator(PaddedTile reference) {
  reference_.tile = reference;
  HWY_DYNAMIC_DISPATCH(ComputeReferenceStatistics)(reference_);
}

void TileCorrelator::ComputeCorrelations(PaddedTile source, Scores& scores) const {
  HWY_DYNAMIC_DISPATCH(ComputeNccScores)(reference_, source, scores.data());
}

void TileCorrelator::ComputeCosts(PaddedTile source, TileCosts costs) const {
  HWY_DYNAMIC_DISPATCH(ComputeNccCosts)(reference_, source, costs);
}

void ComputeDifferenceCosts(PaddedTile reference, PaddedTile source, DifferenceMetric metric,
                            TileCosts costs) {
  HWY_DYNAMIC_DISPATCH(ComputeDifferenceCostsKernel)(reference, source, metric, costs);
}

}  // namespace relievo
#endif
