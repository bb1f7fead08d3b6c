#include "stereo/src/label_selection.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "relievo/stereo/classifiers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/src/label_selection.cc"
#include <hwy/foreach_target.h>

#include "stereo/internal/ranking-inl.h"
#include "stereo/src/gather-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

// Selects labels for one pixel row of one tile at a time.
class RowLabelSelector {
 public:
  RowLabelSelector(const CostSource& cost_source, const EngineOptions& options,
                   const MatchingPriors& priors, const Image<int>* fixed_labels,
                   LabelMap& label_map)
      : guide_(cost_source.GetGuideImage()),
        options_(options),
        priors_(priors),
        fixed_labels_(fixed_labels),
        label_map_(label_map) {}

  void ProcessRow(const SlabLayout::Tile& tile, int y, int epipole_octant,
                  const TileRowCosts& row) {
    labels_ = tile.labels;
    intervals_ = tile.intervals;
    x_ = tile.x;
    y_ = y;
    width_ = std::min(kTileSize, guide_.width() - x_);
    if (options_.method == MatchingMethod::kBlock) {
      SumVolumes<1>({row.matching_costs}, row.label_count);
    } else if (options_.path_count == 4) {
      SumVolumes<4>({row.path_costs[0], row.path_costs[2], row.path_costs[4], row.path_costs[6]},
                    row.label_count);
    } else {
      SumVolumes<8>(row.path_costs, row.label_count);
    }
    if (UsesClassifier(options_.method)) {
      SelectByClassifier(row, epipole_octant);
    } else if (fixed_labels_ != nullptr) {
      RefineFixedLabels();
    } else {
      SelectByMinimumCost();
    }
  }

 private:
  // `label_index` ranges from -1 to the label count, inclusive.
  int16_t* GetCostSums(int label_index) { return &cost_sums_[(label_index + 1) * kTileSize]; }

  // Sums `volumes` and finds the minimizing label and its uniqueness margin.
  template <int kVolumeCount>
  void SumVolumes(std::array<const uint8_t*, kVolumeCount> volumes, int label_count) {
    for (int x = 0; x < kTileSize; x += kWordLanes) {
      const Words max_value = SplatWord(INT16_MAX);
      // `lagged_min_sum` is the minimum over the label indices up to i - 2.
      Words min_sum = max_value, second_min_sum = max_value, previous_sum = max_value,
            lagged_min_sum = max_value;
      Words best_index = SplatWord(0), label_index = SplatWord(0);
      auto is_previous_best = max_value < max_value;  // False in every lane.
      for (int i = 0; i < label_count; ++i) {
        Words sum = LoadWords(volumes[0] + i * kTileSize + x);
        for (int volume = 1; volume < kVolumeCount; ++volume)
          sum += LoadWords(volumes[volume] + i * kTileSize + x);
        StoreWords(sum, GetCostSums(i) + x);
        const auto is_best = sum < min_sum;
        second_min_sum = hn::IfThenElse(
            is_best, lagged_min_sum,
            hn::IfThenElse(is_previous_best, second_min_sum, hn::Min(second_min_sum, sum)));
        best_index = hn::IfThenElse(is_best, label_index, best_index);
        min_sum = hn::Min(min_sum, sum);
        lagged_min_sum = hn::Min(lagged_min_sum, previous_sum);
        previous_sum = sum;
        is_previous_best = is_best;
        label_index += SplatWord(1);
      }
      // Mirrors the sums at both ends, so that subpixel refinement stays within the search range.
      StoreWords(LoadWords(GetCostSums(std::min(1, label_count - 1)) + x), GetCostSums(-1) + x);
      StoreWords(LoadWords(GetCostSums(std::max(0, label_count - 2)) + x),
                 GetCostSums(label_count) + x);
      StoreWords(best_index, &candidates_.label_indices[0][x]);
      StoreWords(ComputeUniquenessMargin(min_sum, second_min_sum, kVolumeCount),
                 &candidates_.features[kSgmMargin][x]);
    }
  }

  // Writes the subpixel labels for `label_indices` as both the best and the second-best label.
  void WriteLabels(const FeatureRow& label_indices) {
    alignas(64) std::array<int32_t, kTileSize> integer_labels, lower_deltas, upper_deltas;
    for (int x = 0; x < kTileSize; ++x) {
      const int16_t* sum = GetCostSums(label_indices[x]) + x;
      integer_labels[x] = labels_[label_indices[x]];
      lower_deltas[x] = sum[-kTileSize] - *sum;
      upper_deltas[x] = sum[kTileSize] - *sum;
    }
    for (int x = 0; x < width_; x += kFloatLanes) {
      const Floats label =
          RefineSubpixel(hn::Load(kI, &integer_labels[x]), hn::Load(kI, &lower_deltas[x]),
                         hn::Load(kI, &upper_deltas[x]));
      StoreFloats(label, &label_map_.label(x_ + x, y_), width_ - x);
      StoreFloats(label, &label_map_.second_best_label(x_ + x, y_), width_ - x);
    }
  }

  void SelectByMinimumCost() {
    WriteLabels(candidates_.label_indices[0]);
    std::copy_n(candidates_.features[kSgmMargin].data(), width_, &label_map_.confidence(x_, y_));
  }

  // Where a fixed label disagrees with SGM, it has no confidence and SGM's is the second-best
  // label.
  void RefineFixedLabels() {
    FeatureRow label_indices{};
    for (int x = 0; x < width_; ++x) {
      label_indices[x] = static_cast<uint8_t>(
          std::ranges::lower_bound(labels_, (*fixed_labels_)(x_ + x, y_)) - labels_.begin());
    }
    WriteLabels(label_indices);
    for (int x = 0; x < width_; ++x) {
      const int sgm_label = labels_[candidates_.label_indices[0][x]];
      const bool is_consistent = std::abs(labels_[label_indices[x]] - sgm_label) <= 1;
      label_map_.confidence(x_ + x, y_) = is_consistent ? candidates_.features[kSgmMargin][x] : 0;
      if (!is_consistent) label_map_.second_best_label(x_ + x, y_) = static_cast<float>(sgm_label);
    }
  }

  void ComputeCoarseFeatures() {
    FeatureRow& confidence = candidates_.features[kCoarseConfidence];
    confidence.fill(0);
    candidates_.coarse_index.fill(kInvalidLabelIndex);
    if (priors_.coarse == nullptr) return;
    alignas(64) std::array<int16_t, kTileSize> upscaled_labels{};
    const float* coarse_labels = &priors_.coarse->label(x_ / 2, y_ / 2);
    const uint8_t* coarse_confidences = &priors_.coarse->confidence(x_ / 2, y_ / 2);
    for (int x = 0; x < width_; x += 2) {
      upscaled_labels[x] = upscaled_labels[x + 1] =
          static_cast<int16_t>(UpscaleCoarseLabel(coarse_labels[x / 2], labels_[0]));
      confidence[x] = confidence[x + 1] = coarse_confidences[x / 2];
    }
    // The index of an upscaled label is the number of the tile's labels that are less than it.
    for (int x = 0; x < kTileSize; x += kWordLanes) {
      const Words upscaled_label = LoadWords(&upscaled_labels[x]);
      Words label_index = SplatWord(0);
      for (const SlabLayout::LabelInterval interval : intervals_) {
        const Words offset_in_interval =
            upscaled_label - SplatWord(interval.first - intervals_[0].first);
        label_index += hn::Clamp(offset_in_interval, SplatWord(0), SplatWord(interval.count));
      }
      StoreWords(hn::Min(label_index, SplatWord(kInvalidLabelIndex - 1)),
                 &candidates_.coarse_index[x]);
    }
  }

  void GatherRightViewFeatures(const FeatureRow& label_indices) {
    FeatureRow& offset = candidates_.features[kOffsetFromRightView];
    FeatureRow& confidence = candidates_.features[kRightViewConfidence];
    offset.fill(128);
    confidence.fill(0);
    if (priors_.right_view == nullptr) return;
    const ConstLabelMapView right_view(priors_.right_view);
    for (int x = 0; x < width_; ++x) {
      if (label_indices[x] == kInvalidLabelIndex) continue;
      ComputeRightViewFeatures(right_view, x_ + x, y_, labels_[label_indices[x]], offset[x],
                               confidence[x]);
    }
  }

  void InvokeCandidateCallback(const FeatureRow& label_indices) {
    std::array<float, kTileSize> labels;
    for (int x = 0; x < kTileSize; ++x) {
      labels[x] = label_indices[x] == kInvalidLabelIndex || x >= width_
                      ? NAN
                      : static_cast<float>(labels_[label_indices[x]]);
    }
    options_.candidate_callback({x_, y_, candidates_.features, labels});
  }

  // Scores each pixel's candidate with `rank`. Returns false if no pixel has such a candidate.
  bool ScoreCandidates(const TileRowCosts& row, int rank, ScoreRow& scores) {
    const FeatureRow& label_indices = candidates_.label_indices[rank];
    uint8_t begin_index = kInvalidLabelIndex;
    uint8_t end_index = 0;
    for (const uint8_t label_index : label_indices) {
      begin_index = std::min(begin_index, label_index);
      // `kInvalidLabelIndex` + 1 wraps around to 0.
      end_index = std::max(end_index, static_cast<uint8_t>(label_index + 1));
    }
    if (begin_index == kInvalidLabelIndex) return false;
    for (int x = 0; x < kTileSize; x += kByteLanes) {
      GatherCostFeatures(row, rank, begin_index, end_index - 1, x, candidates_);
    }
    GatherRightViewFeatures(label_indices);
    if (options_.candidate_callback) InvokeCandidateCallback(label_indices);
    if (options_.method == MatchingMethod::kForest) {
      EvaluateForest(*options_.forest, candidates_.features.data(), scores);
    } else if (options_.method == MatchingMethod::kSvm) {
      EvaluateSvm(GetCandidateSvm(), candidates_.features.data(), scores);
    } else {
      EvaluateMlp(GetCandidateMlp(), candidates_.features.data(), scores);
    }
    return true;
  }

  void SelectByClassifier(const TileRowCosts& row, int epipole_octant) {
    for (int x = 0; x < kTileSize; x += kByteLanes) {
      FindProposals(row, x, candidates_);
      SelectAlternativeCandidates(x, candidates_);
      ComputeImageFeatures(guide_.At(x_ + x, y_), guide_.stride(), epipole_octant, x, candidates_);
    }
    ComputeCoarseFeatures();

    ScoreRow best_scores, scores, second_scores;
    FeatureRow best_indices = candidates_.label_indices[0];
    FeatureRow second_indices = best_indices;
    second_scores.fill(INT16_MIN);
    ScoreCandidates(row, 0, best_scores);
    int rank = 1;
    for (; rank < kCandidateCount && ScoreCandidates(row, rank, scores); ++rank) {
      for (int x = 0; x < kTileSize; x += kWordLanes) {
        TopTwoCandidates top_two{LoadWords(&best_scores[x]), LoadWords(&best_indices[x]),
                                 LoadWords(&second_scores[x]), LoadWords(&second_indices[x])};
        top_two.AddCandidate(LoadWords(&scores[x]), LoadWords(&candidates_.label_indices[rank][x]));
        StoreWords(top_two.best_score, &best_scores[x]);
        StoreWords(top_two.best_index, &best_indices[x]);
        StoreWords(top_two.second_score, &second_scores[x]);
        StoreWords(top_two.second_index, &second_indices[x]);
      }
    }
    WriteLabels(best_indices);
    std::transform(best_scores.begin(), best_scores.begin() + width_,
                   &label_map_.confidence(x_, y_), std::cref(ConfidenceTable::GetInstance()));
    for (int x = 0; rank > 1 && x < width_; ++x) {
      if (second_scores[x] > kSecondBestScoreThreshold) {
        label_map_.second_best_label(x_ + x, y_) = static_cast<float>(labels_[second_indices[x]]);
      }
    }
  }

  const PaddedImage<uint8_t>& guide_;
  const EngineOptions& options_;
  const MatchingPriors& priors_;
  const Image<int>* fixed_labels_;
  LabelMap& label_map_;

  // The state of the current row.
  std::span<const int> labels_;
  std::span<const SlabLayout::LabelInterval> intervals_;
  int x_ = 0;
  int y_ = 0;
  int width_ = 0;
  Candidates candidates_{};
  alignas(64) std::array<int16_t, size_t{kMaxTileLabels + 2} * kTileSize> cost_sums_{};
};

void SelectLabelsKernel(const CostSource& cost_source, const SlabLayout& layout,
                        const SlabVolumes& volumes, const EngineOptions& options,
                        const MatchingPriors& priors, const Image<int>* fixed_labels,
                        LabelMap& label_map) {
  std::vector<int> epipole_octants;
  epipole_octants.reserve(layout.tiles.size());
  for (const auto& tile : layout.tiles)
    epipole_octants.push_back(cost_source.GetEpipoleOctant(tile.x, layout.y));
  RowLabelSelector selector(cost_source, options, priors, fixed_labels, label_map);
  for (int y = 0; y < std::min(kTileSize, label_map.label.height() - layout.y); ++y) {
    for (size_t tile_index = 0; tile_index < layout.tiles.size(); ++tile_index) {
      const SlabLayout::Tile& tile = layout.tiles[tile_index];
      const ptrdiff_t offset = y * layout.row_stride + tile.offset;
      const int epipole_octant = UsesClassifier(options.method) ? epipole_octants[tile_index] : 0;
      TileRowCosts row{volumes.matching_costs + offset, {}, tile.label_count()};
      for (int path = 0; path < kPathCount; ++path) {
        const uint8_t* path_costs = volumes.path_costs[(path + epipole_octant) % kPathCount];
        row.path_costs[path] = path_costs ? path_costs + offset : nullptr;
      }
      selector.ProcessRow(tile, layout.y + y, epipole_octant, row);
    }
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(SelectLabelsKernel);

void SelectLabels(const CostSource& cost_source, const SlabLayout& layout,
                  const SlabVolumes& volumes, const EngineOptions& options,
                  const MatchingPriors& priors, const Image<int>* fixed_labels,
                  LabelMap& label_map) {
  HWY_DYNAMIC_DISPATCH(SelectLabelsKernel)(cost_source, layout, volumes, options, priors,
                                           fixed_labels, label_map);
}

}  // namespace relievo
#endif
