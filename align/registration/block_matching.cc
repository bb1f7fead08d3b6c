#include "align/registration/block_matching.h"

#include <Eigen/Cholesky>
#include <Eigen/Geometry>
#include <Eigen/LU>
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <tuple>
#include <utility>

#include "align/registration/correlation.h"
#include "align/registration/gaussian_blur.h"
#include "relievo/core/hash.h"
#include "relievo/core/parallel.h"

namespace relievo {
namespace {

// Centers each channel, so that an invalid (zero) descriptor scores like an uncorrelated one.
void SubtractChannelMeans(DescriptorMap& descriptors) {
  ParallelFor(static_cast<int>(descriptors.size()), [&](int channel_index) {
    PaddedImage<float>& channel = descriptors[channel_index];
    const auto get_row = [&](int y) {
      return Eigen::ArrayXf::Map(channel.At(0, y), channel.width());
    };
    double sum = 0, valid_count = 1;
    for (int y = 0; y < channel.height(); ++y) {
      sum += get_row(y).sum();
      valid_count += static_cast<double>((get_row(y) != 0).count());
    }
    for (int y = 0; y < channel.height(); ++y)
      get_row(y) -= (get_row(y) != 0).cast<float>() * static_cast<float>(sum / valid_count);
  });
}

// Returns the homography that maps the corners of the unit square, in row-major order, to `points`.
Eigen::Matrix3d ComputeQuadFromUnitSquare(const Eigen::Matrix<double, 2, 4>& points) {
  const Eigen::Matrix<double, 3, 4> quad = points.colwise().homogeneous();
  const Eigen::Vector3d weights = quad.leftCols<3>().inverse() * quad.col(3);
  Eigen::Matrix3d homography;
  homography << weights[1] * quad.col(1) + weights[0] * quad.col(0),
      weights[2] * quad.col(2) + weights[0] * quad.col(0), -weights[0] * quad.col(0);
  return homography;
}

}  // namespace

int CountDistinctiveMatches(std::span<const BlockMatch> matches, double max_shift_px) {
  return static_cast<int>(std::ranges::count_if(matches, [&](const BlockMatch& match) {
    return match.is_distinctive && match.shift_px.norm() < max_shift_px;
  }));
}

BlockScores::BlockScores(const DescriptorMap& fixed, DescriptorMap moving, int block_size_px,
                         int search_radius_px)
    : search_radius_px_(search_radius_px) {
  const int width = fixed[0].width(), height = fixed[0].height();
  image_corners_ << 0, width, 0, width, 0, 0, height, height;
  for (int top = height % block_size_px / 2; top + block_size_px <= height; top += block_size_px) {
    for (int left = width % block_size_px / 2; left + block_size_px <= width;
         left += block_size_px) {
      const Eigen::Vector2i center(left + block_size_px / 2, top + block_size_px / 2);
      if (*fixed[0].At(center.x(), center.y()) == 0) continue;
      blocks_.push_back({.center_px = center.cast<double>().array() - 0.5,
                         .has_overlap = *moving[0].At(center.x(), center.y()) != 0});
    }
  }
  SubtractChannelMeans(moving);
  ParallelFor(static_cast<int>(blocks_.size()), [&](int i) {
    Block& block = blocks_[i];
    const Eigen::Array2i top_left = (block.center_px.array() + 0.5).cast<int>() - block_size_px / 2;
    block.scores =
        CorrelateBlock(fixed, moving, top_left.x(), top_left.y(), block_size_px, search_radius_px);
    // Favors a few strong peaks over many weak ones, and sharp peaks over broad ones (e.g. in the
    // sky).
    auto scores = Eigen::ArrayXf::Map(block.scores.begin(), block.scores.size());
    scores = (scores - scores.mean()).max(0).square();
    scores *= std::pow(scores.square().mean() + 1e-12F, -0.3F);
    const auto peak_index =
        static_cast<int>(std::ranges::max_element(block.scores) - block.scores.begin());
    block.best_shift_px = Eigen::Vector2i(peak_index % block.scores.width() - search_radius_px,
                                          peak_index / block.scores.width() - search_radius_px)
                              .cast<double>();
    const int x = peak_index % block.scores.width(), y = peak_index / block.scores.width();
    // Parabolic interpolation of the peak.
    for (const int axis : {0, 1}) {
      const float previous = std::sqrt(block.scores.AtClamped(x - 1 + axis, y - axis)),
                  peak = std::sqrt(block.scores[peak_index]),
                  next = std::sqrt(block.scores.AtClamped(x + 1 - axis, y + axis));
      block.subpixel_offset_px[axis] =
          (next - previous) / (4 * peak - 2 * (previous + next) + 1e-9F);
    }
  });
}

Eigen::Matrix3d BlockScores::ToHomography(const Corners& corner_shifts) const {
  const Eigen::Matrix3d homography =
      ComputeQuadFromUnitSquare(image_corners_ + corner_shifts) *
      Eigen::Scaling(1 / image_corners_(0, 3), 1 / image_corners_(1, 3), 1.0);
  return homography / homography(2, 2);
}

double BlockScores::ComputeScore(const Corners& corner_shifts, double motion_penalty) const {
  if (!(corner_shifts.cwiseAbs().maxCoeff() < 2.0 * search_radius_px_)) return -INFINITY;
  const Eigen::Matrix3f homography = ToHomography(corner_shifts).cast<float>();
  float sum = 0;
  for (const Block& block : blocks_) {
    const Eigen::Vector2f center = block.center_px.cast<float>();
    const Eigen::Array2f position =
        ((homography * center.homogeneous()).hnormalized() - center).array() + search_radius_px_;
    if (!(position.x() >= 0 && position.y() >= 0 && position.maxCoeff() < 2 * search_radius_px_))
      continue;
    const float* top_row =
        &block.scores(static_cast<int>(position.x()), static_cast<int>(position.y()));
    const float* bottom_row = top_row + block.scores.width();
    const Eigen::Array2f fraction = position - position.cast<int>().cast<float>();
    const float top_score = top_row[0] + fraction.x() * (top_row[1] - top_row[0]),
                bottom_score = bottom_row[0] + fraction.x() * (bottom_row[1] - bottom_row[0]);
    sum += top_score + fraction.y() * (bottom_score - top_score);
  }
  return sum * (1 - motion_penalty * corner_shifts.squaredNorm() /
                        (8 * search_radius_px_ * search_radius_px_));
}

BlockScores::Corners BlockScores::FitToNearbyPeaks(const Corners& corner_shifts,
                                                   int radius_px) const {
  // Weighted DLT in coordinates normalized by the image size.
  const Eigen::Matrix3d homography = ToHomography(corner_shifts);
  const double scale_px = image_corners_.maxCoeff();
  Eigen::Matrix<double, 8, 8> normal_matrix = Eigen::Matrix<double, 8, 8>::Zero();
  Eigen::Matrix<double, 8, 1> rhs = Eigen::Matrix<double, 8, 1>::Zero();
  for (const Block& block : blocks_) {
    const Eigen::Array2d shift =
        (homography * block.center_px.homogeneous()).hnormalized() - block.center_px;
    if (!(shift.abs() < search_radius_px_ + radius_px + 2).all()) continue;  // Also rejects NaN.
    const Eigen::Array2i predicted = (shift + search_radius_px_ + 0.5).cast<int>();
    Eigen::Array2i peak = predicted;
    float peak_score = 0;
    for (int y = predicted.y() - radius_px; y <= predicted.y() + radius_px; ++y) {
      for (int x = predicted.x() - radius_px; x <= predicted.x() + radius_px; ++x) {
        if (block.scores.Contains(x, y) && block.scores(x, y) > peak_score)
          std::tie(peak_score, peak) = std::pair(block.scores(x, y), Eigen::Array2i(x, y));
      }
    }
    const Eigen::Vector2d source = block.center_px / scale_px;
    const Eigen::Vector2d target =
        (block.center_px + (peak - search_radius_px_).matrix().cast<double>()) / scale_px;
    Eigen::Matrix<double, 2, 8> design;
    design << source.x(), source.y(), 1, 0, 0, 0, -target.x() * source.transpose(), 0, 0, 0,
        source.x(), source.y(), 1, -target.y() * source.transpose();
    normal_matrix += peak_score * design.transpose().lazyProduct(design);
    rhs += peak_score * design.transpose() * target;
  }
  Eigen::Matrix<double, 9, 1> entries;
  entries << normal_matrix.ldlt().solve(rhs), 1;
  return scale_px * (Eigen::Matrix3d::Map(entries.data()).transpose() *
                     (image_corners_ / scale_px).colwise().homogeneous())
                        .colwise()
                        .hnormalized() -
         image_corners_;
}

double BlockScores::OptimizeLocally(double motion_penalty, Corners& corner_shifts) const {
  constexpr double kMinStepPx = 0.2;
  // Bit masks of the corners that move together: each corner, each edge, and all four.
  constexpr std::array kCornerMasks = {1, 2, 4, 8, 3, 12, 5, 10, 15};
  double best_score = ComputeScore(corner_shifts, motion_penalty);
  if (!std::isfinite(best_score)) return best_score;  // E.g. a sample of collinear blocks.
  Corners fitted_shifts = corner_shifts;
  for (const int radius_px : {3, 2, 2, 1, 1, 1}) {
    fitted_shifts = FitToNearbyPeaks(fitted_shifts, radius_px);
    const double score = ComputeScore(fitted_shifts, motion_penalty);
    if (!std::isfinite(score)) break;
    if (score > best_score) std::tie(best_score, corner_shifts) = std::pair(score, fitted_shifts);
  }
  // Pattern search.
  for (double step_px = 2; step_px > kMinStepPx;) {
    const double previous_score = best_score;
    for (int move_index = 0; move_index < 4 * std::ssize(kCornerMasks); ++move_index) {
      Corners candidate = corner_shifts;
      for (int corner = 0; corner < 4; ++corner)
        candidate(move_index % 2, corner) += (kCornerMasks[move_index / 4] >> corner & 1) *
                                             (move_index % 4 < 2 ? step_px : -step_px);
      if (const double score = ComputeScore(candidate, motion_penalty); score > best_score)
        std::tie(best_score, corner_shifts) = std::pair(score, candidate);
    }
    if (!(best_score > previous_score)) step_px /= 2;
  }
  return best_score;
}

Eigen::Matrix3d BlockScores::SearchHomography(double motion_penalty, uint32_t seed,
                                              HomographySearchOptions options) const {
  return SearchHypotheses(motion_penalty, seed, options)[0].moving_from_fixed;
}

std::vector<ScoredHomography> BlockScores::SearchHypotheses(double motion_penalty, uint32_t seed,
                                                            HomographySearchOptions options) const {
  if (blocks_.empty()) return {{Eigen::Matrix3d::Identity()}};
  // Each hypothesis fits the best shifts of three blocks (affine) or four (projective), sampled
  // with probability proportional to their peak scores.
  std::vector<float> cumulative_scores;
  cumulative_scores.reserve(blocks_.size());
  for (const Block& block : blocks_)
    cumulative_scores.push_back(std::ranges::max(block.scores) +
                                (cumulative_scores.empty() ? 0 : cumulative_scores.back()));
  // Each element is a score and its corner shifts.
  std::vector<std::pair<double, Corners>> hypotheses(options.hypothesis_count);
  ParallelForBatched(hypotheses.size(), [&](size_t index) {
    Corners sources, targets;
    for (uint32_t i = 0; i < 4; ++i) {
      const float random_score = static_cast<float>(HashUint32(HashUint32(seed) + 4 * index + i)) *
                                 0x1p-32F * cumulative_scores.back();
      const Block& block = blocks_[std::lower_bound(cumulative_scores.begin(),
                                                    cumulative_scores.end() - 1, random_score) -
                                   cumulative_scores.begin()];
      sources.col(i) = block.center_px;
      targets.col(i) = block.center_px + block.best_shift_px;
    }
    const auto to_triangle = [](const Corners& points) -> Eigen::Matrix3d {
      return points.leftCols<3>().colwise().homogeneous();
    };
    const Eigen::Matrix3d homography =
        index % 2 == 0
            ? Eigen::Matrix3d(to_triangle(targets) * to_triangle(sources).inverse())
            : ComputeQuadFromUnitSquare(targets) * ComputeQuadFromUnitSquare(sources).inverse();
    const Corners corner_shifts =
        index == 0
            ? Corners::Zero()
            : Corners(
                  (homography * image_corners_.colwise().homogeneous()).colwise().hnormalized() -
                  image_corners_);
    hypotheses[index] = {ComputeScore(corner_shifts, motion_penalty), corner_shifts};
  });
  const auto sort_by_score = [&] {
    std::ranges::stable_sort(hypotheses, std::greater(),
                             [](const auto& hypothesis) { return hypothesis.first; });
  };
  sort_by_score();
  hypotheses.resize(options.refinement_count);
  ParallelFor(options.refinement_count, [&](int i) {
    hypotheses[i].first = OptimizeLocally(motion_penalty, hypotheses[i].second);
  });
  sort_by_score();
  std::vector<ScoredHomography> homographies;
  homographies.reserve(hypotheses.size());
  for (const auto& [score, corner_shifts] : hypotheses)
    homographies.push_back({ToHomography(corner_shifts), score});
  return homographies;
}

ScoredHomography BlockScores::OptimizeFromIdentity() const {
  Corners corner_shifts = Corners::Zero();
  const double score = OptimizeLocally(0, corner_shifts);
  return {ToHomography(corner_shifts), score};
}

void BlockScores::BlurScores(double stddev_px) {
  ParallelFor(static_cast<int>(blocks_.size()),
              [&](int i) { blocks_[i].scores = ApplyGaussianBlur(blocks_[i].scores, stddev_px); });
}

double BlockScores::ComputeInlierRatio() const {
  constexpr double kMinBlockCount = 40;  // With fewer blocks, a high ratio can occur by chance.
  const auto is_inlier = [](const Block& block) {
    return block.has_overlap && block.best_shift_px.norm() < 1.5;
  };
  return static_cast<double>(std::ranges::count_if(blocks_, is_inlier)) /
         std::max<double>(kMinBlockCount, std::ranges::count_if(blocks_, &Block::has_overlap));
}

double BlockScores::ComputeZeroShiftSignificance() const {
  const int window_size = 2 * search_radius_px_ + 1;
  std::array<Eigen::ArrayXf, 4> quadrant_sums;
  quadrant_sums.fill(Eigen::ArrayXf::Zero(window_size * window_size));
  for (const Block& block : blocks_) {
    const auto scores = Eigen::ArrayXf::Map(block.scores.begin(), window_size * window_size);
    quadrant_sums[(2 * block.center_px.x() > image_corners_(0, 3) ? 1 : 0) +
                  (2 * block.center_px.y() > image_corners_(1, 3) ? 2 : 0)] +=
        scores / std::sqrt(scores.square().mean() + 1e-12F);
  }
  // The mean and variance are estimated from the shifts more than 3 px from zero.
  const Eigen::ArrayXf sidelobe_mask =
      Eigen::ArrayXf::NullaryExpr(window_size * window_size, [&](Eigen::Index i) {
        const Eigen::Index x = i % window_size - search_radius_px_,
                           y = i / window_size - search_radius_px_;
        return x * x + y * y > 9 ? 1.0F : 0.0F;
      });
  std::array<double, 4> z_scores{};
  std::ranges::transform(quadrant_sums, z_scores.begin(), [&](const Eigen::ArrayXf& sum) {
    const Eigen::ArrayXf centered = sum - (sum * sidelobe_mask).sum() / sidelobe_mask.sum();
    return centered[window_size * window_size / 2] /
           std::sqrt((centered.square() * sidelobe_mask).sum() / sidelobe_mask.sum() + 1e-12F);
  });
  std::ranges::sort(z_scores);
  return z_scores[0] + z_scores[1];
}

std::vector<BlockMatch> BlockScores::ComputeMatches() const {
  std::vector<BlockMatch> matches(blocks_.size());
  std::ranges::transform(blocks_, matches.begin(), [&](const Block& block) -> BlockMatch {
    constexpr float kMaxScoreRatio = 0.75F;
    float best_score = 0, second_best_score = 0;
    for (int y = 0; y < block.scores.height(); ++y) {
      for (int x = 0; x < block.scores.width(); ++x) {
        const bool is_outside_peak =
            (Eigen::Vector2d(x - search_radius_px_, y - search_radius_px_) - block.best_shift_px)
                .squaredNorm() > 4;
        float& max_score = is_outside_peak ? second_best_score : best_score;
        max_score = std::max(max_score, block.scores(x, y));
      }
    }
    const bool is_interior_peak =
        block.has_overlap && block.best_shift_px.cwiseAbs().maxCoeff() < search_radius_px_;
    return {block.center_px, block.best_shift_px + block.subpixel_offset_px,
            is_interior_peak && second_best_score < kMaxScoreRatio * best_score};
  });
  return matches;
}

}  // namespace relievo
