#include "tools/lab/boosting.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <print>

#include "relievo/core/parallel.h"
#include "relievo/core/text.h"
#include "relievo/synth/random.h"
#include "tools/lab/weights_file.h"

namespace relievo {
namespace {

constexpr size_t kSamplesPerTree = 600'000;
constexpr double kShrinkage = 0.5;
constexpr double kL2Regularization = 20;

// The negative gradient and the Hessian of the loss, for one sample or summed over several.
struct GradientPair {
  float negative_gradient = 0;
  float hessian = 0;

  void operator+=(const GradientPair& other) {
    negative_gradient += other.negative_gradient;
    hessian += other.hessian;
  }
  GradientPair operator-(const GradientPair& other) const {
    return {negative_gradient - other.negative_gradient, hessian - other.hessian};
  }
  double ComputeGain() const {
    return double{negative_gradient} * negative_gradient / (std::abs(hessian) + kL2Regularization);
  }
};

struct SplitCandidate {
  double gain = -1;
  uint8_t threshold = 0;
};

// Returns the threshold on one feature that maximizes the gain summed over all current leaves.
SplitCandidate FindBestSplit(const uint8_t* feature_values, std::span<const uint8_t> leaf_indices,
                             size_t leaf_count, std::span<const GradientPair> gradients) {
  std::vector<std::array<GradientPair, 256>> histograms(leaf_count);
  for (size_t i = 0; i < gradients.size(); ++i)
    histograms[leaf_indices[i]][feature_values[i]] += gradients[i];
  for (auto& prefix_sums : histograms) {
    for (size_t bin = 1; bin < prefix_sums.size(); ++bin) prefix_sums[bin] += prefix_sums[bin - 1];
  }
  SplitCandidate best_split;
  for (uint8_t threshold = 0; threshold < 255; ++threshold) {
    double gain = 0;
    for (const auto& prefix_sums : histograms) {
      gain += prefix_sums[threshold].ComputeGain() +
              (prefix_sums[255] - prefix_sums[threshold]).ComputeGain();
    }
    if (gain > best_split.gain) best_split = {gain, threshold};
  }
  return best_split;
}

// Appends the outcome of one split to the leaf index of each sample.
void ApplySplit(const uint8_t* feature_values, uint8_t threshold, std::span<uint8_t> leaf_indices) {
  for (size_t i = 0; i < leaf_indices.size(); ++i) {
    leaf_indices[i] =
        static_cast<uint8_t>(2 * leaf_indices[i] + (feature_values[i] > threshold ? 1 : 0));
  }
}

// Fits a tree to the `gradients` of the samples that start at `first_sample`. Leaf values are
// unsigned, so `leaf_offset` receives the constant to add to each of them.
ObliviousTree FitTree(const SampleSet& samples, size_t first_sample,
                      std::span<const GradientPair> gradients, int& leaf_offset) {
  ObliviousTree tree{};
  std::vector<uint8_t> leaf_indices(gradients.size());
  for (int level = 0; level < ObliviousTree::kDepth; ++level) {
    std::vector<SplitCandidate> splits(samples.feature_columns().size());
    ParallelFor(static_cast<int>(splits.size()), [&](int feature_index) {
      splits[feature_index] = FindBestSplit(&samples.feature_columns()[feature_index][first_sample],
                                            leaf_indices, 1U << level, gradients);
    });
    const auto best_split = std::ranges::max_element(splits, {}, &SplitCandidate::gain);
    tree.features[level] = static_cast<uint8_t>(best_split - splits.begin());
    tree.thresholds[level] = best_split->threshold;
    ApplySplit(&samples.feature_columns()[tree.features[level]][first_sample],
               best_split->threshold, leaf_indices);
  }
  std::array<GradientPair, 1 << ObliviousTree::kDepth> leaf_sums{};
  for (size_t i = 0; i < gradients.size(); ++i) leaf_sums[leaf_indices[i]] += gradients[i];
  leaf_offset = -(ObliviousTree::kMaxLeafValue + 1) / 2;
  for (size_t leaf = 0; leaf < leaf_sums.size(); ++leaf) {
    const double leaf_score = kShrinkage * Forest::kScorePerLogit *
                              leaf_sums[leaf].negative_gradient /
                              (leaf_sums[leaf].hessian + kL2Regularization);
    tree.leaves[leaf] = static_cast<uint8_t>(
        std::clamp<long>(std::lround(leaf_score) - leaf_offset, 0, ObliviousTree::kMaxLeafValue));
  }
  return tree;
}

}  // namespace

void SampleSet::AddSample(std::span<const FeatureRow> features, int x, bool is_positive) {
  for (size_t i = 0; i < feature_columns_.size(); ++i)
    feature_columns_[i].push_back(features[i][x]);
  class_labels_.push_back(is_positive ? 1 : 0);
}

void SampleSet::AppendSamples(const SampleSet& other) {
  for (size_t i = 0; i < feature_columns_.size(); ++i)
    feature_columns_[i].append_range(other.feature_columns_[i]);
  class_labels_.append_range(other.class_labels_);
}

void SampleSet::ShuffleSamples() {
  ParallelFor(static_cast<int>(feature_columns_.size()) + 1, [&](int column_index) {
    std::vector<uint8_t>& column = column_index < std::ssize(feature_columns_)
                                       ? feature_columns_[column_index]
                                       : class_labels_;
    SeededRandom random(0);  // The shared seed gives all columns the same permutation.
    for (size_t i = 1; i < column.size(); ++i)
      std::swap(column[i], column[random.SampleUint32() % (i + 1)]);
  });
}

Forest TrainBoostedForest(const SampleSet& samples, int tree_count) {
  Forest forest;
  std::vector<int> scores(samples.size());
  std::vector<GradientPair> gradients(std::min(samples.size(), kSamplesPerTree));
  SeededRandom random(1);
  for (int tree_index = 0; tree_index < tree_count; ++tree_index) {
    const size_t first_sample = random.SampleUint32() % (samples.size() - gradients.size() + 1);
    double loss = 0;
    for (size_t i = 0; i < gradients.size(); ++i) {
      const float probability =
          1 /
          (1 + std::exp(static_cast<float>(-scores[first_sample + i]) / Forest::kScorePerLogit));
      const bool is_positive = samples.class_labels()[first_sample + i] != 0;
      gradients[i] = {(is_positive ? 1.0F : 0.0F) - probability, probability * (1 - probability)};
      loss -= std::log(is_positive ? probability : 1 - probability);
    }
    if (tree_index + 1 == tree_count) {
      std::println("{} samples, log loss {:.4f}", samples.size(),
                   loss / static_cast<double>(gradients.size()));
    }

    int leaf_offset = 0;
    const ObliviousTree& tree =
        forest.trees.emplace_back(FitTree(samples, first_sample, gradients, leaf_offset));
    forest.bias -= leaf_offset;
    std::vector<uint8_t> leaf_indices(samples.size());
    for (int level = 0; level < ObliviousTree::kDepth; ++level) {
      ApplySplit(samples.feature_columns()[tree.features[level]].data(), tree.thresholds[level],
                 leaf_indices);
    }
    for (size_t i = 0; i < scores.size(); ++i)
      scores[i] += tree.leaves[leaf_indices[i]] + leaf_offset;
  }
  return forest;
}

void WriteForest(const Path& path, const Forest& forest) {
  WriteFile(path, [&](std::ostream& stream) {
    stream << kWeightsFileHeader << forest.bias << ", {\n";
    for (const ObliviousTree& tree : forest.trees) {
      stream << std::format("{{{{{}}}, {{{}}}, {{{}}}}},\n", JoinValues(tree.features, ","),
                            JoinValues(tree.thresholds, ","), JoinValues(tree.leaves, ","));
    }
    stream << "}\n";
  });
}

}  // namespace relievo
