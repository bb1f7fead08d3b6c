#include "tools/lab/candidate_samples.h"

#include <tbb/task_arena.h>

#include <array>
#include <cmath>
#include <functional>

#include "relievo/core/parallel.h"
#include "relievo/nn/stereo_descriptor.h"
#include "relievo/stereo/pair.h"
#include "relievo/synth/random.h"

namespace relievo {
namespace {

// A candidate callback that labels the candidates of one pixel in `sampling_interval` against
// `ground_truth` and adds them to `samples`.
class CandidateSampler {
 public:
  CandidateSampler(const Image<float>& ground_truth, int sampling_interval, SampleSet& samples)
      : ground_truth_(ground_truth), sampling_interval_(sampling_interval), samples_(samples) {}

  // Label l represents the value `base_surface` + l * `label_step`.
  void operator()(const CandidateRow& row, const Image<float>& base_surface = {},
                  float label_step = 1) const {
    for (int x = 0; x < kTileSize; ++x) {
      if (std::isnan(row.labels[x]) || (row.x + x + 5 * row.y) % sampling_interval_ != 0) continue;
      const float label_error =
          row.labels[x] - (ground_truth_(row.x + x, row.y) -
                           (base_surface.empty() ? 0 : base_surface(row.x + x, row.y))) /
                              label_step;
      // The threshold exceeds 1 because subpixel refinement later corrects up to half a label.
      if (!std::isnan(label_error))
        samples_.AddSample(row.features, x, std::abs(label_error) <= 1.2F);
    }
  }

 private:
  const Image<float>& ground_truth_;
  int sampling_interval_;
  SampleSet& samples_;
};

// Concatenates the samples of `task_count` tasks. Each task is single-threaded, so that the sample
// order is deterministic.
SampleSet CollectSamples(int task_count, const std::function<void(int, SampleSet&)>& run_task) {
  std::vector<SampleSet> samples_by_task(task_count, SampleSet(kCandidateFeatureCount));
  ParallelFor(task_count,
              [&](int i) { tbb::task_arena(1).execute([&] { run_task(i, samples_by_task[i]); }); });
  SampleSet merged_samples(kCandidateFeatureCount);
  for (const SampleSet& task_samples : samples_by_task) merged_samples.AppendSamples(task_samples);
  return merged_samples;
}

}  // namespace

CandidateScenes LoadCandidateScenes(const Path& middlebury_directory) {
  return {LoadTrainingPairs(middlebury_directory), RenderTrainingViewSets(16)};
}

SampleSet CollectCandidateSamples(const CandidateScenes& scenes, const Forest& forest) {
  const auto& [pairs, view_sets] = scenes;
  // Each pair yields three tasks: original, augmented, and augmented at half resolution. Options
  // are randomized because one forest is used for every cost, level and prior.
  const auto sample_pair = [&](int i, SampleSet& task_samples) {
    SeededRandom random(i);
    TrainingPair pair = i % 3 == 0 ? pairs[i / 3] : AugmentPair(pairs[i / 3], i);
    if (i % 3 == 2) pair = DownsamplePair(pair);
    constexpr std::array kCostKinds = {CostKind::kCensus, CostKind::kCensus, CostKind::kNcc,
                                       CostKind::kLearned};
    PairOptions options;
    options.max_disparity = pair.max_disparity;
    options.cost = kCostKinds[random.SampleInt(0, 3)];
    options.describe = DescribeForStereo;
    options.plane_prior =
        random.SampleBernoulli(i % 3 == 2 ? 0.4 : 0.6) ? PlanePrior::kPlanes : PlanePrior::kNone;
    options.should_use_right_view = random.SampleBernoulli(0.7);
    options.should_check_left_right = false;
    options.engine.forest = &forest;
    options.engine.candidate_callback =
        CandidateSampler(pair.disparity, i % 3 == 2 ? 11 : 23, task_samples);
    MatchPair(pair.left, pair.right, options);
  };
  const auto sample_view_set = [&](int i, SampleSet& task_samples) {
    DepthOptions options;
    options.candidate_callback = CandidateSampler(view_sets[i].inverse_depth, 7, task_samples);
    options.engine.forest = &forest;
    EstimateDepth(view_sets[i].reference_view, view_sets[i].source_views, {0.2F, 0.8F}, options);
  };
  SampleSet samples = CollectSamples(3 * static_cast<int>(pairs.size()), sample_pair);
  samples.AppendSamples(CollectSamples(static_cast<int>(view_sets.size()), sample_view_set));
  samples.ShuffleSamples();
  return samples;
}

}  // namespace relievo
