#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "relievo/core/progress.h"

namespace relievo {

// Replaces control characters, so that a file name cannot send escape sequences to the terminal.
std::string SanitizeForTerminal(std::string_view text);

// Shows progress on stderr: a bar on a terminal, and timestamped lines otherwise.
class Console final : public Progress {
 public:
  Console();

  void BeginStage(std::string_view name, int task_count) override;
  void Advance(bool is_cached) override;
  void EndStage() override;
  void LogInfo(std::string_view message) override;
  void LogWarning(std::string_view message) override;

  void LogError(std::string_view message);

 private:
  using Clock = std::chrono::steady_clock;

  void LogMessage(std::string_view prefix, std::string_view message);
  void WriteLine(std::string_view line) const;
  void DrawProgressBar() const;
  std::string FormatStatus() const;
  double GetElapsedSeconds() const;

  bool is_terminal_;
  std::mutex mutex_;
  std::string stage_name_;  // Empty between stages.
  int task_count_ = 0;
  int completed_count_ = 0;
  int cached_count_ = 0;
  Clock::time_point stage_start_time_;
  double last_status_time_s_ = 0;
};

}  // namespace relievo
