#include "relievo/nn/network.h"

#include <Eigen/Core>
#include <utility>

#include "relievo/nn/stereo_descriptor.h"
#include "relievo/nn/training.h"
#include "relievo/synth/random.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

constexpr int kTensorWidth = 23;
constexpr int kTensorHeight = 17;

Tensor MakeRandomTensor(int pixel_count, int channel_count, uint32_t seed) {
  SeededRandom random(seed);
  Tensor tensor(pixel_count, channel_count);
  for (float& value : tensor) value = static_cast<float>(random.SampleUniform(-1, 1));
  return tensor;
}

ConvolutionLayer MakeRandomLayer(int input_channel_count, int output_channel_count) {
  const Tensor weights =
      MakeRandomTensor(9 * input_channel_count + 1, output_channel_count, input_channel_count);
  return {input_channel_count, output_channel_count, {weights.begin(), weights.end()}};
}

// A scalar reference for one unnormalized activation after the first `layer_count` layers.
double ComputeReferenceActivation(const Network& network, const Tensor& input, int layer_count,
                                  int channel, int x, int y) {
  if (layer_count == 0) return input(y * kTensorWidth + x, channel);
  const ConvolutionLayer& layer = network[layer_count - 1];
  const float* weights = &layer.weights[channel * layer.row_size()];
  double sum = weights[9 * layer.input_channel_count];
  for (int i = 0; i < 9 * layer.input_channel_count; ++i) {
    sum += weights[i] * ComputeReferenceActivation(network, input, layer_count - 1, i / 9,
                                                   x + i % 3, y + i % 9 / 3);
  }
  return layer_count < std::ssize(network) ? std::max(0.0, sum) : sum;
}

TEST(Network, ForwardPassMatchesScalarConvolution) {
  const Network network = {MakeRandomLayer(2, 4), MakeRandomLayer(4, 3)};
  const Tensor input = MakeRandomTensor(kTensorWidth * kTensorHeight, 2, 9);
  ForEachSimdTarget([&] {
    const ForwardPass pass(network, input, kTensorWidth);
    for (int y = 0; y < kTensorHeight - 4; ++y) {
      for (int x = 0; x < kTensorWidth - 4; ++x) {
        Eigen::Vector3d expected;
        for (int channel = 0; channel < 3; ++channel)
          expected[channel] = ComputeReferenceActivation(network, input, 2, channel, x, y);
        for (int channel = 0; channel < 3; ++channel) {
          ASSERT_NEAR(pass.output()(y * kTensorWidth + x, channel), expected.normalized()[channel],
                      1e-4);
        }
      }
    }
  });
}

TEST(Network, BackpropagationMatchesFiniteDifferences) {
  Network network = {MakeRandomLayer(2, 4), MakeRandomLayer(4, 6)};
  const Tensor input = MakeRandomTensor(kTensorWidth * kTensorHeight, 2, 9);
  const ForwardPass pass(network, input, kTensorWidth);
  const Tensor output_gradient = MakeRandomTensor(pass.output().width(), 6, 10);
  const auto compute_loss = [&] {
    const ForwardPass perturbed_pass(network, input, kTensorWidth);
    double loss = 0;
    for (size_t i = 0; i < output_gradient.size(); ++i)
      loss += double{output_gradient[i]} * perturbed_pass.output()[i];
    return loss;
  };
  Network gradients = CreateZeroNetwork(network);
  pass.Backpropagate(output_gradient, gradients);
  for (size_t layer_index = 0; layer_index < network.size(); ++layer_index) {
    for (size_t i = 0; i < network[layer_index].weights.size(); ++i) {
      constexpr float kStepSize = 2e-4F;
      float& weight = network[layer_index].weights[i];
      const float original_weight = std::exchange(weight, weight + kStepSize);
      const double forward_loss = compute_loss();
      weight = original_weight - kStepSize;
      // The tolerance allows for a ReLU input that changes sign within the step.
      ASSERT_NEAR(gradients[layer_index].weights[i],
                  (forward_loss - compute_loss()) / (2 * kStepSize), 0.15)
          << "layer " << layer_index << ", weight " << i;
      weight = original_weight;
    }
  }
}

// The shift moves the inference tile borders relative to the image content.
TEST(StereoDescriptor, IsInvariantToShiftAndBrightnessOffset) {
  const GrayImage image = MakeRandomTexture(210, 205, 1);
  GrayImage shifted_image(200, 195);
  for (int i = 0; i < 200 * 195; ++i) shifted_image[i] = image(i % 200 + 10, i / 200 + 10) + 3;
  const DenseDescriptors descriptors = DescribeForStereo(image);
  const DenseDescriptors shifted_descriptors = DescribeForStereo(shifted_image);
  const auto has_unit_similarity = [&](int x, int y) {
    double dot_product = 0;
    for (size_t channel = 0; channel < descriptors.size(); ++channel) {
      dot_product +=
          *descriptors[channel].At(x + 10, y + 10) * *shifted_descriptors[channel].At(x, y);
    }
    return std::abs(dot_product / kDescriptorNorm / kDescriptorNorm - 1) < 0.03;
  };
  const int border_px = GetReceptiveFieldRadius(GetStereoNetwork()) + 1;
  EXPECT_EQ(ComputePixelFraction(200, 195, border_px, has_unit_similarity), 1);
}

}  // namespace
}  // namespace relievo
