#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "relievo/core/image.h"
#include "relievo/core/progress.h"

// General test helpers. The GPU test program links them, so they must not depend on `io`.

namespace relievo {

// Calls `function` once for each Highway target that the CPU supports.
void ForEachSimdTarget(const std::function<void()>& function);

// Calls `function` in a oneTBB arena of `thread_count` threads.
void RunWithThreadCount(int thread_count, const std::function<void()>& function);

// Returns the message of the `Error` that `function` throws, or "no error".
std::string GetErrorMessage(const std::function<void()>& function);

// Returns integer-valued noise with a correlation length of about 2 pixels.
GrayImage MakeRandomTexture(int width, int height, uint32_t seed);

// Returns the fraction of pixels that satisfy `predicate(x, y)`, excluding a margin of `border_px`.
double ComputePixelFraction(int width, int height, int border_px,
                            const std::function<bool(int, int)>& predicate);

class RecordingProgress final : public Progress {
 public:
  void BeginStage(std::string_view name, int /*task_count*/) override { stage_name_ = name; }
  void Advance(bool is_cached) override;
  void LogInfo(std::string_view message) override;
  void LogWarning(std::string_view message) override;

  std::map<std::string, int> computed_task_counts;  // Cache misses, by stage name.
  std::vector<std::string> info_messages;
  std::vector<std::string> warnings;

 private:
  std::mutex mutex_;
  std::string stage_name_;
};

}  // namespace relievo
