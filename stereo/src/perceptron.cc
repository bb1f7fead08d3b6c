#include "stereo/src/perceptron.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/src/perceptron.cc"
#include <hwy/foreach_target.h>

#include "relievo/core/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

// 8 independent accumulators hide the latency of the multiply-add.
constexpr int kVectorsPerBlock = std::min(4, kTileSize / kFloatLanes);
constexpr int kOutputsPerBlock = 8 / kVectorsPerBlock;

// Computes `kOutputCount` outputs from `first_output` on, clamped to at least `min_output`.
template <int kOutputCount>
HWY_INLINE void ComputeDenseOutputs(const DenseLayer& layer, int first_output, float min_output,
                                    const ActivationRow* inputs, ActivationRow* outputs) {
  const int row_size = layer.row_size();
  const float* weights = &layer.weights[first_output * row_size];
  for (int x = 0; x < kTileSize; x += kVectorsPerBlock * kFloatLanes) {
    Floats sums[kOutputCount][kVectorsPerBlock];
    for (int output = 0; output < kOutputCount; ++output) {
      for (Floats& sum : sums[output]) sum = Splat(weights[output * row_size + row_size - 1]);
    }
    for (int input = 0; input < row_size - 1; ++input) {
      for (int output = 0; output < kOutputCount; ++output) {
        const Floats weight = Splat(weights[output * row_size + input]);
        for (int i = 0; i < kVectorsPerBlock; ++i) {
          sums[output][i] =
              hn::MulAdd(weight, LoadFloats(&inputs[input][x + i * kFloatLanes]), sums[output][i]);
        }
      }
    }
    for (int output = 0; output < kOutputCount; ++output) {
      for (int i = 0; i < kVectorsPerBlock; ++i) {
        StoreFloats(hn::Max(sums[output][i], Splat(min_output)),
                    &outputs[first_output + output][x + i * kFloatLanes]);
      }
    }
  }
}

void EvaluateDenseLayer(const DenseLayer& layer, float min_output, const ActivationRow* inputs,
                        ActivationRow* outputs) {
  int output = 0;
  for (; output + kOutputsPerBlock <= layer.output_count; output += kOutputsPerBlock)
    ComputeDenseOutputs<kOutputsPerBlock>(layer, output, min_output, inputs, outputs);
  for (; output < layer.output_count; ++output)
    ComputeDenseOutputs<1>(layer, output, min_output, inputs, outputs);
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(EvaluateDenseLayer);

ActivationRow EvaluatePerceptron(const Perceptron& perceptron, const ActivationRow* inputs) {
  std::array<std::array<ActivationRow, kMaxPerceptronWidth>, 2> buffers;
  for (size_t i = 0; i < perceptron.size(); ++i) {
    const float min_output = i + 1 < perceptron.size() ? 0 : -INFINITY;
    HWY_DYNAMIC_DISPATCH(EvaluateDenseLayer)(perceptron[i], min_output, inputs,
                                             buffers[i % 2].data());
    inputs = buffers[i % 2].data();
  }
  return inputs[0];
}

}  // namespace relievo
#endif
