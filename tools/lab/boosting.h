#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "relievo/io/file.h"
#include "relievo/stereo/forest.h"

namespace relievo {

// A training set for binary classification, with 8-bit features stored by column.
class SampleSet {
 public:
  explicit SampleSet(size_t feature_count) : feature_columns_(feature_count) {}

  // Adds the sample at pixel `x` of `features`.
  void AddSample(std::span<const FeatureRow> features, int x, bool is_positive);
  void AppendSamples(const SampleSet& other);
  // Applies a deterministic random permutation.
  void ShuffleSamples();

  size_t size() const { return class_labels_.size(); }
  const std::vector<std::vector<uint8_t>>& feature_columns() const { return feature_columns_; }
  const std::vector<uint8_t>& class_labels() const { return class_labels_; }

 private:
  std::vector<std::vector<uint8_t>> feature_columns_;
  std::vector<uint8_t> class_labels_;  // 1 for a positive sample, otherwise 0.
};

// Newton boosting with the logistic loss, so that scores are calibrated log-odds. Each tree's leaf
// values are quantized before the next tree is fitted, which compensates for the rounding error.
Forest TrainBoostedForest(const SampleSet& samples, int tree_count);

// Writes `forest` as a C++ initializer list.
void WriteForest(const Path& path, const Forest& forest);

}  // namespace relievo
