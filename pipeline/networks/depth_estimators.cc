#include "pipeline/networks/depth_estimators.h"

#include <tbb/task_arena.h>

#include <experimental/scope>
#include <mutex>

#include "pipeline/networks/model_file.h"
#include "relievo/device/plane_sweep_estimator.h"
#include "relievo/mvs/depth_network.h"

namespace relievo {
namespace {

class NetworkDepthEstimator final : public DepthEstimator {
 public:
  explicit NetworkDepthEstimator(LoadedModel model) : model_(std::move(model)) {}

  // The version must be incremented whenever the same model gives different depth maps.
  std::string GetIdentity() const override {
    return std::format("network version=1 weights={} device=cpu", model_.digest);
  }

  // The coefficients are measured.
  size_t EstimateMemoryBytes(size_t pixel_count) const override {
    constexpr size_t kMaxTilePixelCount =
        kDepthNetworkTileLimits.x.max_size_px * kDepthNetworkTileLimits.y.max_size_px;
    return kInferenceRuntimeBytes + 100 * pixel_count +
           7000 * std::min(pixel_count, kMaxTilePixelCount);
  }

  // A cascade already searches at a lower resolution than it refines.
  DepthMap EstimateDepth(std::span<const LazyColorView> views,
                         InverseDepthRange inverse_depth_range,
                         DepthResolution resolution) const override {
    UpdateCallCount(1);
    const std::experimental::scope_exit end_call([this] { UpdateCallCount(-1); });
    return EstimateDepthByNetwork(views, inverse_depth_range, resolution.pyramid_level,
                                  std::bind_front(&NetworkDepthEstimator::RunModel, this));
  }

 private:
  void UpdateCallCount(int change) const {
    const std::scoped_lock lock(mutex_);
    call_count_ += change;
    max_call_count_ = std::max<int>(max_call_count_, call_count_);
  }

  // OpenVINO has an arena for each call, so concurrent views must divide the threads. The maximum
  // count is stable, and thus avoids recompiling the model.
  std::vector<Image<float>> RunModel(std::span<const TensorView> inputs) const {
    const int thread_count = std::max(1, tbb::this_task_arena::max_concurrency() / max_call_count_);
    return tbb::task_arena(thread_count).execute([&] { return model_.run(inputs); });
  }

  LoadedModel model_;
  mutable std::mutex mutex_;
  mutable int call_count_ = 0;  // Guarded by `mutex_`.
  mutable std::atomic<int> max_call_count_ = 1;
};

}  // namespace

std::unique_ptr<DepthEstimator> CreateDepthEstimator(std::function<StereoBackend&()> get_backend,
                                                     const DepthStageOptions& options) {
  if (UsesNetwork(options.method)) {
    return std::make_unique<NetworkDepthEstimator>(LoadModelFile(
        FindModelFile(options.method == DenseMethod::kDdl ? "ddl" : "mvsnet", options.weights_path),
        GetDepthNetworkSignature(), ShapeMode::kDynamic));
  }
  return CreatePlaneSweepEstimator(
      std::move(get_backend),
      {.seed_method =
           options.method == DenseMethod::kCorners ? SeedMethod::kCorners : SeedMethod::kPlaneSweep,
       .engine = {options.use_forest ? MatchingMethod::kForest : MatchingMethod::kSgm},
       .should_use_slant_prior = options.use_slant_prior,
       .should_expand_patches = options.use_patch_expansion});
}

}  // namespace relievo
