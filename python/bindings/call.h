#pragma once

#include <map>
#include <stop_token>

#include "pipeline/in_memory/stage_call.h"
#include "python/bindings/arrays.h"
#include "relievo/device/stereo_backend.h"
#include "relievo/pipeline/command_options.h"

namespace relievo {

// The options, the progress and the cancellation of one call from Python.
struct Call {
  // Returns `task(stage_call)`, which runs on another thread and must not use Python. Meanwhile,
  // this thread releases the GIL, handles signals and passes the JSON events to `on_event`. A
  // Python exception from either cancels the task, and propagates once the task has stopped.
  template <typename Task>
  auto Run(const Task& task) const {
    if constexpr (std::is_void_v<std::invoke_result_t<Task, StageCall>>) {
      RunOnThread(task);
    } else {
      std::invoke_result_t<Task, StageCall> result;
      RunOnThread([&](const StageCall& stage_call) { result = task(stage_call); });
      return result;
    }
  }
  void RunOnThread(const std::function<void(const StageCall&)>& task) const;

  ReconstructOptions options;
  StereoOptions stereo_options;
  std::optional<int> thread_count;
  std::optional<Format> export_format;
  nb::object on_event;
  std::stop_source stop_source;
};

// Returns the process's back end for `device_type`, since initializing a GPU is slow.
StereoBackend& GetSharedBackend(DeviceType device_type);

}  // namespace relievo
