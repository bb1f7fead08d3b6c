#include "align/registration/pretrained_aligner.h"

#include <algorithm>
#include <vector>

#include "align/registration/parallax_model.h"

namespace relievo {

PretrainedAligner::PretrainedAligner(std::span<const float> descriptor_weights,
                                     const GrayImage& fixed)
    : network_(descriptor_weights),
      fixed_(fixed),
      coarse_level_(fixed_, kCoarseLongSidePx),
      medium_level_(fixed_, kMediumLongSidePx),
      fine_level_(CreateLevel(kFineLongSidePx)) {
  coarse_level_.UpdateDescriptors(network_);
  medium_level_.UpdateDescriptors(network_);
}

AlignmentResult PretrainedAligner::SearchHomography(HomographyRefiner& refiner) const {
  constexpr double kMaxShiftPx = 3, kMinBlockCount = 150, kDistinctiveMatchWeight = 4;
  // On periodic texture such as crop rows, 20% of the blocks are inliers by chance.
  constexpr double kMinWeightedInlierRatio = 0.3, kEarlyExitInlierRatio = 0.4;
  constexpr HomographySearchOptions kFastSearch{600, 6};
  const auto search_level = [&](const FixedImageLevel& level, int block_size_px, int radius_px) {
    refiner.ApplyUpdate(level, refiner.ComputeBlockScores(network_, level, block_size_px, radius_px)
                                   .SearchHomography(1, 0, kFastSearch));
  };
  // The sensors of a rig rarely move, so small search radii are tried first.
  const Eigen::Matrix3d initial_homography = refiner.moving_from_fixed;
  AlignmentResult best_result{initial_homography, -1};
  for (const int radius_px : {0, 7, 15, 31}) {
    if (radius_px == 0 && !refiner.has_initial_estimate) continue;
    refiner.moving_from_fixed = initial_homography;
    if (radius_px > 7) search_level(coarse_level_, kSmallBlockPx, radius_px);
    if (radius_px > 0)
      search_level(medium_level_, kMediumBlockPx,
                   radius_px > 7 || refiner.has_initial_estimate ? 7 : 23);
    const BlockScores scores = refiner.ComputeBlockScores(network_, fine_level_, kLargeBlockPx, 7);
    const std::vector<BlockMatch> matches = scores.ComputeMatches();
    const double distinctive_ratio = CountDistinctiveMatches(matches, kMaxShiftPx) /
                                     std::max<double>(kMinBlockCount, matches.size());
    const double inlier_ratio =
        std::clamp(kDistinctiveMatchWeight * distinctive_ratio, scores.ComputeInlierRatio(), 1.0);
    if (inlier_ratio > kMinWeightedInlierRatio)
      refiner.ApplyUpdate(fine_level_, FitHomographyRobust(matches));
    if (inlier_ratio > best_result.inlier_ratio)
      best_result = {refiner.moving_from_fixed, inlier_ratio,
                     inlier_ratio > kMinWeightedInlierRatio};
    if (inlier_ratio > kEarlyExitInlierRatio) break;
  }
  refiner.moving_from_fixed = best_result.moving_from_fixed;
  return best_result;
}

FixedImageLevel PretrainedAligner::CreateLevel(int long_side_px) {
  const GrayImage& full_image = fixed_.GetLevel(0);
  FixedImageLevel level(fixed_,
                        std::min(long_side_px, std::max(full_image.width(), full_image.height())));
  level.UpdateDescriptors(network_);
  return level;
}

AlignmentResult AlignWithDescriptor(std::span<const float> descriptor_weights,
                                    const AlignmentPair& pair) {
  HomographyRefiner refiner(pair);
  const PretrainedAligner aligner(descriptor_weights, *pair.fixed);
  AlignmentResult result = aligner.SearchHomography(refiner);
  if (!refiner.RefineFromBlockMatches(aligner.network(), aligner.fine_level()))
    refiner.RefineByGaussNewton(aligner.network(), aligner.fine_level(), 3);
  result.moving_from_fixed = refiner.moving_from_fixed;
  return result;
}

}  // namespace relievo
