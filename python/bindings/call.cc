#include "python/bindings/call.h"

#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <condition_variable>
#include <thread>

#include "relievo/core/cancellation.h"
#include "relievo/pipeline/json_progress.h"

namespace relievo {
namespace {

void RunInArena(const Call& call, const std::function<void()>& task) {
  const int core_count = tbb::info::default_concurrency();
  // Reading the control group's limit on every call would be slow.
  static const size_t default_budget_bytes = GetMemoryBudget(std::nullopt);
  const int thread_count =
      ClampThreadCount(call.options.memory_bytes.value_or(default_budget_bytes),
                       std::min(core_count, call.thread_count.value_or(GetAvailableCoreCount())));
  const auto run_cancellable = [&] {
    const CancellationScope scope(call.stop_source.get_token());
    task();
  };
  if (thread_count == core_count) return run_cancellable();
  tbb::task_arena(thread_count).execute(run_cancellable);
}

}  // namespace

void Call::RunOnThread(const std::function<void(const StageCall&)>& task) const {
  constexpr std::chrono::milliseconds kSignalPollInterval(20);
  std::mutex mutex;
  std::condition_variable state_changed;
  std::vector<std::string> pending_events;
  bool is_finished = false;
  std::exception_ptr exception;
  JsonProgress progress([&](std::string event) {
    const std::scoped_lock lock(mutex);
    pending_events.push_back(std::move(event));
    state_changed.notify_one();
  });
  std::jthread thread([&] {
    try {
      RunInArena(*this, [&] { task({options, progress}); });
    } catch (...) {
      exception = std::current_exception();
    }
    const std::scoped_lock lock(mutex);
    is_finished = true;
    state_changed.notify_one();
  });
  try {
    for (bool was_finished = false; !was_finished;) {
      std::vector<std::string> events;
      {
        const nb::gil_scoped_release release;
        std::unique_lock lock(mutex);
        state_changed.wait_for(lock, kSignalPollInterval,
                               [&] { return is_finished || !pending_events.empty(); });
        events.swap(pending_events);
        was_finished = is_finished;
      }
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      for (const std::string& event : events) on_event(event);
    }
  } catch (...) {
    std::stop_source(stop_source).request_stop();
    const nb::gil_scoped_release release;
    thread.join();
    throw;
  }
  if (exception) std::rethrow_exception(exception);
}

StereoBackend& GetSharedBackend(DeviceType device_type) {
  static std::mutex mutex;
  static Progress silent_progress;
  // Never destroyed, since the CUDA runtime may be unloaded first.
  static std::map<DeviceType, StereoBackend*> backends;
  const std::scoped_lock lock(mutex);
  StereoBackend*& backend = backends[device_type];
  if (backend == nullptr) backend = CreateStereoBackend(device_type, silent_progress).release();
  return *backend;
}

}  // namespace relievo
