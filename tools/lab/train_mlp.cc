#include "tools/lab/train_mlp.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <print>
#include <ranges>

#include "relievo/nn/matrix_multiply.h"
#include "relievo/nn/training.h"
#include "relievo/synth/random.h"
#include "tools/lab/weights_file.h"

namespace relievo {
namespace {

// One row per unit and one column per sample.
using MlpBatch = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr int kMlpBatchSize = 256;
constexpr std::array kMlpWidths = {kCandidateFeatureCount, kMaxPerceptronWidth, kMaxPerceptronWidth,
                                   1};
constexpr int kMlpLayerCount = kMlpWidths.size() - 1;

// The weights are kept in a `Network` for `AdamOptimizer`, but in the layout of `DenseLayer`.
Network CreateMlpParameters(SeededRandom& random) {
  Network parameters(kMlpLayerCount);
  for (int i = 0; i < kMlpLayerCount; ++i) {
    parameters[i].weights.resize(kMlpWidths[i + 1] * (kMlpWidths[i] + 1));
    for (float& weight : parameters[i].weights)
      weight = static_cast<float>(random.SampleNormal() * std::sqrt(2.0 / kMlpWidths[i]));
  }
  return parameters;
}

// Returns the mean loss of the batch in `activations[0]`, and writes its gradient to `gradients`.
// Each element of `activations` ends with a row of ones for the bias.
double ComputeMlpGradients(const Network& parameters, const uint8_t* class_labels,
                           std::vector<MlpBatch>& activations, Network& gradients) {
  for (int i = 0; i < kMlpLayerCount; ++i) {
    const int row_size = kMlpWidths[i] + 1;
    MultiplyMatrices(
        kMlpWidths[i + 1], kMlpBatchSize, row_size, {parameters[i].weights.data(), row_size},
        {activations[i].data(), kMlpBatchSize}, 0, activations[i + 1].data(), kMlpBatchSize);
    if (i + 1 < kMlpLayerCount) activations[i + 1] = activations[i + 1].max(0);
  }
  const MlpBatch targets =
      Eigen::Array<uint8_t, 1, Eigen::Dynamic>::Map(class_labels, kMlpBatchSize).cast<float>();
  const MlpBatch logits = activations.back().row(0);
  MlpBatch output_gradient = (logits.logistic() - targets) / kMlpBatchSize;
  for (int i = kMlpLayerCount - 1; i >= 0; --i) {
    const int row_size = kMlpWidths[i] + 1;
    MultiplyMatrices(
        kMlpWidths[i + 1], row_size, kMlpBatchSize, {output_gradient.data(), kMlpBatchSize},
        {activations[i].data(), kMlpBatchSize, 'T'}, 0, gradients[i].weights.data(), row_size);
    if (i == 0) break;
    MlpBatch input_gradient(kMlpWidths[i], kMlpBatchSize);
    MultiplyMatrices(kMlpWidths[i], kMlpBatchSize, kMlpWidths[i + 1],
                     {parameters[i].weights.data(), row_size, 'T'},
                     {output_gradient.data(), kMlpBatchSize}, 0, input_gradient.data(),
                     kMlpBatchSize);
    output_gradient = input_gradient * (activations[i].topRows(kMlpWidths[i]) > 0).cast<float>();
  }
  return (logits.max(0) - logits * targets + (-logits.abs()).exp().log1p()).mean();
}

}  // namespace

Perceptron TrainMlp(const SampleSet& samples, uint32_t seed) {
  constexpr int kEpochCount = 5;
  constexpr float kLearningRate = 0.004F, kWeightDecay = 0.01F;
  using ByteRow = Eigen::Array<uint8_t, 1, Eigen::Dynamic>;
  const auto sample_count = static_cast<int>(samples.size());
  std::array<float, kCandidateFeatureCount> means{}, inverse_stddevs{};
  for (int i = 0; i < kCandidateFeatureCount; ++i) {
    const auto values =
        ByteRow::Map(samples.feature_columns()[i].data(), sample_count).cast<double>();
    means[i] = static_cast<float>(values.mean());
    const double stddev = std::sqrt((values - double{means[i]}).square().mean());
    inverse_stddevs[i] = static_cast<float>(1 / std::max(stddev, 0.1));
  }

  SeededRandom random(seed);
  Network parameters = CreateMlpParameters(random);
  Network gradients = parameters;
  std::vector<MlpBatch> activations;
  activations.reserve(kMlpWidths.size());
  for (const int width : kMlpWidths)
    activations.emplace_back(MlpBatch::Ones(width + 1, kMlpBatchSize));
  AdamOptimizer optimizer;
  const int steps_per_epoch = sample_count / kMlpBatchSize;
  const int step_count = kEpochCount * steps_per_epoch;
  double loss_sum = 0;
  for (int step = 0; step < step_count; ++step) {
    const int first_sample = random.SampleInt(0, sample_count - kMlpBatchSize);
    for (int i = 0; i < kCandidateFeatureCount; ++i) {
      const auto values = ByteRow::Map(&samples.feature_columns()[i][first_sample], kMlpBatchSize);
      activations[0].row(i) = (values.cast<float>() - means[i]) * inverse_stddevs[i];
    }
    loss_sum += ComputeMlpGradients(parameters, &samples.class_labels()[first_sample], activations,
                                    gradients);
    const float decay = 1 - static_cast<float>(step) / static_cast<float>(step_count);
    optimizer.UpdateWeights({&gradients, 1}, kLearningRate * decay, kWeightDecay, parameters);
    if ((step + 1) % steps_per_epoch == 0) {
      std::println("epoch {}: log loss {:.4f}", (step + 1) / steps_per_epoch,
                   loss_sum / steps_per_epoch);
      loss_sum = 0;
    }
  }

  Perceptron mlp;
  for (int i = 0; i < kMlpLayerCount; ++i)
    mlp.push_back({kMlpWidths[i], kMlpWidths[i + 1], parameters[i].weights});
  for (const auto row : std::views::chunk(mlp[0].weights, mlp[0].row_size())) {
    for (int i = 0; i < kCandidateFeatureCount; ++i) {
      row[i] *= inverse_stddevs[i];
      row.back() -= row[i] * means[i];
    }
  }
  return mlp;
}

void WriteMlp(const Path& path, const Perceptron& mlp) {
  WriteFile(path, [&](std::ostream& stream) {
    stream << kWeightsFileHeader;
    for (const DenseLayer& layer : mlp)
      WriteLayerWeights(layer.input_count, layer.output_count, layer.weights, 5, stream);
  });
}

}  // namespace relievo
