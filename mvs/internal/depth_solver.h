#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "mvs/internal/corner_matching.h"
#include "mvs/internal/depth_refinement.h"
#include "relievo/core/pyramid.h"
#include "relievo/mvs/depth.h"
#include "relievo/mvs/slant_prior.h"
#include "relievo/stereo/gradient_integration.h"

// The implementation of `EstimateDepth` for any `Backend`.

namespace relievo {

// Throws if `source_count` exceeds `kMaxSourceCount`. Defined out of line, because nvcc cannot
// compile relievo/core/error.h.
void CheckSourceCount(size_t source_count);

// Prepares `pair` to guide the next pyramid level: takes the `merged` depth where that is more
// confident, and rebases the labels from `old_surface` onto `new_surface`.
template <typename Backend>
void PropagateMergedDepth(const BasicMergedDepth<Backend>& merged,
                          ImageSpan<const float> old_surface, ImageSpan<const float> new_surface,
                          BasicPairLabels<Backend>& pair) {
  constexpr int kUnambiguousConfidence = 200;
  const LabelMapView labels(&pair.label_map);
  const ImageSpan<const float> inverse_depth = merged.inverse_depth.pixels();
  const ImageSpan<const uint8_t> confidence = merged.confidence.pixels();
  const float labels_per_inverse_depth = 1 / pair.inverse_depth_step;
  Backend::ForEachPixel(
      old_surface.width, old_surface.height, [=] RELIEVO_DEVICE_LAMBDA(int x, int y) {
        const float label_offset =
            (new_surface(x, y) - old_surface(x, y)) * labels_per_inverse_depth;
        const bool is_more_confident = confidence(x, y) > labels.confidence(x, y);
        const float label =
            is_more_confident ? (inverse_depth(x, y) - new_surface(x, y)) * labels_per_inverse_depth
                              : labels.label(x, y) - label_offset;
        const bool is_unambiguous =
            (is_more_confident && confidence(x, y) > kUnambiguousConfidence) ||
            std::isnan(labels.second_best_label(x, y));
        labels.second_best_label(x, y) =
            is_unambiguous ? label : labels.second_best_label(x, y) - label_offset;
        labels.label(x, y) = label;
        if (is_more_confident) labels.confidence(x, y) = confidence(x, y);
      });
}

// Converts `offsets` from `surface` to absolute inverse depths, in place.
template <typename Backend>
void AddSurface(ImageSpan<const float> surface, Image<float, Backend>& offsets) {
  const ImageSpan<float> output = offsets.pixels();
  Backend::ForEachPixel(output.width, output.height,
                        [=] RELIEVO_DEVICE_LAMBDA(int x, int y) { output(x, y) += surface(x, y); });
}

template <typename Backend>
BasicMergedDepth<Backend> CopyMergedDepth(const BasicMergedDepth<Backend>& merged) {
  const int width = merged.confidence.width(), height = merged.confidence.height();
  BasicMergedDepth<Backend> copy{{width, height}, {width, height}};
  const ImageSpan<const float> inverse_depth = merged.inverse_depth.pixels();
  const ImageSpan<const uint8_t> confidence = merged.confidence.pixels();
  const ImageSpan<float> output_inverse_depth = copy.inverse_depth.pixels();
  const ImageSpan<uint8_t> output_confidence = copy.confidence.pixels();
  Backend::ForEachPixel(width, height, [=] RELIEVO_DEVICE_LAMBDA(int x, int y) {
    output_inverse_depth(x, y) = inverse_depth(x, y);
    output_confidence(x, y) = confidence(x, y);
  });
  return copy;
}

template <typename Backend>
class DepthSolver {
 public:
  DepthSolver(const BasicGrayView<Backend>& reference,
              NonDeducedSpan<BasicGrayView<Backend>> sources, InverseDepthRange inverse_depth_range,
              const DepthOptions& options)
      : options_(options), reference_pyramid_(reference) {
    CheckSourceCount(sources.size());
    for (const BasicGrayView<Backend>& source : sources) {
      const std::optional<SweepPlan> plan =
          PlanSweep(reference.view, source.view, inverse_depth_range);
      if (!plan) continue;
      plans_.push_back(*plan);
      source_pyramids_.emplace_back(source);
    }
    pairs_.resize(std::min<size_t>(plans_.size(), kMaxSweptSourceCount));
    swept_plans_ = std::span(plans_).first(pairs_.size());
    for (const SweepPlan& plan : swept_plans_) {
      coarsest_level_ = std::max(coarsest_level_,
                                 FindLevelForLabelCount(plan.label_range, kMaxCoarsestLabelCount));
    }
    if (coarsest_level_ > kFirstSmallLevel) --coarsest_level_;
  }

  BasicDepthMap<Backend> Solve() {
    const PinholeCamera camera = reference_pyramid_.GetLevel(0).view.camera;
    if (plans_.empty()) {
      return {{camera.width, camera.height, 0},
              {camera.width, camera.height, 0},
              {camera.width, camera.height, {}}};
    }
    BasicDepthMap<Backend> depth_map = ToDepthMap(
        options_.seed_method == SeedMethod::kPlaneSweep ? RunPlaneSweep() : ExpandCornerSeeds(),
        camera);
    depth_map.coarser_levels = std::move(coarser_levels_);
    return depth_map;
  }

 private:
  struct SweptLevel {
    BasicReferenceImage<Backend> reference;
    PaddedImage<float, Backend> surface;
    std::vector<BasicSourceImage<Backend>> sources;
    BasicMergedDepth<Backend> merged;
  };

  static constexpr int kMaxCoarsestLabelCount = 80;
  // From this level on, twice as many labels cost little, and keep objects of half the size.
  static constexpr int kFirstSmallLevel = 3;
  static constexpr int kMinSearchRangeConfidence = 90;
  // A level of less than this focal length resolves too little depth at any baseline.
  static constexpr double kMinFocalLengthPx = 30;
  static constexpr int kMinLevelSizePx = 16;
  // The consistency check rejects the outliers of the coarser levels, where foliage has a low NCC.
  static constexpr RefinementOptions kCoarseRefinement{1, 5, 0};
  // Below this focal length, most intensity edges are texture and not depth discontinuities, and a
  // rough surface matches only with stronger regularization.
  static constexpr double kSmoothFocalLengthPx = 150;
  static constexpr SgmPenalties kSmoothPenalties{.p1 = 36, .p2_at_edge = 150};
  static constexpr int kSweepExpansionRoundCount = 8;
  static constexpr int kCornerExpansionRoundCount = 60;

  float ComputeMinInverseDepth() const {
    return static_cast<float>(kMinTriangulationAngleRad /
                              std::ranges::max(swept_plans_, {}, &SweepPlan::baseline).baseline);
  }

  // Returns the inverse depth per label, at pyramid `level`, of a pair with the mean baseline.
  float ComputeMeanInverseDepthStep(int level) const {
    float reciprocal_sum = 0;
    for (const SweepPlan& plan : swept_plans_) reciprocal_sum += 1 / plan.inverse_depth_step;
    return std::ldexp(static_cast<float>(swept_plans_.size()) / reciprocal_sum, level);
  }

  BasicSourceImage<Backend> MakeSourceImage(size_t source_index, int level) {
    const BasicGrayView<Backend>& source = source_pyramids_[source_index].GetLevel(level);
    return {{reference_pyramid_.GetLevel(level).view, source.view},
            ToQuads(source.image),
            std::ldexp(plans_[source_index].inverse_depth_step, level)};
  }

  // Returns the last level with a focal length of at least `min_focal_length_px`, or 0.
  int FindLastLevel(double min_focal_length_px) {
    int level = 0;
    for (PinholeCamera camera = reference_pyramid_.GetLevel(0).view.camera.Downsample2x();
         camera.fx >= min_focal_length_px &&
         std::min(camera.width, camera.height) >= kMinLevelSizePx;
         camera = camera.Downsample2x()) {
      ++level;
    }
    return level;
  }

  BasicPatchMap<Backend> RunPlaneSweep() {
    const int last_level = FindLastLevel(kMinFocalLengthPx);
    const int last_sharp_level = std::max(finest_level_, FindLastLevel(kSmoothFocalLengthPx));
    coarser_levels_.resize(last_level);
    // The smooth levels lose small objects, so they are a separate pass that guides no finer level.
    if (last_sharp_level < last_level)
      SweepLevels(last_level, last_sharp_level + 1, kSmoothPenalties);
    SweptLevel swept = SweepLevels(last_sharp_level, finest_level_, options_.engine.penalties);
    pairs_.clear();
    BasicPatchMap<Backend> patches = RefineAndFilterDepth(
        swept.reference, swept.sources, swept.surface, std::move(swept.merged),
        ComputeMeanInverseDepthStep(finest_level_), ComputeMinInverseDepth(), {});
    ExpandSweepSeeds(finest_level_, swept.reference, std::move(swept.sources), patches);
    if (finest_level_ == 0) return patches;
    BasicPatchMap<Backend> fine_patches = RefineAtFullResolution(patches);
    if (finest_level_ <= last_level) StoreCoarserLevel(finest_level_, std::move(patches));
    return fine_patches;
  }

  void StoreCoarserLevel(int level, BasicPatchMap<Backend> patches) {
    coarser_levels_[level - 1] =
        ToDepthMap(std::move(patches), reference_pyramid_.GetLevel(level).view.camera);
  }

  // Sweeps coarse to fine, and returns `end_level`. Stores the levels from `begin_level` to
  // `end_level`, except `finest_level_`.
  SweptLevel SweepLevels(int begin_level, int end_level, const SgmPenalties& penalties) {
    for (int level = std::max(coarsest_level_, begin_level);; --level) {
      const Image<float, Backend>& image = reference_pyramid_.GetLevel(level).image;
      // These levels search their whole range: narrowing it earlier would lose thin structures.
      if (level >= coarsest_level_) {
        surface_ = Image<float, Backend>(image.width(), image.height(), 0);
        surface_range_ = {0, 0};
      }
      SweptLevel swept{BasicReferenceImage<Backend>(image), {surface_, kWindowRadius}};
      swept.sources = SweepPairs(level, swept.reference, swept.surface, penalties);
      swept.merged = MergePairs<Backend>(pairs_);
      AddSurface(swept.surface.pixels(), swept.merged.inverse_depth);
      const float inverse_depth_step = ComputeMeanInverseDepthStep(level);
      if (level > finest_level_ && level <= begin_level) {
        StoreCoarserLevel(level,
                          RefineAndFilterDepth(swept.reference, swept.sources, swept.surface,
                                               CopyMergedDepth(swept.merged), inverse_depth_step,
                                               ComputeMinInverseDepth(), kCoarseRefinement));
      }
      if (level == end_level) return swept;
      if (level > coarsest_level_) continue;
      Image<float, Backend> slant = ComputeSlantSurface(swept.merged, inverse_depth_step);
      if (!options_.should_use_slant_prior) {
        slant = Image<float, Backend>(slant.width(), slant.height(), 0);
      }
      UpsampleToNextLevel(swept.merged, slant, reference_pyramid_.GetLevel(level - 1).image);
    }
  }

  // `sources` holds the swept source views; expansion also uses the remaining ones.
  void ExpandSweepSeeds(int level, const BasicReferenceImage<Backend>& reference,
                        std::vector<BasicSourceImage<Backend>> sources,
                        BasicPatchMap<Backend>& patches) {
    if (!options_.should_expand_patches) return;
    for (size_t i = sources.size(); i < plans_.size(); ++i) {
      sources.push_back(MakeSourceImage(i, level));
    }
    ExpandPatches(reference, sources, ComputeMeanInverseDepthStep(level), ComputeMinInverseDepth(),
                  kSweepExpansionRoundCount, patches);
  }

  BasicPatchMap<Backend> RefineAtFullResolution(const BasicPatchMap<Backend>& coarse_patches) {
    const BasicReferenceImage<Backend> reference(reference_pyramid_.GetLevel(0).image);
    const int width = reference.gray.width(), height = reference.gray.height();
    std::vector<BasicSourceImage<Backend>> sources;
    sources.reserve(plans_.size());
    for (size_t i = 0; i < swept_plans_.size(); ++i) sources.push_back(MakeSourceImage(i, 0));
    const PaddedImage<float, Backend> surface(UpsampleGrid(surface_, 2, width, height),
                                              kWindowRadius);
    BasicPatchMap<Backend> patches = RefineAndFilterDepth(
        reference, sources, surface, UpsamplePatches(coarse_patches, width, height),
        ComputeMeanInverseDepthStep(1), ComputeMinInverseDepth(), {.min_ncc = 0});
    ExpandSweepSeeds(0, reference, std::move(sources), patches);
    return patches;
  }

  BasicPatchMap<Backend> ExpandCornerSeeds() {
    const auto copy_to_host = [](const BasicGrayView<Backend>& gray_view) {
      return GrayView{gray_view.view, Backend::ToHost(gray_view.image)};
    };
    std::vector<GrayView> host_sources;
    std::vector<BasicSourceImage<Backend>> sources;
    for (int i = 0; i < std::ssize(plans_); ++i) {
      host_sources.push_back(copy_to_host(source_pyramids_[i].GetLevel(0)));
      sources.push_back(MakeSourceImage(i, 0));
    }
    Image<float> seed_inverse_depth =
        MatchCorners(copy_to_host(reference_pyramid_.GetLevel(0)), host_sources, plans_);
    const int width = seed_inverse_depth.width(), height = seed_inverse_depth.height();
    Image<uint8_t> seed_confidence =
        TransformImage(seed_inverse_depth, [](float inverse_depth) -> uint8_t {
          return inverse_depth > 0 ? PatchRound::kUnscoredConfidence : 0;
        });
    BasicPatchMap<Backend> patches{
        {Backend::FromHost(std::move(seed_inverse_depth)), {width, height, 0}, {width, height, 0}},
        Backend::FromHost(std::move(seed_confidence))};
    ExpandPatches(BasicReferenceImage<Backend>(reference_pyramid_.GetLevel(0).image), sources,
                  ComputeMeanInverseDepthStep(0), ComputeMinInverseDepth(),
                  kCornerExpansionRoundCount, patches);
    SmoothPatches(ComputeMeanInverseDepthStep(0), patches);
    return patches;
  }

  // Updates `pairs_` for pyramid `level`, and returns the images of the swept source views.
  std::vector<BasicSourceImage<Backend>> SweepPairs(int level,
                                                    const BasicReferenceImage<Backend>& reference,
                                                    const PaddedImage<float, Backend>& surface,
                                                    const SgmPenalties& penalties) {
    std::vector<BasicSourceImage<Backend>> sources;
    Backend::RunBatched(static_cast<int>(swept_plans_.size()), [&](int i) {
      const float inverse_depth_step =
          sources.emplace_back(MakeSourceImage(i, level)).inverse_depth_step;
      const auto costs = MakeSweepCosts(reference, sources.back(), surface);
      EngineOptions engine_options = options_.engine;
      engine_options.penalties = penalties;
      if constexpr (std::is_same_v<Backend, Cpu>) {
        if (options_.candidate_callback && level == 0) {
          engine_options.candidate_callback = [&](const CandidateRow& row) {
            options_.candidate_callback(row, surface_, inverse_depth_step);
          };
        }
      }
      LabelRange label_range = plans_[i].label_range.ScaleToLevel(level);
      label_range.first -= static_cast<int>(surface_range_.max / inverse_depth_step);
      label_range.last -= static_cast<int>(surface_range_.min / inverse_depth_step);
      const BasicLabelMap<Backend>* coarse_labels =
          level < coarsest_level_ ? &pairs_[i].label_map : nullptr;
      pairs_[i] = {MatchLevel(costs,
                              SelectSearchRanges(costs, label_range, coarse_labels,
                                                 kMinSearchRangeConfidence),
                              engine_options, {coarse_labels}),
                   inverse_depth_step};
      // Only a finer level would read the second-best labels.
      if (level == finest_level_) pairs_[i].label_map.second_best_label = {};
    });
    return sources;
  }

  // Upsamples `slant` to the size of `next_image` as the new `surface_`, and rebases `pairs_`.
  void UpsampleToNextLevel(const BasicMergedDepth<Backend>& merged,
                           const Image<float, Backend>& slant,
                           const Image<float, Backend>& next_image) {
    const Image<float, Backend> new_surface =
        UpsampleGrid(slant, kSlantCellSizePx, surface_.width(), surface_.height());
    Backend::RunBatched(static_cast<int>(pairs_.size()), [&](int i) {
      PropagateMergedDepth(merged, surface_.pixels(), new_surface.pixels(), pairs_[i]);
    });
    surface_ = UpsampleGrid(slant, 2 * kSlantCellSizePx, next_image.width(), next_image.height());
    surface_range_ = std::ranges::minmax(Backend::ToHost(slant));
  }

  const DepthOptions& options_;
  Pyramid<BasicGrayView<Backend>> reference_pyramid_;
  std::vector<Pyramid<BasicGrayView<Backend>>> source_pyramids_;
  std::vector<SweepPlan> plans_;            // One per element of `source_pyramids_`.
  std::span<const SweepPlan> swept_plans_;  // A prefix of `plans_`.
  std::vector<BasicPairLabels<Backend>> pairs_;
  std::vector<BasicDepthMap<Backend>> coarser_levels_;
  Image<float, Backend> surface_;  // The inverse depth of label 0.
  std::ranges::min_max_result<float> surface_range_{0, 0};
  int finest_level_ = options_.should_sweep_half_resolution ? 1 : 0;  // The last swept level.
  int coarsest_level_ = finest_level_;
};

}  // namespace relievo
