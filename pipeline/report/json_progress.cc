#include "relievo/pipeline/json_progress.h"

#include "pipeline/report/sections.h"

namespace relievo {

JsonProgress::JsonProgress(std::function<void(std::string)> on_event)
    : on_event_(std::move(on_event)) {}

void JsonProgress::BeginStage(std::string_view name, int task_count) {
  const std::scoped_lock lock(mutex_);
  stage_name_ = name;
  task_count_ = task_count;
  completed_count_ = cached_count_ = 0;
  stage_start_time_ = Clock::now();
  EmitStageEvent("stage_started");
}

void JsonProgress::Advance(bool is_cached) {
  constexpr std::chrono::milliseconds kMinEventInterval(100);
  const std::scoped_lock lock(mutex_);
  completed_count_ = std::min(completed_count_ + 1, task_count_);
  cached_count_ += is_cached ? 1 : 0;
  if (Clock::now() - last_event_time_ >= kMinEventInterval) EmitStageEvent("stage_advanced");
}

void JsonProgress::EndStage() {
  const std::scoped_lock lock(mutex_);
  completed_count_ = task_count_;
  EmitStageEvent("stage_finished");
}

void JsonProgress::LogInfo(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  on_event_(FormatMessageEvent("info", message));
}

void JsonProgress::LogWarning(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  on_event_(FormatMessageEvent("warning", message));
}

void JsonProgress::EmitStageEvent(std::string_view type) {
  last_event_time_ = Clock::now();
  const std::chrono::duration<double> elapsed_time = last_event_time_ - stage_start_time_;
  on_event_(SerializeJson({{"type", type},
                           {"stage", stage_name_},
                           {"task_count", task_count_},
                           {"completed_task_count", completed_count_},
                           {"cached_task_count", cached_count_},
                           {"elapsed_s", RoundTo4Decimals(elapsed_time.count())}},
                          -1));
}

std::string FormatSummaryEvent(const Summary& summary) {
  return SerializeJson(
      {{"type", "summary"},
       {"verdict",
        summary.has_written_results ? CreateVerdictSection(summary.findings) : OrderedJson()},
       {"image_count", summary.image_count},
       {"registered_image_count", summary.registered_image_count},
       {"point_count", summary.points},
       {"face_count", summary.face_count},
       {"textured_face_count", summary.textured_face_count},
       {"map_file_names", summary.map_file_names}},
      -1);
}

std::string FormatMessageEvent(std::string_view type, std::string_view message) {
  return SerializeJson({{"type", type}, {"message", message}}, -1);
}

}  // namespace relievo
