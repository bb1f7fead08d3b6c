#pragma once

#include <array>
#include <functional>
#include <utility>

#include "relievo/core/pyramid.h"
#include "relievo/stereo/median_filter.h"
#include "relievo/stereo/pair.h"
#include "stereo/internal/adaptive_penalties.h"
#include "stereo/internal/occlusion.h"

// Coarse-to-fine matching of a rectified pair on either backend. Each step is a function that the
// backend overloads for its image type, found by argument-dependent lookup.

namespace relievo {

using PairMatchFunction = std::function<Disparities(const GrayImage& left, const GrayImage& right)>;

// Validates the input, rescales the intensities if both images are very dark, and calls `match`.
Disparities PreprocessAndMatchPair(const GrayImage& left, const GrayImage& right,
                                   const PairOptions& options, const PairMatchFunction& match);

// Returns the disparity range in `options`, clamped to `width`. If `max_disparity` is unset,
// returns the initial range for automatic estimation. Throws if the range is empty.
LabelRange GetRequestedRange(int width, const PairOptions& options);

// Throws if the aggregation state, 1 byte per column and label, would exceed its size limit.
void CheckDisparityRange(int width, LabelRange range);

// Returns the surfaces from `options.make_prior_surfaces`, or none if it is unset. Throws unless
// they are `width` x `height`.
PriorSurfaces GetRequestedSurfaces(const PairOptions& options, LabelRange range, int width,
                                   int height);

// Warps `surfaces` to `side` and `level`, and invalidates them where `coarse_labels` disagree.
PriorSurfaces PrepareLevelSurfaces(StereoSide side, int level, const PriorSurfaces& surfaces,
                                   Image<float> coarse_labels);

// Returns a full-resolution range that covers the confident labels of `label_map`, which is at
// pyramid `level`, or `initial_range` if too few are confident. `is_min_fixed` keeps the lower
// bound of `initial_range`.
LabelRange ComputeConfidentRange(const LabelMap& label_map, int level, LabelRange initial_range,
                                 bool is_min_fixed);

// Returns true for the methods that run without the median filter and, by default, without a prior.
constexpr bool IsBaselineMethod(MatchingMethod method) {
  return method == MatchingMethod::kBlock || method == MatchingMethod::kSgm;
}

// Returns the typical cost of a correct match in the pairs for which the default penalties were
// tuned.
float GetNominalMatchCost(CostKind kind);

// Returns the finest level at which a search of all of `range` is cheap relative to level 0.
int SelectCoarsestLevel(LabelRange range);

template <typename Backend>
void CalibrateConfidence(const ConfidenceCalibration& calibration,
                         BasicLabelMap<Backend>& label_map) {
  const ConfidenceCalibration table = calibration;
  const LabelMapView view(&label_map);
  Backend::ForEachPixel(
      view.label.width, view.label.height, [=] RELIEVO_DEVICE_LAMBDA(int x, int y) {
        view.confidence(x, y) = view.label(x, y) == INFINITY ? 0 : table[view.confidence(x, y)];
      });
}

template <typename Backend>
class PairMatcher {
 public:
  using BackendImage = Image<float, Backend>;

  PairMatcher(const BackendImage& left, const BackendImage& right, const PairOptions& options)
      : options_(options),
        plane_prior_(options.plane_prior.value_or(
            IsBaselineMethod(options.engine.method) ? PlanePrior::kNone : PlanePrior::kPlanes)),
        pyramids_{Pyramid(left), Pyramid(right)},
        range_(GetRequestedRange(left.width(), options)) {
    if (!options.max_disparity) EstimateRange();
    CheckDisparityRange(left.width(), range_);
    coarsest_level_ = SelectCoarsestLevel(range_);
    prior_surfaces_ = GetRequestedSurfaces(options, range_, left.width(), left.height());
  }

  // The requested or estimated disparity range.
  LabelRange range() const { return range_; }

  BasicDisparities<Backend> Run() {
    const bool should_use_right_view =
        UsesClassifier(options_.engine.method) && options_.should_use_right_view;
    const bool should_match_right = should_use_right_view || options_.should_check_left_right;
    BasicLabelMap<Backend> left, right;
    for (int level = coarsest_level_;; --level) {
      const auto costs = MakeLevelCosts(level, options_.cost);
      Backend::RunBatched(should_match_right ? 2 : 1, [&](int i) {
        if (should_match_right && i == 0) {
          right = MatchView(costs.GetCostSource(StereoSide::kRight), StereoSide::kRight, level,
                            right, nullptr);
        } else {
          left = MatchView(costs.GetCostSource(StereoSide::kLeft), StereoSide::kLeft, level, left,
                           should_use_right_view ? &right : nullptr);
        }
      });
      if (level == 0) {
        return PostprocessLabels(costs.GetCostSource(StereoSide::kLeft).GetGuideImage(),
                                 std::move(left), right);
      }
    }
  }

 private:
  bool IsFilterEnabled() const {
    return !IsBaselineMethod(options_.engine.method) && options_.should_filter;
  }

  auto MakeLevelCosts(int level, CostKind kind) {
    Backend::RunBatched(2, [&](int i) { pyramids_[i].GetLevel(level); });
    return MakeRectifiedCosts(pyramids_[0].GetLevel(level), pyramids_[1].GetLevel(level), kind,
                              options_.describe, options_.decision_network);
  }

  // Narrows `range_` by searching all of it at a coarse level.
  void EstimateRange() {
    const int level = FindLevelForLabelCount(range_, kMaxTileLabels);
    const auto costs = MakeLevelCosts(level, CostKind::kCensus);
    const auto search_ranges = SelectSearchRanges(costs.GetCostSource(StereoSide::kLeft),
                                                  range_.ScaleToLevel(level), nullptr, 0);
    const BasicLabelMap<Backend> right =
        MatchLevel(costs.GetCostSource(StereoSide::kRight), search_ranges, {});
    BasicLabelMap<Backend> left = MatchLevel(costs.GetCostSource(StereoSide::kLeft), search_ranges,
                                             {}, {.right_view = &right});
    ApplyWeightedMedianFilter(costs.GetCostSource(StereoSide::kLeft).GetGuideImage(), left);
    ApplyLeftRightCheck(right, left);
    range_ = ComputeConfidentRange({Backend::ToHost(left.label), Backend::ToHost(left.confidence)},
                                   level, range_, options_.min_disparity.has_value());
  }

  BasicOrientationPrior<Backend> MakeOrientationPrior(StereoSide side, int level,
                                                      const BasicLabelMap<Backend>& coarse,
                                                      int width, int height) const {
    if (prior_surfaces_.empty()) {
      if (plane_prior_ == PlanePrior::kNone) return {};
      return ToOrientationPrior(
          FitPlaneSurfaces(coarse, width, height, plane_prior_ == PlanePrior::kPlanes3d ? 2 : 1));
    }
    PriorSurfaces host_surfaces =
        PrepareLevelSurfaces(side, level, prior_surfaces_, Backend::ToHost(coarse.label));
    BasicPriorSurfaces<Backend> surfaces;
    for (Image<float>& surface : host_surfaces)
      surfaces.push_back(Backend::FromHost(std::move(surface)));
    return ToOrientationPrior(surfaces);
  }

  // Matches one level with `side` as the reference. `coarse` is unused at the coarsest level.
  template <typename CostSourceType>
  BasicLabelMap<Backend> MatchView(const CostSourceType& cost_source, StereoSide side, int level,
                                   const BasicLabelMap<Backend>& coarse,
                                   const BasicLabelMap<Backend>* right_view) const {
    const BasicLabelMap<Backend>* coarse_or_null = level < coarsest_level_ ? &coarse : nullptr;
    // The coarsest level uses no prior: priors are fitted to, or validated against, its result.
    const BasicOrientationPrior<Backend> orientation_prior =
        coarse_or_null
            ? MakeOrientationPrior(side, level, coarse, cost_source.GetGuideImage().width(),
                                   cost_source.GetGuideImage().height())
            : BasicOrientationPrior<Backend>();
    EngineOptions engine_options = options_.engine;
    if (level > 0 || side == StereoSide::kRight) engine_options.candidate_callback = nullptr;
    const auto search_ranges =
        SelectSearchRanges(cost_source, range_.ScaleToLevel(level), coarse_or_null, 0);
    Image<PenaltyTable, Backend> penalties;
    if (level == 0 && coarse_or_null) {
      penalties =
          ComputeAdaptivePenalties(cost_source, search_ranges, coarse, engine_options.penalties,
                                   GetNominalMatchCost(options_.cost));
    }
    BasicLabelMap<Backend> label_map =
        MatchLevel(cost_source, search_ranges, engine_options,
                   {coarse_or_null, right_view, &orientation_prior, penalties.pixels().data});
    if (level == 0) label_map.second_best_label = {};  // Only a finer level would read it.
    if (level == 0 && IsFilterEnabled())
      ApplyWeightedMedianFilter(cost_source.GetGuideImage(), label_map);
    return label_map;
  }

  BasicDisparities<Backend> PostprocessLabels(const PaddedImage<uint8_t, Backend>& guide,
                                              BasicLabelMap<Backend> left,
                                              const BasicLabelMap<Backend>& right) const {
    if (options_.should_check_left_right) ApplyLeftRightCheck(right, left);
    if (options_.should_check_left_right && options_.should_fill_occlusions) {
      FillOcclusions(static_cast<float>(range_.first), left);
      if (IsFilterEnabled()) ApplyWeightedMedianFilter(guide, left);
    }
    if (IsFilterEnabled() && UsesClassifier(options_.engine.method))
      CalibrateConfidence(*options_.confidence_calibration, left);
    return {std::move(left.label), std::move(left.confidence)};
  }

  const PairOptions& options_;
  PlanePrior plane_prior_;
  std::array<Pyramid<BackendImage>, 2> pyramids_;
  LabelRange range_;
  int coarsest_level_ = 0;
  PriorSurfaces prior_surfaces_;
};

}  // namespace relievo
