#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <initializer_list>
#include <ranges>
#include <vector>

#include "align/registration/homography_refinement.h"
#include "relievo/align/align.h"

namespace relievo {
namespace {

// Moving clouds in the sky can cover half of an image and bias the search toward a large
// displacement.
constexpr double kMotionPenalty = 2;

// The state of one image pair during joint training and alignment.
struct TrainingPair {
  explicit TrainingPair(const AlignmentPair& pair)
      : refiner(pair),
        fixed_pyramid(*pair.fixed),
        long_side_px(std::max(pair.fixed->width(), pair.fixed->height())),
        coarse_level(fixed_pyramid, kCoarseLongSidePx),
        medium_level(fixed_pyramid, kMediumLongSidePx),
        fine_level(fixed_pyramid, std::min(kFineLongSidePx, long_side_px)) {}

  HomographyRefiner refiner;
  Pyramid<GrayImage> fixed_pyramid;
  int long_side_px;
  FixedImageLevel coarse_level, medium_level, fine_level;
  double inlier_ratio = 0;
};

// The source of the positive samples for descriptor training.
enum class PositiveSampling { kAugmentedCopy, kCrossImage };

// Alternates between training the descriptor network and updating the homographies.
class JointAligner {
 public:
  JointAligner(std::span<const AlignmentPair> pairs, uint32_t seed)
      : seed_(seed), network_(seed), pairs_(pairs.begin(), pairs.end()) {}

  JointAlignmentResult Run() {
    using enum PositiveSampling;
    constexpr int kStepCount = 40;  // More steps would overfit to the current misalignment.
    // No correspondences are known yet, so the first phase is self-supervised.
    TrainNetwork(
        {&TrainingPair::fine_level, &TrainingPair::medium_level, &TrainingPair::coarse_level},
        kAugmentedCopy, 300);
    // This snapshot was not trained on cross-image samples, so it is not biased toward any
    // homography.
    const DescriptorNetwork validation_network = network_;
    for (TrainingPair& pair : pairs_) InitializeHomography(pair);
    for (int iteration = 0; iteration < 2; ++iteration) {
      TrainNetwork({&TrainingPair::coarse_level, &TrainingPair::medium_level}, kCrossImage,
                   kStepCount);
      for (TrainingPair& pair : pairs_) {
        pair.medium_level.UpdateDescriptors(network_);
        SearchLevel(pair.refiner, pair.medium_level, kMediumBlockPx, IsSinglePair() ? 15 : 7, 0);
      }
    }
    TrainNetwork({&TrainingPair::fine_level}, kCrossImage, kStepCount * (IsSinglePair() ? 1 : 3));
    for (TrainingPair& pair : pairs_) {
      pair.fine_level.UpdateDescriptors(network_);
      SearchLevel(pair.refiner, pair.fine_level, kLargeBlockPx, IsSinglePair() ? 15 : 7,
                  kMotionPenalty / 2);
      pair.refiner.RefineByGaussNewton(network_, pair.fine_level, IsSinglePair() ? 4 : 1);
    }
    if (TrainingPair& pair = pairs_[0];
        IsSinglePair() && pair.long_side_px > 3 * kMediumLongSidePx) {
      pair.fine_level = {pair.fixed_pyramid,
                         std::min<double>(kFinestLongSidePx, pair.long_side_px)};
      TrainNetwork({&TrainingPair::fine_level}, kCrossImage, 2 * kStepCount);
      pair.fine_level.UpdateDescriptors(network_);
      pair.refiner.RefineByGaussNewton(network_, pair.fine_level, 2);
    }
    JointAlignmentResult result{network_.GetWeights()};
    for (TrainingPair& pair : pairs_)
      result.alignments.push_back(RefineAndValidate(pair, validation_network));
    return result;
  }

 private:
  bool IsSinglePair() const { return pairs_.size() == 1; }

  void TrainNetwork(std::initializer_list<FixedImageLevel TrainingPair::*> levels,
                    PositiveSampling sampling, int step_count) {
    const bool is_cross_image = sampling == PositiveSampling::kCrossImage;
    const double min_inlier_ratio =
        std::min(kMinValidInlierRatio,
                 std::ranges::max(pairs_ | std::views::transform(&TrainingPair::inlier_ratio)));
    std::deque<GrayImage> warped_images;
    std::vector<AlignedImagePair> image_pairs;
    for (TrainingPair& pair : pairs_) {
      if (pair.inlier_ratio < min_inlier_ratio) continue;
      for (const auto level : levels) {
        const GrayImage* warped =
            &warped_images.emplace_back(pair.refiner.WarpToLevel(pair.*level));
        image_pairs.push_back({&(pair.*level).image, is_cross_image ? warped : nullptr});
        if (!is_cross_image) image_pairs.push_back({warped});
      }
    }
    network_.Train(image_pairs, step_count, 0.009F);
  }

  // Tries several search strategies and keeps the result with the highest inlier ratio at the fine
  // level, where clouds in the sky have little texture.
  void InitializeHomography(TrainingPair& pair) const {
    constexpr double kEarlyExitInlierRatio = 0.45;
    HomographyRefiner& refiner = pair.refiner;
    const Eigen::Matrix3d initial_homography = refiner.moving_from_fixed;
    for (FixedImageLevel* level : {&pair.coarse_level, &pair.medium_level, &pair.fine_level})
      level->UpdateDescriptors(network_);
    double best_inlier_ratio = -1;
    Eigen::Matrix3d best_homography = initial_homography;
    const std::array<std::function<void()>, 4> strategies = {
        [&] { SearchLevel(refiner, pair.medium_level, kMediumBlockPx, 23, kMotionPenalty); },
        [&] {
          SearchLevel(refiner, pair.coarse_level, kSmallBlockPx, 31, 0);
          SearchLevel(refiner, pair.medium_level, kMediumBlockPx, 23, 0);
        },
        [&] { SearchLevel(refiner, pair.medium_level, kMediumBlockPx, 55, kMotionPenalty); },
        [&] { SearchLevel(refiner, pair.fine_level, kLargeBlockPx, 39, kMotionPenalty / 4); }};
    for (const std::function<void()>& run_strategy : strategies) {
      const bool is_last = &run_strategy == &strategies.back();
      if (best_inlier_ratio > (is_last ? kEarlyExitInlierRatio / 2 : kEarlyExitInlierRatio)) break;
      refiner.moving_from_fixed = initial_homography;
      run_strategy();
      SearchLevel(refiner, pair.fine_level, kLargeBlockPx, 7, kMotionPenalty / 2);
      const double inlier_ratio = refiner.ComputeInlierRatio(network_, pair.fine_level);
      if (inlier_ratio > best_inlier_ratio) {
        best_inlier_ratio = inlier_ratio;
        best_homography = refiner.moving_from_fixed;
      }
    }
    pair.inlier_ratio = best_inlier_ratio;
    refiner.moving_from_fixed = best_homography;
  }

  AlignmentResult RefineAndValidate(TrainingPair& pair,
                                    const DescriptorNetwork& validation_network) const {
    constexpr double kMinSignificance = 8.5;  // Partially correct homographies reach about 8.
    HomographyRefiner& refiner = pair.refiner;
    // Two iterations, both of which must succeed.
    const bool has_enough_matches = refiner.RefineFromBlockMatches(network_, pair.fine_level) &&
                                    refiner.RefineFromBlockMatches(network_, pair.fine_level);
    pair.medium_level.UpdateDescriptors(validation_network);
    const double inlier_ratio = refiner.ComputeInlierRatio(validation_network, pair.medium_level);
    return {refiner.moving_from_fixed, inlier_ratio,
            has_enough_matches || inlier_ratio >= kMinValidInlierRatio ||
                refiner.ComputeBlockScores(validation_network, pair.medium_level, kLargeBlockPx, 23)
                        .ComputeZeroShiftSignificance() >= kMinSignificance};
  }

  void SearchLevel(HomographyRefiner& refiner, const FixedImageLevel& level, int block_size_px,
                   int search_radius_px, double motion_penalty) const {
    const HomographySearchOptions search_options = IsSinglePair() && search_radius_px > 7
                                                       ? HomographySearchOptions{}
                                                       : HomographySearchOptions{2000, 12};
    refiner.ApplyUpdate(level,
                        refiner.ComputeBlockScores(network_, level, block_size_px, search_radius_px)
                            .SearchHomography(motion_penalty, seed_, search_options));
  }

  uint32_t seed_;
  DescriptorNetwork network_;
  std::deque<TrainingPair> pairs_;
};

}  // namespace

JointAlignmentResult TrainAndAlignPairs(std::span<const AlignmentPair> pairs, uint32_t seed) {
  return JointAligner(pairs, seed).Run();
}

}  // namespace relievo
