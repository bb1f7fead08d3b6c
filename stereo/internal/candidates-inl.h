// SGM-Forest's label candidates and their features.
// Highway includes this header once per target, hence the toggled include guard.
#if defined(RELIEVO_STEREO_CANDIDATES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_STEREO_CANDIDATES_INL_H_
#undef RELIEVO_STEREO_CANDIDATES_INL_H_
#else
#define RELIEVO_STEREO_CANDIDATES_INL_H_
#endif

#include "relievo/stereo/engine.h"
#include "stereo/internal/engine_common.h"
#include "stereo/internal/integer_vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

constexpr int kPathCount = 8;
constexpr int kCandidateCount = 3;
constexpr int kInvalidLabelIndex = kMaxTileLabels;

// The forest's features. A path's proposal is the label that minimizes its cost, and the SGM label
// minimizes the sum over all paths. An excess is a cost minus the minimum of that cost over the
// labels. Offsets are stored as 128 + difference. No feature depends on the label count.
enum CandidateFeature {
  kPathExcess = 0,                             // One per path.
  kProposalOffset = kPathExcess + kPathCount,  // One per path: its proposal minus the candidate.
  kMeanPathExcess = kProposalOffset + kPathCount,
  kMaxPathExcess,
  kMeanPathExcessOverSgm,
  kVoteCount,  // Number of proposals within 1 label of the candidate.
  kMatchingCost,
  kMatchingCostExcess,
  kMatchingCostOffsetFromSgm,
  kOffsetFromSgm,
  kRank,
  kOffsetFromCoarse,
  kOffsetFromRightView,
  kRightViewConfidence,
  // The remaining features are shared by all candidates of a pixel.
  kSgmMargin,
  kSgmVoteCount,
  kMinMatchingCost,
  kMeanPathMinimum,
  kCoarseConfidence,
  kGradientAlongEpipolarLine,
  kGradientAcrossEpipolarLine,
  kIntensity,
};
static_assert(kIntensity + 1 == kCandidateFeatureCount);

// The candidates of one tile row. Labels are stored as indices into the tile's label list.
struct Candidates {
  std::array<FeatureRow, kCandidateCount> label_indices;  // By rank; rank 0 is the SGM label.
  std::array<FeatureRow, kPathCount> proposal_indices;
  FeatureRow coarse_index;
  FeatureRow sgm_matching_cost;
  FeatureRow sgm_mean_path_excess;
  std::array<FeatureRow, kCandidateFeatureCount> features;
};

HWY_INLINE Bytes ComputeMeanOf8(const Bytes* values) {
  using hn::AverageRound;
  return AverageRound(
      AverageRound(AverageRound(values[0], values[1]), AverageRound(values[2], values[3])),
      AverageRound(AverageRound(values[4], values[5]), AverageRound(values[6], values[7])));
}

// Returns 255 (-1 modulo 256) where label indices `a` and `b` differ by at most 1, otherwise 0.
HWY_INLINE Bytes ComputeAgreementMask(Bytes a, Bytes b) {
  return hn::VecFromMask(
      kByteTag, hn::SaturatedSub(ComputeAbsDiff(a, b), SplatByte(1)) == hn::Zero(kByteTag));
}

// Sets each candidate after rank 0 to the proposal with the most votes among those that differ
// from all earlier candidates by more than 1 label.
HWY_INLINE void SelectAlternativeCandidates(int x, Candidates& candidates) {
  Bytes proposals[kPathCount], vote_counts[kPathCount];
  for (int i = 0; i < kPathCount; ++i) {
    proposals[i] = LoadBytes(&candidates.proposal_indices[i][x]);
    vote_counts[i] = SplatByte(1);
    for (int j = 0; j < i; ++j) {
      const Bytes agreement_mask = ComputeAgreementMask(proposals[i], proposals[j]);
      vote_counts[i] = vote_counts[i] - agreement_mask;
      vote_counts[j] = vote_counts[j] - agreement_mask;
    }
  }
  for (int rank = 1; rank < kCandidateCount; ++rank) {
    const Bytes previous_candidate = LoadBytes(&candidates.label_indices[rank - 1][x]);
    Bytes best_proposal = SplatByte(kInvalidLabelIndex);
    Bytes best_vote_count = hn::Zero(kByteTag);
    for (int i = 0; i < kPathCount; ++i) {
      vote_counts[i] =
          hn::AndNot(ComputeAgreementMask(proposals[i], previous_candidate), vote_counts[i]);
      const Bytes max_vote_count = hn::Max(vote_counts[i], best_vote_count);
      best_proposal =
          hn::IfThenElse(max_vote_count == best_vote_count, best_proposal, proposals[i]);
      best_vote_count = max_vote_count;
    }
    StoreBytes(best_proposal, &candidates.label_indices[rank][x]);
  }
}

// Computes the features that derive from the `matching_cost` and the `path_excesses` of the
// candidate with `rank`. Path 0 points to the epipole; consecutive paths differ by 45 degrees.
HWY_INLINE void ComputeCostFeatures(Bytes matching_cost, const Bytes* path_excesses, int rank,
                                    int x, Candidates& candidates) {
  const Bytes label_index = LoadBytes(&candidates.label_indices[rank][x]);
  const auto store_feature = [&](int feature, Bytes value)
                                 HWY_ATTR { StoreBytes(value, &candidates.features[feature][x]); };
  Bytes vote_count = hn::Zero(kByteTag);
  Bytes max_excess = hn::Zero(kByteTag);
  for (int path = 0; path < kPathCount; ++path) {
    const Bytes proposal = LoadBytes(&candidates.proposal_indices[path][x]);
    store_feature(kPathExcess + path, path_excesses[path]);
    store_feature(kProposalOffset + path, ComputeBiasedDiff(proposal, label_index));
    vote_count = vote_count - ComputeAgreementMask(proposal, label_index);
    max_excess = hn::Max(max_excess, path_excesses[path]);
  }
  const Bytes mean_excess = ComputeMeanOf8(path_excesses);
  if (rank == 0) {
    StoreBytes(matching_cost, &candidates.sgm_matching_cost[x]);
    StoreBytes(mean_excess, &candidates.sgm_mean_path_excess[x]);
    store_feature(kSgmVoteCount, vote_count);
  }
  store_feature(kMeanPathExcess, mean_excess);
  store_feature(kMaxPathExcess, max_excess);
  store_feature(kMeanPathExcessOverSgm,
                hn::SaturatedSub(mean_excess, LoadBytes(&candidates.sgm_mean_path_excess[x])));
  store_feature(kVoteCount, vote_count);
  store_feature(kMatchingCost, matching_cost);
  store_feature(
      kMatchingCostExcess,
      hn::SaturatedSub(matching_cost, LoadBytes(&candidates.features[kMinMatchingCost][x])));
  store_feature(kMatchingCostOffsetFromSgm,
                ComputeBiasedDiff(matching_cost, LoadBytes(&candidates.sgm_matching_cost[x])));
  store_feature(kOffsetFromSgm,
                ComputeBiasedDiff(label_index, LoadBytes(&candidates.label_indices[0][x])));
  store_feature(kRank, SplatByte(rank));
  const Bytes coarse_index = LoadBytes(&candidates.coarse_index[x]);
  store_feature(kOffsetFromCoarse,
                hn::IfThenElse(coarse_index == SplatByte(kInvalidLabelIndex), SplatByte(128),
                               ComputeBiasedDiff(label_index, coarse_index)));
}

// Computes the intensity and gradient features of `guide_pixel`, which is tile column `x`.
HWY_INLINE void ComputeImageFeatures(const uint8_t* guide_pixel, ptrdiff_t stride,
                                     int epipole_octant, int x, Candidates& candidates) {
  const auto compute_gradient = [&](PathDirection direction) HWY_ATTR {
    const ptrdiff_t offset = direction.dy * stride + direction.dx;
    return ComputeAbsDiff(LoadBytes(guide_pixel + offset), LoadBytes(guide_pixel - offset));
  };
  StoreBytes(compute_gradient(GetPathDirection(epipole_octant)),
             &candidates.features[kGradientAlongEpipolarLine][x]);
  StoreBytes(compute_gradient(GetPathDirection(epipole_octant + 2)),
             &candidates.features[kGradientAcrossEpipolarLine][x]);
  StoreBytes(LoadBytes(guide_pixel), &candidates.features[kIntensity][x]);
}

// Returns 2 * `coarse_label` - `first_label`, rounded and clamped to be nonnegative.
HWY_INLINE int UpscaleCoarseLabel(float coarse_label, int first_label) {
  const float label_offset = 2 * coarse_label - static_cast<float>(first_label) + 0.5F;
  return static_cast<int>(label_offset > 0 ? label_offset : 0);
}

// Computes the left-right consistency features of `label` at left pixel (`x`, `y`). `offset` is
// 128 + 2 * (right label - `label`).
HWY_INLINE void ComputeRightViewFeatures(const ConstLabelMapView& right_view, int x, int y,
                                         int label, uint8_t& offset, uint8_t& confidence) {
  const int right_x = x - label;
  if (right_x < 0 || right_x >= right_view.label.width) {
    offset = 255;  // Equivalent to an occlusion by a much nearer surface.
    return;
  }
  const float unclamped_offset =
      128.5F + 2 * (right_view.label(right_x, y) - static_cast<float>(label));
  offset = static_cast<uint8_t>(std::min(254.0F, std::max(0.0F, unclamped_offset)));
  confidence = right_view.confidence(right_x, y);
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
