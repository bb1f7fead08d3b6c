#include "relievo/device/plane_sweep_estimator.h"

#include <cstdint>
#include <format>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "relievo/core/hash.h"

namespace relievo {
namespace {

// Part of the cache key. Must be incremented whenever the algorithm produces different depth maps.
constexpr int kPlaneSweepVersion = 4;
constexpr size_t kPlaneSweepBytesPerPixel = 200;

uint32_t HashForest(const Forest& forest) {
  uint32_t hash = HashUint32(static_cast<uint32_t>(forest.bias));
  const auto add_bytes = [&](std::span<const uint8_t> bytes) {
    for (const uint8_t byte : bytes) hash = HashUint32(hash + byte + 1);
  };
  for (const ObliviousTree& tree : forest.trees) {
    add_bytes(tree.features);
    add_bytes(tree.thresholds);
    add_bytes(tree.leaves);
  }
  return hash;
}

class PlaneSweepEstimator final : public DepthEstimator {
 public:
  PlaneSweepEstimator(std::function<StereoBackend&()> get_backend, DepthOptions options)
      : get_backend_(std::move(get_backend)), options_(std::move(options)) {}

  std::string GetIdentity() const override {
    const EngineOptions& engine = options_.engine;
    const SgmPenalties& penalties = engine.penalties;
    return std::format(
        "plane-sweep version={} weights={:08x} device=any seed_method={} slant_prior={} "
        "expand_patches={} sweep_half_resolution={} method={} path_count={} p1={} p2={} "
        "p2_at_edge={} edge_scale={} max_cell_count={}",
        kPlaneSweepVersion, engine.forest != nullptr ? HashForest(*engine.forest) : 0,
        std::to_underlying(options_.seed_method), options_.should_use_slant_prior,
        options_.should_expand_patches, options_.should_sweep_half_resolution,
        std::to_underlying(engine.method), engine.path_count, penalties.p1, penalties.p2,
        penalties.p2_at_edge, penalties.edge_scale, engine.max_cell_count);
  }

  size_t EstimateMemoryBytes(size_t pixel_count) const override {
    return kPlaneSweepBytesPerPixel * pixel_count;
  }

  DepthMap EstimateDepth(std::span<const LazyColorView> views,
                         InverseDepthRange inverse_depth_range,
                         DepthResolution resolution) const override {
    std::vector<LazyGrayView> gray_views;
    gray_views.reserve(views.size());
    for (const LazyColorView& view : views) {
      gray_views.push_back(ToLazyGrayView(view, resolution.pyramid_level));
    }
    DepthOptions options = options_;
    options.should_sweep_half_resolution |= resolution.should_search_half_resolution;
    return GetBackend().EstimateDepth(gray_views, inverse_depth_range, options);
  }

 private:
  StereoBackend& GetBackend() const {
    const std::scoped_lock lock(mutex_);
    if (backend_ == nullptr) backend_ = &get_backend_();
    return *backend_;
  }

  std::function<StereoBackend&()> get_backend_;
  DepthOptions options_;
  mutable std::mutex mutex_;
  mutable StereoBackend* backend_ = nullptr;  // Guarded by `mutex_`.
};

}  // namespace

std::unique_ptr<DepthEstimator> CreatePlaneSweepEstimator(
    std::function<StereoBackend&()> get_backend, DepthOptions options) {
  return std::make_unique<PlaneSweepEstimator>(std::move(get_backend), std::move(options));
}

}  // namespace relievo
