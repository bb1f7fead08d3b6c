#include "sfm/targets/constellation_seeds.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <numeric>
#include <ranges>
#include <tuple>
#include <utility>

#include "relievo/core/hash.h"
#include "relievo/core/parallel.h"

namespace relievo {
namespace {

struct ScoredTransform {
  Sim3 world_from_targets;
  double score;
};

void KeepBestTransforms(size_t max_count, std::vector<ScoredTransform>& transforms) {
  std::ranges::stable_sort(transforms, std::greater(), &ScoredTransform::score);
  transforms.resize(std::min(transforms.size(), max_count));
}

// Scores level transforms on a subset of the points and of the targets.
class TransformScreener {
 public:
  explicit TransformScreener(const ConstellationModel& model)
      : model_(model),
        points_(model.constellation().points),
        targets_(model.constellation().targets) {
    constexpr size_t kMaxPointCount = 16, kMaxTargetCount = 100;
    target_count_ =
        static_cast<int>(std::min({targets_.size(), 2 * points_.size() + 30, kMaxTargetCount}));
    // A list may extend beyond the site, so a prior selects the points that are near targets.
    std::vector<double> priorities(points_.size());
    for (size_t i = 0; i < points_.size(); ++i) {
      priorities[i] = model.constellation().prior ? ComputeBestRatio(static_cast<int>(i), {})
                                                  : HashUint32(i + 1) * 1e-10;
      if (points_[i].hinted_target_index >= 0) priorities[i] = INFINITY;
    }
    point_indices_.resize(points_.size());
    std::ranges::iota(point_indices_, 0);
    std::ranges::stable_sort(point_indices_, std::greater(), [&](int i) { return priorities[i]; });
    point_indices_.resize(std::min(points_.size(), kMaxPointCount));
  }

  const std::vector<int>& point_indices() const { return point_indices_; }

  // Returns the offsets that move any target onto the point.
  std::vector<ScoredTransform> ScoreOffsets(int point_index) const {
    const ConstellationPrior& prior = *model_.constellation().prior;
    std::vector<ScoredTransform> transforms;
    for (int target_index = 0; target_index < std::ssize(targets_); ++target_index) {
      const Sim3 offset = AlignToPoint({}, point_index, target_index);
      transforms.push_back({offset, Score(offset) * model_.ComputeMatchRatio(
                                                        point_index, target_index,
                                                        offset.translation.head<2>().squaredNorm(),
                                                        prior.offset_stddev_m)});
    }
    return transforms;
  }

  // Returns the similarities that move any two salient targets onto the two points.
  std::vector<ScoredTransform> ScoreSimilarities(int point_index1, int point_index2) const {
    const auto to_complex = [](const Eigen::Vector3d& vector) {
      return std::complex(vector.x(), vector.y());
    };
    const std::complex baseline_m =
        to_complex(points_[point_index2].position_m - points_[point_index1].position_m);
    std::vector<ScoredTransform> transforms;
    for (int i = 0; i < target_count_; ++i) {
      for (int j = 0; j < target_count_; ++j) {
        const std::complex factor =
            baseline_m / to_complex(targets_[j].position - targets_[i].position);
        if (!std::isnormal(std::norm(factor))) continue;
        const Sim3 similarity = AlignToPoint(
            {std::abs(factor),
             Eigen::Quaterniond(Eigen::AngleAxisd(std::arg(factor), Eigen::Vector3d::UnitZ()))},
            point_index1, i);
        transforms.push_back({similarity, Score(similarity)});
      }
    }
    return transforms;
  }

 private:
  Sim3 AlignToPoint(Sim3 transform, int point_index, int target_index) const {
    transform.translation -= ComputeResidual(
        transform, {targets_[target_index].position, points_[point_index].position_m, 1});
    return transform;
  }

  // Heights count little, since the targets may be tilted.
  double ComputeBestRatio(int point_index, const Sim3& targets_from_world) const {
    constexpr double kRelativeStddev = 0.04, kHeightWeight = 1.0 / 36;
    Eigen::Vector3d position = points_[point_index].position_m;
    const double squared_scale = 1 / (targets_from_world.scale * targets_from_world.scale),
                 height_weight = std::isnan(position.z()) ? 0 : kHeightWeight;
    if (std::isnan(position.z())) position.z() = 0;
    position = targets_from_world * position;
    double min_squared_distance = INFINITY;
    int nearest_index = 0;
    for (int i = 0; i < target_count_; ++i) {
      const Eigen::Vector3d offset = targets_[i].position - position;
      const double squared_distance =
          offset.head<2>().squaredNorm() + height_weight * offset.z() * offset.z();
      if (squared_distance < min_squared_distance)
        std::tie(min_squared_distance, nearest_index) = std::pair(squared_distance, i);
    }
    return model_.ComputeMatchRatio(point_index, nearest_index,
                                    squared_scale * min_squared_distance,
                                    kRelativeStddev * model_.radius_m());
  }

  double Score(const Sim3& world_from_targets) const {
    const Sim3 targets_from_world = world_from_targets.Inverse();
    double score = 1;
    for (const int point_index : point_indices_)
      score *= 0.25 + ComputeBestRatio(point_index, targets_from_world);
    return score;
  }

  const ConstellationModel& model_;
  const std::vector<ConstellationPoint>& points_;
  const std::vector<ConstellationTarget>& targets_;
  int target_count_;
  std::vector<int> point_indices_;
};

}  // namespace

std::vector<Sim3> ProposeConstellationTransforms(const ConstellationModel& model) {
  constexpr size_t kMaxPairCount = 45, kSeedCount = 240;
  const TransformScreener screener(model);
  const std::vector<int>& point_indices = screener.point_indices();
  // A pair of equal indices stands for the offsets.
  std::vector<std::pair<int, int>> pairs;
  for (size_t step = 1; step < point_indices.size(); ++step) {
    for (size_t i = step; i < point_indices.size() && pairs.size() < kMaxPairCount; ++i)
      pairs.emplace_back(point_indices[i - step], point_indices[i]);
  }
  if (model.constellation().prior) {
    for (const int point_index : point_indices) pairs.emplace_back(point_index, point_index);
  }
  std::vector<std::vector<ScoredTransform>> transforms(pairs.size());
  ParallelFor(static_cast<int>(pairs.size()), [&](int i) {
    const auto [first, second] = pairs[i];
    transforms[i] =
        first == second ? screener.ScoreOffsets(first) : screener.ScoreSimilarities(first, second);
    KeepBestTransforms(kSeedCount / pairs.size() + 2, transforms[i]);
    transforms[i].shrink_to_fit();
  });
  return transforms | std::views::join |
         std::views::transform(&ScoredTransform::world_from_targets) |
         std::ranges::to<std::vector>();
}

}  // namespace relievo
