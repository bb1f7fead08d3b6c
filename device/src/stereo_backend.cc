#include "relievo/device/stereo_backend.h"

#include <algorithm>
#include <atomic>
#include <format>
#include <future>
#include <mutex>
#include <ranges>
#include <vector>

#include "device/src/gpu_backend.h"
#include "device/src/gpu_error.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

class CpuBackend final : public StereoBackend {
 public:
  std::string GetName() const override { return "the CPU"; }

  Disparities MatchPair(const GrayImage& left, const GrayImage& right,
                        const PairOptions& options) override {
    return relievo::MatchPair(left, right, options);
  }

  DepthMap EstimateDepth(std::span<const LazyGrayView> views, InverseDepthRange inverse_depth_range,
                         const DepthOptions& options) override {
    std::vector<GrayView> loaded_views;
    for (const LazyGrayView& view : views) loaded_views.push_back({view.view, view.load_image()});
    return relievo::EstimateDepth(loaded_views.at(0), std::span(loaded_views).subspan(1),
                                  inverse_depth_range, options);
  }
};

// Dispatches each task to the GPU with the fewest active tasks.
class MultiGpuBackend final : public StereoBackend {
 public:
  MultiGpuBackend(std::vector<std::unique_ptr<StereoBackend>> gpus, bool should_fall_back_to_cpu,
                  Progress& progress)
      : gpus_(std::move(gpus)),
        active_task_counts_(gpus_.size()),
        should_fall_back_to_cpu_(should_fall_back_to_cpu),
        progress_(progress) {}

  std::string GetName() const override {
    return JoinValues(gpus_ | std::views::transform(&StereoBackend::GetName), " and ");
  }

  Disparities MatchPair(const GrayImage& left, const GrayImage& right,
                        const PairOptions& options) override {
    if (should_fall_back_to_cpu_ && !IsSupportedOnGpu(options)) {
      progress_.LogInfo("matching on the CPU: the method or the cost has no CUDA implementation");
      return cpu_backend_.MatchPair(left, right, options);
    }
    return DispatchTask(
        [&](StereoBackend& backend) { return backend.MatchPair(left, right, options); });
  }

  DepthMap EstimateDepth(std::span<const LazyGrayView> views, InverseDepthRange inverse_depth_range,
                         const DepthOptions& options) override {
    return DispatchTask([&](StereoBackend& backend) {
      return backend.EstimateDepth(views, inverse_depth_range, options);
    });
  }

 private:
  class ScopedGpuReservation {
   public:
    explicit ScopedGpuReservation(MultiGpuBackend& owner) : owner_(owner) {
      const std::scoped_lock lock(owner.mutex_);
      gpu_index_ =
          std::ranges::min_element(owner.active_task_counts_) - owner.active_task_counts_.begin();
      ++owner.active_task_counts_[gpu_index_];
    }
    ~ScopedGpuReservation() {
      const std::scoped_lock lock(owner_.mutex_);
      --owner_.active_task_counts_[gpu_index_];
    }

    StereoBackend& gpu() const { return *owner_.gpus_[gpu_index_]; }

   private:
    MultiGpuBackend& owner_;
    ptrdiff_t gpu_index_;
  };

  template <typename Task>
  std::invoke_result_t<Task, StereoBackend&> DispatchTask(Task task) {
    try {
      return task(ScopedGpuReservation(*this).gpu());
    } catch (const GpuError& error) {
      if (!should_fall_back_to_cpu_) throw;
      if (!has_warned_.exchange(true)) {
        progress_.LogWarning(
            std::format("{}; tasks that fail on the GPU fall back to the CPU", error.what()));
      }
    }
    return task(cpu_backend_);
  }

  std::vector<std::unique_ptr<StereoBackend>> gpus_;
  std::mutex mutex_;
  std::vector<int> active_task_counts_;  // Guarded by `mutex_`.
  CpuBackend cpu_backend_;
  bool should_fall_back_to_cpu_;
  std::atomic<bool> has_warned_ = false;
  Progress& progress_;
};

// Returns a backend for each GPU that passes the self-test. If there is none, throws the error of
// the first GPU.
std::vector<std::unique_ptr<StereoBackend>> CreateTestedGpuBackends(Progress& progress) {
  std::vector<std::future<std::unique_ptr<StereoBackend>>> futures(CountGpus());
  for (int i = 0; i < std::ssize(futures); ++i) {
    futures[i] = std::async(std::launch::async, [i] {
      std::unique_ptr<StereoBackend> gpu_backend = CreateGpuBackend(i);
      CpuBackend cpu_backend;
      RunGpuSelfTest(cpu_backend, *gpu_backend);
      return gpu_backend;
    });
  }
  std::vector<std::unique_ptr<StereoBackend>> gpus;
  std::vector<std::string> error_messages;
  for (auto& future : futures) {
    try {
      gpus.push_back(future.get());
    } catch (const GpuError& error) {
      error_messages.emplace_back(error.what());
    }
  }
  if (gpus.empty()) {
    throw GpuError("{}", error_messages.empty() ? "no NVIDIA GPU was found" : error_messages[0]);
  }
  for (const std::string& message : error_messages) {
    progress.LogWarning(std::format("skipping a GPU: {}", message));
  }
  return gpus;
}

}  // namespace

std::unique_ptr<StereoBackend> CreateStereoBackend(DeviceType device_type, Progress& progress) {
  if (device_type == DeviceType::kCpu) return std::make_unique<CpuBackend>();
  try {
    auto backend = std::make_unique<MultiGpuBackend>(CreateTestedGpuBackends(progress),
                                                     device_type == DeviceType::kAuto, progress);
    progress.LogInfo(std::format("matching on {}", backend->GetName()));
    return backend;
  } catch (const GpuError& error) {
    if (device_type == DeviceType::kCuda) {
      throw Error("cannot use CUDA: {}; use --device auto or cpu", error.what());
    }
    progress.LogInfo(std::format("matching on the CPU: {}", error.what()));
    return std::make_unique<CpuBackend>();
  }
}

}  // namespace relievo
