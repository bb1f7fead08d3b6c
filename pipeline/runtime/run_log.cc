#include "pipeline/runtime/run_log.h"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <fstream>

#include "relievo/core/cancellation.h"

namespace relievo {

RunLog::RunLog(Progress& sink)
    : sink_(sink), memory_sampler_([this](const std::stop_token& stop_token) {
        constexpr std::chrono::milliseconds kSamplingPeriod(20);
        std::mutex mutex;
        std::condition_variable_any stop_signal;
        for (std::unique_lock lock(mutex); !stop_token.stop_requested();) {
          SampleMemory();
          stop_signal.wait_for(lock, stop_token, kSamplingPeriod, [] { return false; });
        }
      }) {}

void RunLog::SampleMemory() {
  size_t virtual_page_count = 0;
  size_t resident_page_count = 0;
  std::ifstream("/proc/self/statm") >> virtual_page_count >> resident_page_count;
  const std::scoped_lock lock(mutex_);
  stage_peak_bytes_ =
      std::max<size_t>(stage_peak_bytes_, resident_page_count * sysconf(_SC_PAGE_SIZE));
}

double RunLog::GetElapsedSeconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time_).count();
}

void RunLog::BeginStage(std::string_view name, int task_count) {
  ThrowIfCancelled();
  sink_.BeginStage(name, task_count);
  const std::scoped_lock lock(mutex_);
  if (stages.empty() || stages.back().name != name) stages.push_back({std::string(name)});
  stages.back().task_count += task_count;
  stage_start_s_ = GetElapsedSeconds();
  stage_peak_bytes_ = 0;
}

void RunLog::Advance(bool is_cached) {
  ThrowIfCancelled();
  sink_.Advance(is_cached);
  const std::scoped_lock lock(mutex_);
  stages.back().cached_task_count += is_cached ? 1 : 0;
}

void RunLog::EndStage() {
  sink_.EndStage();
  SampleMemory();
  const std::scoped_lock lock(mutex_);
  StageRecord& stage = stages.back();
  stage.duration_s += GetElapsedSeconds() - stage_start_s_;
  stage.peak_memory_bytes = std::max(stage.peak_memory_bytes, stage_peak_bytes_);
}

void RunLog::LogWarning(std::string_view message) {
  sink_.LogWarning(message);
  const std::scoped_lock lock(mutex_);
  warnings.emplace_back(message);
}

void RunLog::ReportFinding(const Finding& finding) {
  if (finding.level == VerdictLevel::kGood) return;
  {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::contains(findings, finding.message, &Finding::message)) return;
    findings.push_back(finding);
  }
  sink_.ReportFinding(finding);
}

void RunLog::ReportSkippedImage(std::string_view image_name, std::string_view message) {
  sink_.ReportSkippedImage(image_name, message);
  const std::scoped_lock lock(mutex_);
  skip_reason_by_image_name.emplace(image_name, message);
}

}  // namespace relievo
