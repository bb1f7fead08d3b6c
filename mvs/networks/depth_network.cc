#include "relievo/mvs/depth_network.h"

#include <cmath>
#include <deque>
#include <ranges>

#include "mvs/internal/patch_expansion.h"
#include "mvs/internal/sweep_plan.h"
#include "mvs/networks/tile_sweep.h"
#include "relievo/core/pyramid.h"
#include "relievo/core/statistics.h"
#include "relievo/mvs/depth.h"
#include "relievo/mvs/slant_prior.h"
#include "relievo/stereo/gradient_integration.h"

namespace relievo {
namespace {

// Bounds the memory of the cost volume. A wider range is swept in several parts.
constexpr int kMaxSweepPlaneCount = 64;

using InverseDepthInterval = std::ranges::min_max_result<float>;

// Returns how many times larger the scene appears in `source` than in `reference`.
double ComputeSourceScale(const View& reference, const View& source, float inverse_depth) {
  const Eigen::Vector3d point =
      reference.cam_from_world.Inverse() * Eigen::Vector3d(0, 0, 1 / inverse_depth);
  const double relative_distance = (source.cam_from_world * point).norm() * inverse_depth;
  return source.camera.fx / reference.camera.fx / std::clamp(relative_distance, 0.25, 4.0);
}

// Returns the sweeps that cover `interval`. They overlap, since their outermost labels are invalid.
std::vector<SweepPlanes> SplitIntoSweeps(InverseDepthInterval interval, float inverse_depth_step) {
  constexpr int kMarginPlaneCount = 2;  // At each end.
  const float plane_spacing = kLabelsPerPlane * inverse_depth_step;
  const int covered_count = 1 + static_cast<int>((interval.max - interval.min) / plane_spacing);
  const int sweep_count = 1 + (covered_count - 1) / (kMaxSweepPlaneCount - 2 * kMarginPlaneCount);
  const int plane_count = RoundUpToMultiple(
      1 + (covered_count - 1) / sweep_count + 2 * kMarginPlaneCount, kPlaneCountMultiple);
  std::vector<SweepPlanes> sweeps(sweep_count);
  for (int i = 0; i < sweep_count; ++i) {
    const float center =
        std::lerp(interval.min, interval.max,
                  (static_cast<float>(i) + 0.5F) / static_cast<float>(sweep_count));
    sweeps[i] = {center - plane_spacing * static_cast<float>(plane_count - 1) / 2,
                 inverse_depth_step, plane_count};
  }
  return sweeps;
}

// Fits the normals, and leaves the network's depths unchanged.
DepthMap AddFittedNormals(MergedDepth merged, float inverse_depth_step,
                          const PinholeCamera& camera) {
  const PaddedImage<float> slant(UpsampleGrid(ComputeSlantSurface(merged, inverse_depth_step),
                                              kSlantCellSizePx, camera.width, camera.height),
                                 1);
  const Image<float> weights = TransformImage(
      merged.confidence, [](uint8_t value) { return static_cast<float>(value + 1); });
  LocalPlanes planes =
      FitLocalPlanes(merged.inverse_depth, weights, slant, inverse_depth_step, /*spacing_px=*/2);
  planes.inverse_depth = std::move(merged.inverse_depth);
  return ToDepthMap(PatchMap{std::move(planes), std::move(merged.confidence)}, camera);
}

ColorView LoadColorView(const LazyColorView& lazy_view, int pyramid_level) {
  ColorView color_view{lazy_view.view, lazy_view.load_image()};
  for (int i = 0; i < pyramid_level; ++i) color_view = Downsample2x(color_view);
  return color_view;
}

class NetworkDepthSolver {
 public:
  NetworkDepthSolver(std::span<const LazyColorView> views, InverseDepthRange inverse_depth_range,
                     int pyramid_level, const InferenceFunction& network, TileLimits tile_limits)
      : network_(network), tile_limits_(tile_limits) {
    AddView(LoadColorView(views[0], pyramid_level));
    const View& reference = views_[0].view;
    float labels_per_inverse_depth = 0;
    for (const LazyColorView& source : views.subspan(1)) {
      if (views_.size() > kNetworkSourceCount) break;
      const std::optional<SweepPlan> plan = PlanSweep(reference, source.view, inverse_depth_range);
      if (!plan) continue;
      const double scale = ComputeSourceScale(reference, source.view, inverse_depth_range.median);
      // Aligning a much finer image with the reference would alias.
      AddView(LoadColorView(source, std::max(0, static_cast<int>(std::log2(1.25 * scale)))));
      const float step = plan->inverse_depth_step;
      labels_per_inverse_depth += static_cast<float>(1 / (step * scale));
      interval_ = {std::min(interval_.min, static_cast<float>(plan->label_range.first) * step),
                   std::max(interval_.max, static_cast<float>(plan->label_range.last) * step)};
      min_inverse_depth_ = std::min(min_inverse_depth_,
                                    static_cast<float>(kMinTriangulationAngleRad / plan->baseline));
    }
    if (views_.size() > 1)
      inverse_depth_step_ = static_cast<float>(views_.size() - 1) / labels_per_inverse_depth;
  }

  DepthMap Solve() {
    if (views_.size() == 1) {
      const PinholeCamera& camera = views_[0].view.camera;
      return {{camera.width, camera.height, 0},
              {camera.width, camera.height, 0},
              {camera.width, camera.height, {}}};
    }
    std::vector<DepthMap> coarser_levels(SelectCoarsestLevel());
    const DepthMap* coarser_level = nullptr;
    for (int level = std::ssize(coarser_levels); level > 0; --level) {
      coarser_levels[level - 1] = EstimateLevel(level, coarser_level);
      coarser_level = &coarser_levels[level - 1];
    }
    DepthMap depth_map = EstimateLevel(0, coarser_level);
    depth_map.coarser_levels = std::move(coarser_levels);
    return depth_map;
  }

 private:
  void AddView(ColorView view) { pyramids_.emplace_back(views_.emplace_back(std::move(view))); }

  // Returns the finest level at which one short sweep covers the range, unless it is too small.
  int SelectCoarsestLevel() const {
    constexpr float kMaxLabelCount = 192;
    constexpr int kMinSizePx = 96;
    const PinholeCamera& camera = views_[0].view.camera;
    int level = 0;
    while (interval_.max - interval_.min >
               std::ldexp(kMaxLabelCount * inverse_depth_step_, level) &&
           std::min(camera.width, camera.height) >> (level + 1) >= kMinSizePx) {
      ++level;
    }
    return level;
  }

  // Returns the range of the confident depths of `coarse` in `tile`, or the whole range if there
  // are too few.
  InverseDepthInterval ComputeTileInterval(const DepthMap& coarse, const NetworkTile& tile,
                                           float inverse_depth_step) const {
    constexpr int kMinConfidence = 128;
    constexpr double kOutlierFraction = 0.001;
    constexpr float kMarginLabelCount = 8;
    std::vector<float> inverse_depths;
    size_t pixel_count = 0;
    for (int y = tile.y.begin / 2; y < (tile.y.end + 1) / 2; ++y) {
      for (int x = tile.x.begin / 2; x < (tile.x.end + 1) / 2; ++x, ++pixel_count) {
        if (coarse.confidence(x, y) >= kMinConfidence)
          inverse_depths.push_back(1 / coarse.depth(x, y));
      }
    }
    if (inverse_depths.size() <= pixel_count / 20) return interval_;
    const float margin = kMarginLabelCount * inverse_depth_step;
    return {ComputeQuantile(inverse_depths, kOutlierFraction) - margin,
            ComputeQuantile(inverse_depths, 1 - kOutlierFraction) + margin};
  }

  // Replaces the pixels of `merged` in `tile` at which the sweep of `planes` is more confident.
  void MergeSweep(const ColorView& reference, std::span<const ColorView* const> sources,
                  const NetworkTile& tile, const SweepPlanes& planes, MergedDepth& merged) const {
    // The outermost labels also stand for all depths beyond the sweep.
    constexpr float kMinLabel = kLabelsPerPlane;
    constexpr int kMinConfidence = 25;
    const std::vector<Image<float>> outputs =
        SweepTileByNetwork(reference, sources, tile, planes, network_);
    std::vector<PixelTransfer> transfers;
    transfers.reserve(sources.size());
    for (const ColorView* source : sources) transfers.emplace_back(reference.view, source->view);
    const auto is_visible = [&](int x, int y, float inverse_depth) {
      for (const auto& [source, transfer] : std::views::zip(sources, transfers)) {
        const Eigen::Vector3f point =
            transfer(static_cast<float>(x), static_cast<float>(y), inverse_depth);
        const Eigen::Array2f pixel = point.hnormalized().array() + 0.5F;
        if (point.z() > 0 && (pixel >= 0).all() &&
            (pixel < Eigen::Array2f(source->image.width(), source->image.height())).all()) {
          return true;
        }
      }
      return false;
    };
    Cpu::ForEachPixel(tile.x.end - tile.x.begin, tile.y.end - tile.y.begin, [&](int i, int j) {
      const int x = tile.x.begin + i, y = tile.y.begin + j;
      const float label = outputs[0](x - tile.x.offset, y - tile.y.offset);
      const uint8_t confidence =
          ProbabilityQuantizer()(outputs[1](x - tile.x.offset, y - tile.y.offset));
      const float inverse_depth = planes.ToInverseDepth(label);
      if (confidence >= kMinConfidence && confidence > merged.confidence(x, y) &&
          label > kMinLabel && label < planes.GetMaxLabel() - kMinLabel &&
          inverse_depth > min_inverse_depth_ && is_visible(x, y, inverse_depth)) {
        merged.inverse_depth(x, y) = inverse_depth;
        merged.confidence(x, y) = confidence;
      }
    });
  }

  // `coarse` is null at the coarsest level.
  DepthMap EstimateLevel(int level, const DepthMap* coarse) {
    const ColorView& reference = pyramids_[0].GetLevel(level);
    const PinholeCamera& camera = reference.view.camera;
    std::vector<const ColorView*> sources;
    for (auto& pyramid : pyramids_ | std::views::drop(1))
      sources.push_back(&pyramid.GetLevel(level));
    const float inverse_depth_step = std::ldexp(inverse_depth_step_, level);
    MergedDepth merged{{camera.width, camera.height, 0}, {camera.width, camera.height, 0}};
    for (const NetworkTile& tile :
         SplitIntoNetworkTiles({camera.width, camera.height}, tile_limits_)) {
      const InverseDepthInterval interval =
          coarse != nullptr ? ComputeTileInterval(*coarse, tile, inverse_depth_step) : interval_;
      for (const SweepPlanes& planes : SplitIntoSweeps(interval, inverse_depth_step))
        MergeSweep(reference, sources, tile, planes, merged);
    }
    return AddFittedNormals(std::move(merged), inverse_depth_step, camera);
  }

  const InferenceFunction& network_;
  TileLimits tile_limits_;
  std::deque<ColorView> views_;  // The reference view comes first.
  std::vector<Pyramid<ColorView>> pyramids_;
  InverseDepthInterval interval_{INFINITY, 0};
  float min_inverse_depth_ = INFINITY;
  float inverse_depth_step_ = 0;  // Per label, at level 0.
};

}  // namespace

ModelSignature GetDepthNetworkSignature() {
  return {{"reference", "sources", "projections", "labels"}, {"label", "confidence"}};
}

DepthMap EstimateDepthByNetwork(std::span<const LazyColorView> views,
                                InverseDepthRange inverse_depth_range, int pyramid_level,
                                const InferenceFunction& network, TileLimits tile_limits) {
  return NetworkDepthSolver(views, inverse_depth_range, pyramid_level, network, tile_limits)
      .Solve();
}

}  // namespace relievo
