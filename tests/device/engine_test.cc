#include <format>

#include "device/cuda/rectified_costs.h"
#include "relievo/core/resample.h"
#include "relievo/stereo/median_filter.h"
#include "relievo/stereo/priors.h"
#include "relievo/synth/random.h"
#include "stereo/internal/occlusion.h"
#include "tests/device/on_gpu.h"

namespace relievo {
namespace {

BasicLabelMap<Gpu> UploadLabelMap(const LabelMap& label_map) {
  return {Gpu::FromHost(label_map.label), Gpu::FromHost(label_map.confidence),
          Gpu::FromHost(label_map.second_best_label)};
}

void ExpectIdenticalLabelMaps(const LabelMap& cpu_map, const BasicLabelMap<Gpu>& gpu_map) {
  EXPECT_TRUE(AreImagesIdentical(cpu_map.label, Gpu::ToHost(gpu_map.label)));
  EXPECT_TRUE(AreImagesIdentical(cpu_map.confidence, Gpu::ToHost(gpu_map.confidence)));
  EXPECT_TRUE(
      AreImagesIdentical(cpu_map.second_best_label, Gpu::ToHost(gpu_map.second_best_label)));
}

// Each 24x24 region has its own label scale, up to `max_label_scale`, or no labels. The resulting
// search ranges are empty, small, non-contiguous or limited by `kMaxTileLabels`.
LabelMap MakeRandomLabelMap(int width, int height, float max_label_scale, SeededRandom& random) {
  Image<float> label_scales((width + 23) / 24, (height + 23) / 24);
  for (float& label_scale : label_scales) {
    label_scale = random.SampleBernoulli(0.2)
                      ? NAN
                      : std::pow(max_label_scale, static_cast<float>(random.SampleUniform(0, 1)));
  }
  LabelMap label_map{{width, height}, {width, height}, {width, height}};
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const auto sample_label = [&] {
        return label_scales(x / 24, y / 24) * static_cast<float>(random.SampleUniform(-0.3, 1));
      };
      label_map.label(x, y) = sample_label();
      label_map.second_best_label(x, y) =
          random.SampleBernoulli(0.3) ? sample_label() : label_map.label(x, y);
      label_map.confidence(x, y) = random.SampleInt(0, 255);
    }
  }
  return label_map;
}

struct EngineTestCase {
  int width, height;
  float max_coarse_label_scale;  // 0 selects a full search.
  EngineOptions options;
  int surface_count = 0;
  LabelRange range{-150, 420};
};

void ExpectMatchLevelEqualsCpu(const EngineTestCase& test_case, StereoSide side, uint32_t seed) {
  const int width = test_case.width, height = test_case.height;
  SCOPED_TRACE(std::format("{}x{}, seed {}", width, height, seed));
  SeededRandom random(seed);
  const GrayImage left = MakeRandomTexture(width, height, seed);
  GrayImage right = left;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      right(x, y) = left.AtClamped(x + y / 9, y) + static_cast<float>(random.SampleUniform(0, 40));
    }
  }
  const LabelMap coarse = MakeRandomLabelMap((width + 1) / 2, (height + 1) / 2,
                                             test_case.max_coarse_label_scale, random);
  const LabelMap right_view = MakeRandomLabelMap(width, height, 9, random);
  PriorSurfaces surfaces(test_case.surface_count, {width, height});
  for (Image<float>& surface : surfaces) {
    const double base_label = random.SampleUniform(-5, 30);
    for (float& label : surface) {
      label = random.SampleBernoulli(0.05)
                  ? NAN
                  : static_cast<float>(base_label + random.SampleUniform(0, 2.5));
    }
  }
  const OrientationPrior prior = ToOrientationPrior(surfaces);
  const RectifiedCosts costs(left, right, CostKind::kCensus);
  const CostSource& cost_source = costs.GetCostSource(side);
  const LabelMap* coarse_or_null = test_case.max_coarse_label_scale > 0 ? &coarse : nullptr;
  const LabelMap expected =
      MatchLevel(cost_source, SelectSearchRanges(cost_source, test_case.range, coarse_or_null, 40),
                 test_case.options, {coarse_or_null, &right_view, &prior});

  BasicOrientationPrior<Gpu> gpu_prior;
  for (const PaddedImage<int16_t>& surface : prior.surfaces) {
    Image<int16_t> unpadded_surface(width, height);
    for (int y = 0; y < height; ++y) std::copy_n(surface.At(0, y), width, unpadded_surface.Row(y));
    gpu_prior.surfaces.emplace_back(Gpu::FromHost(unpadded_surface), 1);
  }
  const auto gpu_costs =
      MakeRectifiedCosts(Gpu::FromHost(left), Gpu::FromHost(right), CostKind::kCensus);
  const GpuCostSource& gpu_cost_source = gpu_costs.GetCostSource(side);
  const BasicLabelMap<Gpu> gpu_coarse = UploadLabelMap(coarse),
                           gpu_right_view = UploadLabelMap(right_view);
  const BasicLabelMap<Gpu>* gpu_coarse_or_null = coarse_or_null ? &gpu_coarse : nullptr;
  ExpectIdenticalLabelMaps(
      expected,
      MatchLevel(gpu_cost_source,
                 SelectSearchRanges(gpu_cost_source, test_case.range, gpu_coarse_or_null, 40),
                 test_case.options, {gpu_coarse_or_null, &gpu_right_view, &gpu_prior}));
}

TEST_F(OnGpu, FullSearchEqualsCpu) {
  BindStream();
  uint32_t seed = 0;
  for (const int label_count : {1, 2, 3, 4, 16, 17, 33, 65, 129, 255}) {
    for (const EngineOptions& options : {EngineOptions{},
                                         {MatchingMethod::kSgm, 4},
                                         {MatchingMethod::kSgm, 8},
                                         {MatchingMethod::kBlock}}) {
      ++seed;
      ExpectMatchLevelEqualsCpu({static_cast<int>(1 + seed * 29 % 70),
                                 static_cast<int>(1 + seed * 17 % 40),
                                 0,
                                 options,
                                 0,
                                 {-1, label_count - 2}},
                                StereoSide::kLeft, seed);
    }
  }
}

TEST_F(OnGpu, PerTileSearchEqualsCpuWithAnyPrior) {
  BindStream();
  uint32_t seed = 0;
  for (const float max_label_scale : {6.0F, 40.0F, 400.0F}) {
    for (const int surface_count : {0, 1, 3}) {
      ++seed;
      ExpectMatchLevelEqualsCpu({131, 97, max_label_scale, {}, surface_count},
                                seed % 2 == 0 ? StereoSide::kLeft : StereoSide::kRight, seed);
    }
  }
}

TEST_F(OnGpu, PerTileSearchEqualsCpuWithExtremePenalties) {
  BindStream();
  ExpectMatchLevelEqualsCpu({160, 64, 30, {MatchingMethod::kSgm, 4, {191, 191, 0}}, 1},
                            StereoSide::kLeft, 20);
  ExpectMatchLevelEqualsCpu({64, 160, 30, {MatchingMethod::kSgm, 8, {0, 191, 191}}},
                            StereoSide::kRight, 21);
}

TEST_F(OnGpu, MatchingInStripsEqualsCpu) {
  BindStream();
  ExpectMatchLevelEqualsCpu({70, 290, 20, {.max_cell_count = 120'000}}, StereoSide::kLeft, 1);
}

constexpr std::array<std::pair<int, int>, 3> kPostprocessingImageSizes = {
    {{1, 1}, {33, 7}, {150, 41}}};

TEST_F(OnGpu, WeightedMedianFilterEqualsCpu) {
  BindStream();
  SeededRandom random(1);
  for (const auto& [width, height] : kPostprocessingImageSizes) {
    const Image<uint8_t> guide = ToBytes(MakeRandomTexture(width, height, 1));
    LabelMap cpu_map = MakeRandomLabelMap(width, height, 60, random);
    BasicLabelMap<Gpu> gpu_map = UploadLabelMap(cpu_map);
    ApplyWeightedMedianFilter({guide, kFilterRadius}, cpu_map);
    ApplyWeightedMedianFilter({Gpu::FromHost(guide), kFilterRadius}, gpu_map);
    ExpectIdenticalLabelMaps(cpu_map, gpu_map);
  }
}

TEST_F(OnGpu, OcclusionFillEqualsCpu) {
  BindStream();
  SeededRandom random(1);
  for (const auto& [width, height] : kPostprocessingImageSizes) {
    LabelMap cpu_map = MakeRandomLabelMap(width, height, 60, random);
    // Alternates between gaps that are longer than a warp and short gaps.
    for (size_t i = 0; i < cpu_map.label.size(); ++i) {
      if (std::isnan(cpu_map.label[i]) || random.SampleBernoulli(i % 700 < 300 ? 0.995 : 0.3)) {
        cpu_map.label[i] = INFINITY;
      }
    }
    BasicLabelMap<Gpu> gpu_map = UploadLabelMap(cpu_map);
    FillOcclusions(-3, cpu_map);
    FillOcclusions(-3, gpu_map);
    ExpectIdenticalLabelMaps(cpu_map, gpu_map);
  }
}

}  // namespace
}  // namespace relievo
