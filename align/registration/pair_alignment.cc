#include <Eigen/Geometry>
#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <vector>

#include "align/registration/homography_refinement.h"
#include "align/registration/orientation_descriptor.h"
#include "relievo/align/align.h"

namespace relievo {
namespace {

// The parallax and calibration error between two sensors that a homography must tolerate, in pixels
// of the level at which blocks are matched.
constexpr double kMatchStddevPx = 1.5;

// The parameters of one global search. Across modalities few small blocks have their highest peak
// at the true shift, so each block is a sixteenth of the longer side.
struct GlobalSearchOptions {
  int long_side_px, search_radius_px;
  double motion_penalty;
  int hypothesis_count;  // The maximum number of distinct hypotheses that are verified.
};

// The coarser searches cover a wider range, and tolerate more rotation and scale within a block.
constexpr std::array<GlobalSearchOptions, 3> kInitialSearches = {
    {{384, 47, 2, 3}, {192, 31, 1, 2}, {128, 31, 0.5, 1}}};
constexpr GlobalSearchOptions kRestartSearch{192, 31, 0.5, 2};

// Aligns one pair with orientation descriptors: proposes several homographies, selects one at a
// higher resolution, refines it and validates it.
class OrientationAligner {
 public:
  OrientationAligner(const AlignmentPair& pair, uint32_t seed)
      : seed_(seed),
        refiner_(pair),
        fixed_pyramid_(*pair.fixed),
        long_side_px_(std::max(pair.fixed->width(), pair.fixed->height())),
        fine_level_(CreateLevel(std::clamp(long_side_px_, kMinFineLongSidePx, kFineLongSidePx))) {}

  AlignmentResult Run() {
    constexpr int kMaxRestartCount = 3;
    const Eigen::Matrix3d initial_homography = refiner_.moving_from_fixed;
    best_ = {initial_homography};
    for (const GlobalSearchOptions& options : kInitialSearches)
      SearchGlobally(initial_homography, options);
    // Under a large distortion only a part of the image may have been aligned. A search from that
    // result has a smaller distortion to overcome.
    for (int restart = 0; restart < kMaxRestartCount; ++restart) {
      const ScoredHomography previous_best = best_;
      SearchGlobally(previous_best.moving_from_fixed, kRestartSearch);
      if (best_.score == previous_best.score) break;
    }
    refiner_.moving_from_fixed = best_.moving_from_fixed;
    // The blocks match better after the warp, which can reveal a higher maximum nearby.
    refiner_.ApplyUpdate(fine_level_,
                         ComputeBlurredScores(fine_level_, kLargeBlockPx, 15, kMatchStddevPx)
                             .SearchHomography(0, seed_, {2000, 12}));
    return ValidateHomography(RefineToSubpixel());
  }

 private:
  // Smaller images are upsampled, since the validation needs a few hundred blocks.
  static constexpr int kMinFineLongSidePx = 384;

  FixedImageLevel CreateLevel(int long_side_px) {
    FixedImageLevel level(fixed_pyramid_, long_side_px);
    level.descriptors = ComputeOrientationDescriptors(level.image);
    return level;
  }

  BlockScores ComputeScores(const FixedImageLevel& level, int block_size_px, int search_radius_px) {
    return {level.descriptors,
            ComputeOrientationDescriptors(refiner_.WarpToLevel(level), search_radius_px),
            block_size_px, search_radius_px};
  }

  BlockScores ComputeBlurredScores(const FixedImageLevel& level, int block_size_px,
                                   int search_radius_px, double stddev_px) {
    BlockScores scores = ComputeScores(level, block_size_px, search_radius_px);
    scores.BlurScores(stddev_px);
    return scores;
  }

  // Returns the mean distance between the fixed image's corners under `homography` and under the
  // current estimate, relative to the longer side.
  double ComputeRelativeDistance(const Eigen::Matrix3d& homography) {
    const GrayImage& fixed = fixed_pyramid_.GetLevel(0);
    const Eigen::Matrix3d difference = refiner_.moving_from_fixed.inverse() * homography;
    double distance_sum_px = 0;
    for (int i = 0; i < 4; ++i) {
      const Eigen::Vector2d corner(fixed.width() * (i & 1), fixed.height() * (i >> 1));
      distance_sum_px += ((difference * corner.homogeneous()).hnormalized() - corner).norm();
    }
    return distance_sum_px / 4 / long_side_px_;
  }

  // Returns whether one of `homographies` would converge to the same local maximum as the current
  // estimate.
  bool ContainsSimilar(std::span<const Eigen::Matrix3d> homographies) {
    constexpr double kMaxRelativeDistance = 0.015;
    return std::ranges::any_of(homographies, [&](const Eigen::Matrix3d& homography) {
      return ComputeRelativeDistance(homography) < kMaxRelativeDistance;
    });
  }

  // Searches around `initial_homography`, and verifies those of the best hypotheses that are new.
  void SearchGlobally(const Eigen::Matrix3d& initial_homography,
                      const GlobalSearchOptions& options) {
    const FixedImageLevel level = CreateLevel(options.long_side_px);
    refiner_.moving_from_fixed = initial_homography;
    const std::vector<ScoredHomography> updates =
        ComputeBlurredScores(level, options.long_side_px / 16, options.search_radius_px,
                             kMatchStddevPx * options.long_side_px / kMinFineLongSidePx)
            .SearchHypotheses(options.motion_penalty, seed_, {8000, 24});
    std::vector<Eigen::Matrix3d> hypotheses;
    for (const ScoredHomography& update : updates) {
      refiner_.moving_from_fixed = initial_homography;
      refiner_.ApplyUpdate(level, update.moving_from_fixed);
      if (ContainsSimilar(hypotheses)) continue;
      hypotheses.push_back(refiner_.moving_from_fixed);
      if (!ContainsSimilar(verified_hypotheses_)) VerifyHypothesis();
      if (std::ssize(hypotheses) == options.hypothesis_count) break;
    }
  }

  // Optimizes the current estimate at the fine level, and keeps it if it has the highest score.
  void VerifyHypothesis() {
    verified_hypotheses_.push_back(refiner_.moving_from_fixed);
    const ScoredHomography update =
        ComputeBlurredScores(fine_level_, kLargeBlockPx, 11, kMatchStddevPx).OptimizeFromIdentity();
    refiner_.ApplyUpdate(fine_level_, update.moving_from_fixed);
    local_maxima_.push_back({refiner_.moving_from_fixed, update.score});
    if (update.score > best_.score) best_ = local_maxima_.back();
  }

  // Returns false if too few blocks match distinctively, as is usual for thermal images.
  bool RefineToSubpixel() {
    const auto refine_level = [&](const FixedImageLevel& level) {
      return refiner_.RefineFromBlockMatches(ComputeScores(level, kLargeBlockPx, 7), level);
    };
    const bool has_fine_matches = refine_level(fine_level_);
    if (long_side_px_ <= kFineLongSidePx) return has_fine_matches && refine_level(fine_level_);
    const FixedImageLevel finest_level = CreateLevel(std::min(long_side_px_, kFinestLongSidePx));
    if (!refine_level(finest_level)) return has_fine_matches;
    return refine_level(finest_level) || has_fine_matches;
  }

  // The ratio test: returns whether a distant homography scores almost as high as the best.
  bool IsAmbiguous() {
    constexpr double kMinRelativeDistance = 0.04, kMaxScoreRatio = 0.9;
    return std::ranges::any_of(local_maxima_, [&](const ScoredHomography& maximum) {
      return maximum.score > kMaxScoreRatio * best_.score &&
             ComputeRelativeDistance(maximum.moving_from_fixed) > kMinRelativeDistance;
    });
  }

  AlignmentResult ValidateHomography(bool has_enough_matches) {
    constexpr double kMinMeanSignificance =
        8;  // Unrelated images reach about 5, and partial matches 7.
    const BlockScores medium_scores =
        ComputeScores(CreateLevel(kMediumLongSidePx), kLargeBlockPx, 23);
    const double inlier_ratio = medium_scores.ComputeInlierRatio();
    const auto compute_mean_significance = [&] {
      return std::midpoint(
          medium_scores.ComputeZeroShiftSignificance(),
          ComputeScores(fine_level_, kLargeBlockPx, 15).ComputeZeroShiftSignificance());
    };
    return {refiner_.moving_from_fixed, inlier_ratio,
            has_enough_matches ||
                (!IsAmbiguous() && (inlier_ratio >= kMinValidInlierRatio ||
                                    compute_mean_significance() >= kMinMeanSignificance))};
  }

  uint32_t seed_;
  HomographyRefiner refiner_;
  Pyramid<GrayImage> fixed_pyramid_;
  int long_side_px_;
  FixedImageLevel fine_level_;
  std::vector<Eigen::Matrix3d> verified_hypotheses_;
  std::vector<ScoredHomography> local_maxima_;  // One per verified hypothesis.
  ScoredHomography best_;
};

}  // namespace

AlignmentResult AlignImages(const GrayImage& fixed, const GrayImage& moving,
                            const AlignOptions& options) {
  const AlignmentPair pair{&fixed, &moving};
  if (options.should_train) return TrainAndAlignPairs({&pair, 1}, options.seed).alignments[0];
  return OrientationAligner(pair, options.seed).Run();
}

}  // namespace relievo
