#include "tools/lab/train_svm.h"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <print>
#include <ranges>

#include "relievo/core/text.h"
#include "relievo/synth/random.h"
#include "tools/lab/weights_file.h"

// A linear SVM cannot use the offset features, for which both signs indicate an error. Each feature
// is therefore expanded into piecewise linear basis functions, which approximates an additive
// kernel (Maji and Berg 2009).

namespace relievo {
namespace {

using SvmSample = std::array<uint8_t, kCandidateFeatureCount>;

// A piecewise linear function of one feature, with knots at quantiles of the training data.
class FeatureFunction {
 public:
  explicit FeatureFunction(std::vector<uint8_t> feature_values) {
    constexpr size_t kIntervalCount = 24;
    std::ranges::sort(feature_values);
    std::vector<int> knots = {0, 255};
    for (size_t i = 1; i < kIntervalCount; ++i) {
      // Tail quantiles are denser, because most samples are easy and share a few values.
      const double fraction = (1 - std::cos(std::numbers::pi * i / kIntervalCount)) / 2;
      knots.push_back(feature_values[static_cast<size_t>(fraction * feature_values.size())]);
    }
    std::ranges::sort(knots);
    knots.erase(std::ranges::unique(knots).begin(), knots.end());
    knot_weights_.resize(knots.size());
    for (int value = 0, knot = 0; value < 256; ++value) {
      if (value > knots[knot + 1]) ++knot;
      positions_[value] = {
          knot, static_cast<double>(value - knots[knot]) / (knots[knot + 1] - knots[knot])};
    }
  }

  double Evaluate(uint8_t value) const {
    const auto [knot, fraction] = positions_[value];
    return (1 - fraction) * knot_weights_[knot] + fraction * knot_weights_[knot + 1];
  }

  // Adds `step` times the basis vector of `value` to the weights.
  void AddBasisVector(uint8_t value, double step) {
    const auto [knot, fraction] = positions_[value];
    knot_weights_[knot] += (1 - fraction) * step;
    knot_weights_[knot + 1] += fraction * step;
  }

 private:
  struct Position {
    int knot;
    double fraction;  // Toward the next knot.
  };

  std::array<Position, 256> positions_{};
  std::vector<double> knot_weights_;
};

double ComputeDecisionValue(std::span<const FeatureFunction> functions, const SvmSample& sample) {
  double sum = 0;
  for (size_t i = 0; i < sample.size(); ++i) sum += functions[i].Evaluate(sample[i]);
  return sum;
}

// Returns the slope and intercept of the logistic regression of `class_labels` on `decision_values`
// (Platt 1999), by Newton's method.
Eigen::Vector2d FitPlattScaling(std::span<const double> decision_values,
                                std::span<const uint8_t> class_labels) {
  constexpr int kIterationCount = 20;
  Eigen::Vector2d parameters = Eigen::Vector2d::Zero();
  for (int iteration = 0; iteration < kIterationCount; ++iteration) {
    // A unit Gaussian prior keeps the parameters finite if the classes are separable.
    Eigen::Vector2d gradient = parameters;
    Eigen::Matrix2d hessian = Eigen::Matrix2d::Identity();
    double loss = 0;
    for (const auto [value, class_label] : std::views::zip(decision_values, class_labels)) {
      const Eigen::Vector2d input(value, 1);
      const double probability = 1 / (1 + std::exp(-parameters.dot(input)));
      gradient += (probability - class_label) * input;
      hessian += probability * (1 - probability) * input * input.transpose();
      loss -= std::log(class_label != 0 ? probability : 1 - probability);
    }
    parameters -= hessian.inverse() * gradient;
    if (iteration + 1 == kIterationCount)
      std::println("held-out log loss {:.4f}", loss / static_cast<double>(class_labels.size()));
  }
  return parameters;
}

}  // namespace

AdditiveSvm TrainSvm(const SampleSet& samples, uint32_t seed) {
  constexpr int kEpochCount = 6;
  constexpr double kMaxDualVariable = 0.003;  // The soft-margin parameter C.
  std::vector<FeatureFunction> functions;
  std::vector<SvmSample> rows(samples.size());
  for (const auto& [feature, column] : std::views::enumerate(samples.feature_columns())) {
    functions.emplace_back(column);
    for (size_t i = 0; i < rows.size(); ++i) rows[i][feature] = column[i];
  }

  // Dual coordinate descent (Hsieh et al. 2008). A sample's squared norm in the basis is at most
  // the feature count, so that bound is a safe step size. The basis spans the constant bias.
  const size_t training_count = samples.size() - samples.size() / 10;
  std::vector<double> dual_variables(training_count);
  SeededRandom random(seed);
  for (size_t step = 0; step < kEpochCount * training_count; ++step) {
    const size_t index = random.SampleUint32() % training_count;
    const double sign = samples.class_labels()[index] != 0 ? 1 : -1;
    const double violation = 1 - sign * ComputeDecisionValue(functions, rows[index]);
    const double previous_value = dual_variables[index];
    dual_variables[index] =
        std::clamp(previous_value + violation / kCandidateFeatureCount, 0.0, kMaxDualVariable);
    if (dual_variables[index] == previous_value) continue;
    for (int i = 0; i < kCandidateFeatureCount; ++i)
      functions[i].AddBasisVector(rows[index][i], sign * (dual_variables[index] - previous_value));
  }

  std::vector<double> decision_values;
  for (const SvmSample& sample : rows | std::views::drop(training_count))
    decision_values.push_back(ComputeDecisionValue(functions, sample));
  const Eigen::Vector2d scaling =
      Forest::kScorePerLogit *
      FitPlattScaling(decision_values, std::span(samples.class_labels()).subspan(training_count));
  constexpr long kMaxTableValue = INT16_MAX / kCandidateFeatureCount;  // So that the sum fits.
  AdditiveSvm svm{};
  for (int i = 0; i < kCandidateFeatureCount; ++i) {
    for (int value = 0; value < 256; ++value) {
      const double score = scaling[0] * functions[i].Evaluate(value) + (i == 0 ? scaling[1] : 0);
      svm[i][value] =
          static_cast<int16_t>(std::clamp(std::lround(score), -kMaxTableValue, kMaxTableValue));
    }
  }
  return svm;
}

void WriteSvm(const Path& path, const AdditiveSvm& svm) {
  WriteFile(path, [&](std::ostream& stream) {
    stream << kWeightsFileHeader << "{\n";
    for (const auto& table : svm) stream << '{' << JoinValues(table, ",") << "},\n";
    stream << "}\n";
  });
}

}  // namespace relievo
