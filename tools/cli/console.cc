#include "tools/cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <format>

#include "relievo/pipeline/check.h"

namespace relievo {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";

// Unlike std::print, this does not throw if stderr is closed or on a full disk.
void WriteToStderr(const std::string& text) { std::fputs(text.c_str(), stderr); }

std::string FormatLocalTime() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  return std::format("{:02}:{:02}:{:02} ", local.tm_hour, local.tm_min, local.tm_sec);
}

}  // namespace

std::string SanitizeForTerminal(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(
      result, [](unsigned char byte) { return byte < ' ' || byte == 127; }, '?');
  return result;
}

Console::Console() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

void Console::BeginStage(std::string_view name, int task_count) {
  const std::scoped_lock lock(mutex_);
  stage_name_ = name;
  task_count_ = std::max(task_count, 1);
  completed_count_ = cached_count_ = 0;
  last_status_time_s_ = 0;
  stage_start_time_ = Clock::now();
  DrawProgressBar();
}

void Console::Advance(bool is_cached) {
  constexpr double kStatusIntervalS = 5;
  const std::scoped_lock lock(mutex_);
  completed_count_ = std::min(completed_count_ + 1, task_count_);
  cached_count_ += is_cached ? 1 : 0;
  DrawProgressBar();
  if (!is_terminal_ && completed_count_ < task_count_ &&
      GetElapsedSeconds() > last_status_time_s_ + kStatusIntervalS) {
    last_status_time_s_ = GetElapsedSeconds();
    WriteLine(std::format("{:<9} {}", stage_name_, FormatStatus()));
  }
}

void Console::EndStage() {
  const std::scoped_lock lock(mutex_);
  WriteLine(std::format("{:<9} done in {}{}", stage_name_, FormatDuration(GetElapsedSeconds()),
                        cached_count_ > 0
                            ? std::format(", {} of {} from the cache", cached_count_, task_count_)
                            : ""));
  stage_name_.clear();
}

void Console::LogInfo(std::string_view message) { LogMessage("", message); }

void Console::LogWarning(std::string_view message) { LogMessage("warning: ", message); }

void Console::LogError(std::string_view message) {
  stage_name_.clear();
  LogMessage("error: ", message);
}

void Console::LogMessage(std::string_view prefix, std::string_view message) {
  const std::scoped_lock lock(mutex_);
  WriteLine(std::string(prefix) + SanitizeForTerminal(message));
  DrawProgressBar();
}

void Console::WriteLine(std::string_view line) const {
  WriteToStderr(std::format("{}{}\n", is_terminal_ ? kClearLine : FormatLocalTime(), line));
}

void Console::DrawProgressBar() const {
  constexpr int kBarWidth = 30;
  if (!is_terminal_ || stage_name_.empty()) return;
  const std::string bar(int64_t{kBarWidth} * completed_count_ / task_count_, '=');
  WriteToStderr(
      std::format("{}{:<9} [{:<{}}] {}", kClearLine, stage_name_, bar, kBarWidth, FormatStatus()));
}

std::string Console::FormatStatus() const {
  std::string status = std::format("{}/{}", completed_count_, task_count_);
  if (const int computed_count = completed_count_ - cached_count_; computed_count > 0) {
    const double remaining_s =
        GetElapsedSeconds() / computed_count * (task_count_ - completed_count_);
    status += std::format(", about {} remaining", FormatDuration(remaining_s));
  }
  return status;
}

double Console::GetElapsedSeconds() const {
  return std::chrono::duration<double>(Clock::now() - stage_start_time_).count();
}

}  // namespace relievo
