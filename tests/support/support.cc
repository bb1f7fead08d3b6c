#include "tests/support/support.h"

#include <hwy/targets.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include "relievo/core/error.h"
#include "relievo/synth/random.h"

namespace relievo {

void ForEachSimdTarget(const std::function<void()>& function) {
  for (int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    const int64_t target = targets & -targets;  // The lowest set bit.
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    function();
  }
  hwy::SetSupportedTargetsForTest(0);
}

void RunWithThreadCount(int thread_count, const std::function<void()>& function) {
  const tbb::global_control thread_limit(tbb::global_control::max_allowed_parallelism,
                                         thread_count);
  tbb::task_arena(thread_count).execute(function);
}

std::string GetErrorMessage(const std::function<void()>& function) {
  try {
    function();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

GrayImage MakeRandomTexture(int width, int height, uint32_t seed) {
  SeededRandom random(seed);
  GrayImage noise(width, height);
  for (float& value : noise) value = static_cast<float>(random.SampleInt(0, 63));
  GrayImage image(width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      image(x, y) = noise(x, y) + noise.AtClamped(x + 1, y) + noise.AtClamped(x, y + 1) +
                    noise.AtClamped(x + 1, y + 1);
    }
  }
  return image;
}

double ComputePixelFraction(int width, int height, int border_px,
                            const std::function<bool(int, int)>& predicate) {
  double pixel_count = 0;
  for (int y = border_px; y < height - border_px; ++y) {
    for (int x = border_px; x < width - border_px; ++x) pixel_count += predicate(x, y) ? 1 : 0;
  }
  return pixel_count / (width - 2 * border_px) / (height - 2 * border_px);
}

void RecordingProgress::Advance(bool is_cached) {
  const std::scoped_lock lock(mutex_);
  if (!is_cached) ++computed_task_counts[stage_name_];
}

void RecordingProgress::LogInfo(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  info_messages.emplace_back(message);
}

void RecordingProgress::LogWarning(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  warnings.emplace_back(message);
}

}  // namespace relievo
