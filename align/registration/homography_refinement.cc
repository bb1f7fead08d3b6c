#include "align/registration/homography_refinement.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "align/registration/gauss_newton.h"
#include "align/registration/parallax_model.h"
#include "relievo/core/error.h"

namespace relievo {

FixedImageLevel::FixedImageLevel(Pyramid<GrayImage>& fixed, double long_side_px) {
  const GrayImage& full_image = fixed.GetLevel(0);
  const double scale = std::max(full_image.width(), full_image.height()) / long_side_px;
  full_from_level = MakeResizeTransform(scale);
  image = WarpPerspective(fixed, full_from_level,
                          std::max(1, static_cast<int>(full_image.width() / scale)),
                          std::max(1, static_cast<int>(full_image.height() / scale)));
}

HomographyRefiner::HomographyRefiner(const AlignmentPair& pair)
    : has_initial_estimate(pair.initial_moving_from_fixed), moving_(*pair.moving) {
  constexpr int kMinImageSidePx = 48;
  const GrayImage &fixed = *pair.fixed, &moving = *pair.moving;
  if (std::min({fixed.width(), fixed.height(), moving.width(), moving.height()}) < kMinImageSidePx)
    throw Error(
        "cannot align images of {}x{} and {}x{} pixels: each side must be at least {} pixels",
        fixed.width(), fixed.height(), moving.width(), moving.height(), kMinImageSidePx);
  const double scale =
      std::sqrt(static_cast<double>(moving.size()) / static_cast<double>(fixed.size()));
  moving_from_fixed << scale, 0, (moving.width() - 1 - scale * (fixed.width() - 1)) / 2, 0, scale,
      (moving.height() - 1 - scale * (fixed.height() - 1)) / 2, 0, 0, 1;
  moving_from_fixed = pair.initial_moving_from_fixed.value_or(moving_from_fixed);
}

GrayImage HomographyRefiner::WarpToLevel(const FixedImageLevel& level) {
  return WarpPerspective(moving_, moving_from_fixed * level.full_from_level, level.image.width(),
                         level.image.height());
}

BlockScores HomographyRefiner::ComputeBlockScores(const DescriptorNetwork& network,
                                                  const FixedImageLevel& level, int block_size_px,
                                                  int search_radius_px) {
  return {level.descriptors, network.ComputeDescriptors(WarpToLevel(level), search_radius_px),
          block_size_px, search_radius_px};
}

double HomographyRefiner::ComputeInlierRatio(const DescriptorNetwork& network,
                                             const FixedImageLevel& level) {
  return ComputeBlockScores(network, level, kLargeBlockPx, 7).ComputeInlierRatio();
}

void HomographyRefiner::ApplyUpdate(const FixedImageLevel& level, const Eigen::Matrix3d& update) {
  if (!update.allFinite()) return;
  moving_from_fixed *= level.full_from_level * update * level.full_from_level.inverse();
  moving_from_fixed /= moving_from_fixed(2, 2);
}

void HomographyRefiner::RefineByGaussNewton(const DescriptorNetwork& network,
                                            const FixedImageLevel& level, int iteration_count) {
  for (int iteration = 0; iteration < iteration_count; ++iteration) {
    const LinearizedAlignmentLoss loss(level.descriptors,
                                       network.ComputeDescriptors(WarpToLevel(level)));
    ApplyUpdate(level, loss.ComputeUpdate());
  }
}

bool HomographyRefiner::RefineFromBlockMatches(const DescriptorNetwork& network,
                                               const FixedImageLevel& level) {
  return RefineFromBlockMatches(ComputeBlockScores(network, level, kLargeBlockPx, 7), level);
}

bool HomographyRefiner::RefineFromBlockMatches(const BlockScores& scores,
                                               const FixedImageLevel& level) {
  constexpr int kMinMatchCount = 150;  // An incorrect homography yields about 20.
  const std::vector<BlockMatch> matches = scores.ComputeMatches();
  if (CountDistinctiveMatches(matches, 1) < kMinMatchCount) return false;
  ApplyUpdate(level, FitHomographyRobust(matches));
  return true;
}

}  // namespace relievo
