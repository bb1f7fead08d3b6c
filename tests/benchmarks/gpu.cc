#include <benchmark/benchmark.h>

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "device/cuda/depth.h"
#include "device/cuda/pair.h"
#include "device/cuda/rectified_costs.h"
#include "relievo/device/stereo_backend.h"
#include "tools/lab/bench_inputs.h"

// Run in the output directory of `relievo-lab bench-inputs`. The `OnDevice` benchmarks keep their
// inputs and outputs in device memory; the others include the transfers.

namespace relievo {
namespace {

const BenchmarkInputs& GetInputs() {
  static const BenchmarkInputs inputs = ReadBenchmarkInputs(kBenchmarkInputsFileName);
  return inputs;
}

PairOptions MakePairOptions(MatchingMethod method) {
  return {.max_disparity = 127, .engine = {method, method == MatchingMethod::kSgm ? 4 : 8}};
}

// The untimed warm-up call allocates memory and loads the kernels.
void TimeTask(benchmark::State& state, const std::function<void()>& task) {
  task();
  for ([[maybe_unused]] auto iteration : state) task();
}

void TimeSynchronizedTask(benchmark::State& state, const std::function<void()>& task) {
  TimeTask(state, [&] {
    task();
    Stream::GetCurrent().Synchronize();
  });
}

struct ScopedStream {
  Stream stream{0, size_t{14} << 30};
  Stream::ScopedBinding binding{stream};
};

void BenchmarkPairOnDevice(benchmark::State& state, MatchingMethod method) {
  const ScopedStream stream;
  const auto left = Gpu::FromHost(GetInputs().left), right = Gpu::FromHost(GetInputs().right);
  TimeSynchronizedTask(state, [&] { MatchPair(left, right, MakePairOptions(method)); });
}

// Searches all 128 disparities at every left pixel, without a pyramid or a left-right check.
void BenchmarkFullSearchOnDevice(benchmark::State& state, MatchingMethod method) {
  const ScopedStream stream;
  const auto left = Gpu::FromHost(GetInputs().left), right = Gpu::FromHost(GetInputs().right);
  TimeSynchronizedTask(state, [&] {
    const auto costs = MakeRectifiedCosts(left, right, CostKind::kCensus);
    const GpuCostSource& left_costs = costs.GetCostSource(StereoSide::kLeft);
    MatchLevel(left_costs, SelectSearchRanges(left_costs, {0, 127}, nullptr, 0),
               MakePairOptions(method).engine);
  });
}

void BenchmarkDepthOnDevice(benchmark::State& state) {
  const ScopedStream stream;
  std::vector<BasicGrayView<Gpu>> views;
  for (const GrayView& view : GetInputs().views)
    views.push_back({view.view, Gpu::FromHost(view.image)});
  TimeSynchronizedTask(state, [&] { EstimateDepth(views, GetInputs().inverse_depth_range, {}); });
}

StereoBackend& GetBackend(DeviceType device_type) {
  static Progress null_progress;
  // Never destroyed, because the CUDA runtime may shut down before static destructors run.
  static StereoBackend* const gpu = CreateStereoBackend(DeviceType::kCuda, null_progress).release();
  static StereoBackend* const cpu = CreateStereoBackend(DeviceType::kCpu, null_progress).release();
  return device_type == DeviceType::kCpu ? *cpu : *gpu;
}

void BenchmarkPair(benchmark::State& state, MatchingMethod method, DeviceType device_type) {
  TimeTask(state, [&] {
    GetBackend(device_type).MatchPair(GetInputs().left, GetInputs().right, MakePairOptions(method));
  });
}

// As in a reconstruction, each task uploads one uncached image and downloads its depth map.
void BenchmarkDepth(benchmark::State& state, DeviceType device_type) {
  static std::atomic<int> task_count = 0;
  std::vector<LazyGrayView> views;
  for (const GrayView& view : GetInputs().views) {
    views.push_back({view.view, std::to_string(views.size()), [&view] { return view.image; }});
  }
  TimeTask(state, [&] {
    views[0].content_key = "uncached " + std::to_string(task_count++);
    GetBackend(device_type).EstimateDepth(views, GetInputs().inverse_depth_range, {});
  });
}

BENCHMARK_CAPTURE(BenchmarkPairOnDevice, sgm4, MatchingMethod::kSgm)->UseRealTime();
BENCHMARK_CAPTURE(BenchmarkPairOnDevice, forest, MatchingMethod::kForest)->UseRealTime();
BENCHMARK_CAPTURE(BenchmarkFullSearchOnDevice, sgm4, MatchingMethod::kSgm)->UseRealTime();
BENCHMARK_CAPTURE(BenchmarkFullSearchOnDevice, forest, MatchingMethod::kForest)->UseRealTime();
BENCHMARK(BenchmarkDepthOnDevice)->UseRealTime();
BENCHMARK_CAPTURE(BenchmarkPair, sgm4, MatchingMethod::kSgm, DeviceType::kCuda)->UseRealTime();
BENCHMARK_CAPTURE(BenchmarkPair, forest, MatchingMethod::kForest, DeviceType::kCuda)->UseRealTime();
BENCHMARK_CAPTURE(BenchmarkPair, forest_cpu, MatchingMethod::kForest, DeviceType::kCpu)
    ->UseRealTime();
BENCHMARK_CAPTURE(BenchmarkDepth, gpu, DeviceType::kCuda)->UseRealTime()->Threads(1)->Threads(4);
BENCHMARK_CAPTURE(BenchmarkDepth, cpu, DeviceType::kCpu)->UseRealTime();

}  // namespace
}  // namespace relievo
