#include "sfm/mapping/variation_evidence.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <map>

#include "relievo/core/parallel.h"

namespace relievo {
namespace {

// Smaller variations do not matter. The candidates are these times the powers of 2.
constexpr GroupStddevs kMinStddevs = {0.003, 0.004, 0.008, 0.001, 0.012};
constexpr GroupStddevs kMaxStddevs = {0.5, 0.2, 0.1, 0.02, 0.03};
// Of an image that was cropped or zoomed on its own.
constexpr GroupStddevs kEditedImageStddevs = {0.2, 0.06};
// Evidence is twice the logarithm of the Bayes factor. This is "very strong" on the scale of Kass
// and Raftery (1995).
constexpr double kMinEvidence = 10;

// The posterior of the parameters `indices` of `likelihood` while the others are zero.
class SubsetPosterior {
 public:
  SubsetPosterior(const VariationLikelihood& likelihood, const std::vector<int>& indices,
                  const GroupStddevs& stddevs)
      : scales_(indices.size()) {
    for (int i = 0; i < scales_.size(); ++i)
      scales_[i] = stddevs[likelihood.parameters[indices[i]].group];
    Eigen::MatrixXd precision =
        scales_.asDiagonal() * likelihood.hessian(indices, indices) * scales_.asDiagonal();
    precision.diagonal().array() += 1;
    if (indices.empty() || cholesky_.compute(precision).info() != Eigen::Success) return;
    whitened_gradient_ = Whiten(likelihood.gradient(indices));
    evidence_ =
        whitened_gradient_.squaredNorm() - 2 * cholesky_.matrixLLT().diagonal().array().log().sum();
  }

  double evidence() const { return evidence_; }

  // Integrates the parameters `indices`, as passed to the constructor, out of `likelihood`.
  void Marginalize(const std::vector<int>& indices, VariationLikelihood& likelihood) const {
    if (whitened_gradient_.size() == 0) return;
    const Eigen::MatrixXd coupling = Whiten(likelihood.hessian(indices, Eigen::all));
    likelihood.hessian -= coupling.transpose() * coupling;
    likelihood.gradient -= coupling.transpose() * whitened_gradient_;
  }

 private:
  Eigen::MatrixXd Whiten(const Eigen::MatrixXd& rows) const {
    return cholesky_.matrixL().solve(scales_.asDiagonal() * rows);
  }

  Eigen::VectorXd scales_, whitened_gradient_;
  Eigen::LLT<Eigen::MatrixXd> cholesky_;
  double evidence_ = 0;
};

std::vector<int> FindFreeParameters(const VariationLikelihood& likelihood,
                                    const GroupStddevs& stddevs) {
  std::vector<int> indices;
  for (int i = 0; i < std::ssize(likelihood.parameters); ++i) {
    if (stddevs[likelihood.parameters[i].group] > 0) indices.push_back(i);
  }
  return indices;
}

// Returns the evidence for `stddevs` in all images, less a penalty for each group and cluster.
double ComputeCommonScore(std::span<const VariationLikelihood> likelihoods,
                          const GroupStddevs& stddevs) {
  const auto group_count = static_cast<double>(kGroupCount - std::ranges::count(stddevs, 0));
  double score = 0;
  for (const VariationLikelihood& likelihood : likelihoods)
    score +=
        SubsetPosterior(likelihood, FindFreeParameters(likelihood, stddevs), stddevs).evidence() -
        kMinEvidence * group_count;
  return score;
}

// Greedy coordinate ascent, so that the group that explains the most is chosen first.
GroupStddevs SelectCommonStddevs(std::span<const VariationLikelihood> likelihoods) {
  GroupStddevs best_stddevs{};
  for (double best_score = 0;;) {
    std::vector<GroupStddevs> candidates;
    for (int group = 0; group < kGroupCount; ++group) {
      candidates.emplace_back(best_stddevs)[group] = 0;
      for (int step = 0; std::ldexp(kMinStddevs[group], step) <= kMaxStddevs[group]; ++step)
        candidates.emplace_back(best_stddevs)[group] = std::ldexp(kMinStddevs[group], step);
    }
    std::vector<double> scores(candidates.size());
    ParallelFor(static_cast<int>(candidates.size()),
                [&](int i) { scores[i] = ComputeCommonScore(likelihoods, candidates[i]); });
    const auto best_candidate = std::ranges::max_element(scores);
    if (!(*best_candidate > best_score)) return best_stddevs;
    best_score = *best_candidate;
    best_stddevs = candidates[best_candidate - scores.begin()];
  }
}

// Appends the images that were edited on their own to `image_indices`, by forward selection, and
// returns the evidence for that less a penalty for each. The groups in `shutter_stddevs` are free
// in all images.
double SelectEditedImages(VariationLikelihood likelihood, const GroupStddevs& shutter_stddevs,
                          std::vector<int>& image_indices) {
  const std::vector<int> shutter_indices = FindFreeParameters(likelihood, shutter_stddevs);
  SubsetPosterior(likelihood, shutter_indices, shutter_stddevs)
      .Marginalize(shutter_indices, likelihood);
  std::map<int, std::vector<int>> candidates;  // Parameter indices, by image index.
  for (const int i : FindFreeParameters(likelihood, kEditedImageStddevs))
    candidates[likelihood.parameters[i].image_index].push_back(i);
  double score = 0;
  while (!candidates.empty()) {
    const auto best = std::ranges::max_element(candidates, {}, [&](const auto& candidate) {
      return SubsetPosterior(likelihood, candidate.second, kEditedImageStddevs).evidence();
    });
    const SubsetPosterior posterior(likelihood, best->second, kEditedImageStddevs);
    // The first image must overturn the hypothesis that none was edited.
    const double penalty = image_indices.empty() ? 2 * kMinEvidence : 0;
    if (!(posterior.evidence() > penalty)) break;
    score += posterior.evidence() - penalty;
    posterior.Marginalize(best->second, likelihood);
    image_indices.push_back(candidates.extract(best).key());
  }
  return score;
}

}  // namespace

std::vector<GroupStddevs> MaximizeEvidence(std::span<const VariationLikelihood> likelihoods,
                                           int image_count, bool is_linearization_accurate) {
  const GroupStddevs common_stddevs = SelectCommonStddevs(likelihoods);
  GroupStddevs shutter_stddevs = common_stddevs;
  shutter_stddevs[kZoomGroup] = shutter_stddevs[kOffsetGroup] = shutter_stddevs[kRadialGroup] = 0;
  double edited_score = ComputeCommonScore(likelihoods, shutter_stddevs);
  std::vector<int> edited_indices;
  for (const VariationLikelihood& likelihood : likelihoods)
    edited_score += SelectEditedImages(likelihood, shutter_stddevs, edited_indices);
  // The other images are the reference. Each cluster has its own, so several agree only on a small
  // minority.
  const double max_edited_fraction = likelihoods.size() == 1 ? 0.67 : 0.125;
  const bool is_comparable =
      static_cast<double>(edited_indices.size()) <= max_edited_fraction * image_count;
  if (!is_comparable || (!is_linearization_accurate && common_stddevs != shutter_stddevs) ||
      !(edited_score > ComputeCommonScore(likelihoods, common_stddevs)))
    return std::vector(image_count, common_stddevs);
  std::vector stddevs(image_count, shutter_stddevs);
  for (const int image_index : edited_indices) {
    for (const VariationGroup group : {kZoomGroup, kOffsetGroup})
      stddevs[image_index][group] = kEditedImageStddevs[group];
  }
  return stddevs;
}

}  // namespace relievo
