#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <string>

#include "relievo/pipeline/reconstruct.h"

// The events of `reconstruct --json`, which docs/report-schema.md describes. Each is one line of
// JSON, without the newline.
namespace relievo {

class JsonProgress final : public Progress {
 public:
  // `on_event` is never called concurrently.
  explicit JsonProgress(std::function<void(std::string)> on_event);

  void BeginStage(std::string_view name, int task_count) override;
  void Advance(bool is_cached) override;
  void EndStage() override;
  void LogInfo(std::string_view message) override;
  void LogWarning(std::string_view message) override;

 private:
  using Clock = std::chrono::steady_clock;

  void EmitStageEvent(std::string_view type);

  std::function<void(std::string)> on_event_;
  std::mutex mutex_;
  std::string stage_name_;
  int task_count_ = 0;
  int completed_count_ = 0;
  int cached_count_ = 0;
  Clock::time_point stage_start_time_;
  Clock::time_point last_event_time_;
};

std::string FormatSummaryEvent(const Summary& summary);
std::string FormatMessageEvent(std::string_view type, std::string_view message);

}  // namespace relievo
