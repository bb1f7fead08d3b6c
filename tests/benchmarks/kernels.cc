#include <benchmark/benchmark.h>

#include "relievo/core/resample.h"
#include "relievo/mvs/depth.h"
#include "relievo/mvs/sweep.h"
#include "relievo/stereo/pair.h"
#include "relievo/synth/scene.h"

// The "items" counter is in cost volume cells for the kernels, and in pixels for `MatchPair` and
// `EstimateDepth`.

namespace relievo {
namespace {

constexpr int kLabelCount = 32;

// Renders the benchmark scene from a camera that is translated by `baseline_m` along its x axis.
GrayView RenderTranslatedView(int width, double baseline_m) {
  static const SyntheticScene scene({.seed = 21, .is_indoor = true});
  const PinholeCamera pinhole{width,       width * 3 / 4, 1.0 * width,
                              1.0 * width, width / 2.0,   width * 3 / 8.0};
  Pose cam_from_world = LookAt({0, -6, 2.5}, {0, 0, 0.5});
  cam_from_world.translation.x() -= baseline_m;
  const Camera camera{CameraModel::kSimplePinhole,
                      pinhole.width,
                      pinhole.height,
                      {pinhole.fx, pinhole.cx, pinhole.cy}};
  return {{pinhole, cam_from_world}, ToGray(scene.Render(camera, cam_from_world).color_image)};
}

void MeasureTileCosts(benchmark::State& state, const CostSource& cost_source) {
  const std::vector<int> labels = MakeFullSearchRanges(1, 1, {0, kLabelCount - 1}).labels[0];
  Image<uint8_t> costs((kLabelCount + 2) * kTileSize, kTileSize);
  for ([[maybe_unused]] auto iteration : state) {
    cost_source.ComputeCosts(128, 128, labels, {costs.begin(), costs.width()});
  }
  state.SetItemsProcessed(state.iterations() * kLabelCount * kTileSize * kTileSize);
}

void MeasureRectifiedCosts(benchmark::State& state, CostKind kind) {
  MeasureTileCosts(state, RectifiedCosts(RenderTranslatedView(320, 0).image,
                                         RenderTranslatedView(320, 0.2).image, kind)
                              .GetCostSource(StereoSide::kLeft));
}

void MeasureSweepCosts(benchmark::State& state) {
  const GrayView left = RenderTranslatedView(320, 0), right = RenderTranslatedView(320, 0.2);
  MeasureTileCosts(
      state,
      SweepCosts(ReferenceImage(left.image), {{left.view, right.view}, ToQuads(right.image), 0.01F},
                 PaddedImage<float>::CreateFilled(left.image.width(), left.image.height(),
                                                  kWindowRadius, 0)));
}

void MeasureMatchLevel(benchmark::State& state, MatchingMethod method) {
  const RectifiedCosts costs(RenderTranslatedView(640, 0).image,
                             RenderTranslatedView(640, 0.15).image, CostKind::kCensus);
  const TileSearchRanges search_ranges = MakeFullSearchRanges(640, 480, {0, kLabelCount - 1});
  for ([[maybe_unused]] auto iteration : state) {
    MatchLevel(costs.GetCostSource(StereoSide::kLeft), search_ranges, {.method = method});
  }
  state.SetItemsProcessed(state.iterations() * kLabelCount * 640 * 480);
}

void MeasureMatchPair(benchmark::State& state) {
  const auto width = static_cast<int>(state.range(0));
  const GrayImage left = RenderTranslatedView(width, 0).image,
                  right = RenderTranslatedView(width, 0.4).image;
  PairOptions options;
  options.max_disparity = width / 8;
  for ([[maybe_unused]] auto iteration : state) MatchPair(left, right, options);
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(left.size()));
}

void MeasureEstimateDepth(benchmark::State& state) {
  const auto width = static_cast<int>(state.range(0));
  const GrayView reference = RenderTranslatedView(width, 0);
  const std::array source_views = {
      RenderTranslatedView(width, -0.6), RenderTranslatedView(width, 0.6),
      RenderTranslatedView(width, -1.2), RenderTranslatedView(width, 1.2)};
  for ([[maybe_unused]] auto iteration : state)
    EstimateDepth(reference, source_views, {0.15F, 0.6F});
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(reference.image.size()));
}

BENCHMARK_CAPTURE(MeasureRectifiedCosts, census, CostKind::kCensus);
BENCHMARK_CAPTURE(MeasureRectifiedCosts, ncc, CostKind::kNcc);
BENCHMARK(MeasureSweepCosts);
BENCHMARK_CAPTURE(MeasureMatchLevel, sgm, MatchingMethod::kSgm)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(MeasureMatchLevel, forest, MatchingMethod::kForest)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK(MeasureMatchPair)->Arg(320)->Arg(2560)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(MeasureEstimateDepth)->Arg(320)->Arg(1408)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace relievo
