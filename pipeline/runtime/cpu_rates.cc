#include "pipeline/runtime/cpu_rates.h"

#include <tbb/task_arena.h>

#include <chrono>
#include <cmath>

#include "relievo/core/hash.h"
#include "relievo/pipeline/memory.h"
#include "relievo/sfm/matching.h"

namespace relievo {
namespace {

// Returns the shortest of a few runs of `kernel` on one thread.
double MeasureKernelSeconds(const std::function<void()>& kernel) {
  constexpr int kRepetitionCount = 4;
  double min_duration_s = INFINITY;
  tbb::task_arena(1).execute([&] {
    for (int repetition = 0; repetition < kRepetitionCount; ++repetition) {
      const auto start_time = std::chrono::steady_clock::now();
      kernel();
      const std::chrono::duration<double> duration = std::chrono::steady_clock::now() - start_time;
      min_duration_s = std::min(min_duration_s, duration.count());
    }
  });
  return min_duration_s;
}

double MeasureExtractionSeconds() {
  ColorImage noise(320, 240);
  for (int i = 0; i < std::ssize(noise); ++i) {
    const auto gray =
        static_cast<uint8_t>(HashUint32(i % noise.width() / 4 + i / noise.width() / 4 * 1000));
    noise[i] = {gray, gray, gray};
  }
  return MeasureKernelSeconds([&] { ExtractFeatures(noise); });
}

double MeasureMatchingSeconds() {
  const std::vector<FeatureDescriptor> descriptors(1024);
  return MeasureKernelSeconds([&] { MatchDescriptors(descriptors, descriptors); });
}

double MeasureSortingSeconds() {
  std::vector<uint32_t> values(20'000);
  std::ranges::iota(values, 0);
  return MeasureKernelSeconds([&] {
    std::ranges::transform(values, values.begin(),
                           [](uint32_t value) { return HashUint32(value); });
    std::ranges::sort(values);
  });
}

}  // namespace

double MeasureRelativeCpuTime(WorkKind kind) {
  // The reference machine is a shared Zen 3, on which the stages' rates were measured.
  constexpr double kExtractionS = 0.039, kMatchingS = 0.0032, kSortingS = 0.0014;
  constexpr double kParallelScalingExponent = 0.85;
  const double relative_time = kind == WorkKind::kVector ? MeasureExtractionSeconds() / kExtractionS
                               : kind == WorkKind::kDescriptorMatching
                                   ? MeasureMatchingSeconds() / kMatchingS
                                   : MeasureSortingSeconds() / kSortingS;
  if (kind == WorkKind::kSerial) return relative_time;
  const int core_count = std::min(tbb::this_task_arena::max_concurrency(), GetAvailableCoreCount());
  return relative_time * std::pow(2.0 / core_count, kParallelScalingExponent);
}

}  // namespace relievo
