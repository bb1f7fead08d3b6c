#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <span>
#include <vector>

#include "align/registration/descriptor_network.h"
#include "relievo/core/image.h"

namespace relievo {

struct HomographySearchOptions {
  int hypothesis_count = 8000;
  int refinement_count = 60;  // Number of top-scoring hypotheses that are locally optimized.
};

struct ScoredHomography {
  Eigen::Matrix3d moving_from_fixed;
  double score = 0;
};

struct BlockMatch {
  Eigen::Vector2d center_px, shift_px;
  bool is_distinctive = false;  // The peak passes the ratio test against the second-best shift.
};

// Counts the distinctive `matches` whose shift is shorter than `max_shift_px`.
int CountDistinctiveMatches(std::span<const BlockMatch> matches, double max_shift_px);

// The matching scores between each square block of a fixed image and a moving image, for every
// integer shift within a search radius.
class BlockScores {
 public:
  BlockScores(const DescriptorMap& fixed, DescriptorMap moving, int block_size_px,
              int search_radius_px);

  // Returns the moving_from_fixed with the highest total score, found by random sampling and local
  // optimization. `motion_penalty` weights a quadratic penalty on the corner displacements.
  Eigen::Matrix3d SearchHomography(double motion_penalty, uint32_t seed,
                                   HomographySearchOptions options = {}) const;
  // Like `SearchHomography`, but returns every optimized hypothesis, in order of decreasing score.
  std::vector<ScoredHomography> SearchHypotheses(double motion_penalty, uint32_t seed,
                                                 HomographySearchOptions options) const;
  // Returns the local maximum of the total score that is reached from the identity.
  ScoredHomography OptimizeFromIdentity() const;
  // Blurs each block's scores over the shifts, so that a block with parallax still contributes.
  void BlurScores(double stddev_px);
  // Returns the fraction of overlapping blocks whose best shift is within 1.5 px of zero.
  double ComputeInlierRatio() const;
  // Returns the z-score of the zero shift, summed over the two image quadrants where it is lowest.
  // This separates a weak match of the whole image from a strong match of only a part of it.
  double ComputeZeroShiftSignificance() const;
  // Returns the best subpixel shift of each block. The set of blocks depends only on `fixed`.
  std::vector<BlockMatch> ComputeMatches() const;

 private:
  // Positions or displacements of the four image corners, in row-major order.
  using Corners = Eigen::Matrix<double, 2, 4>;

  struct Block {
    Eigen::Vector2d center_px;
    Image<float> scores;
    Eigen::Vector2d best_shift_px{0, 0};
    Eigen::Vector2d subpixel_offset_px{0, 0};
    bool has_overlap = false;
  };

  Eigen::Matrix3d ToHomography(const Corners& corner_shifts) const;
  double ComputeScore(const Corners& corner_shifts, double motion_penalty) const;
  // Fits a homography to the score peaks within `radius_px` of those that `corner_shifts` predicts.
  Corners FitToNearbyPeaks(const Corners& corner_shifts, int radius_px) const;
  // Improves `corner_shifts` in place and returns its score.
  double OptimizeLocally(double motion_penalty, Corners& corner_shifts) const;

  int search_radius_px_;
  Corners image_corners_;
  std::vector<Block> blocks_;
};

}  // namespace relievo
