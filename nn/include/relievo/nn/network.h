#pragma once

#include <functional>
#include <span>
#include <vector>

#include "relievo/core/image.h"

namespace relievo {

// A feature map with one row per channel. Each row holds that channel's pixels in row-major order.
using Tensor = Image<float>;

// A 3x3 convolution. `weights` has one row per output channel: 9 weights per input channel,
// followed by the bias.
struct ConvolutionLayer {
  int input_channel_count = 0;
  int output_channel_count = 0;
  std::vector<float> weights;

  int row_size() const { return 9 * input_channel_count + 1; }
};

// Convolutions with a ReLU after each but the last. The output is L2-normalized per pixel, as in
// MC-CNN-fast (Zbontar and LeCun 2016), so the similarity of two pixels is a dot product.
using Network = std::vector<ConvolutionLayer>;

// Returns the radius of the receptive field, in pixels.
inline int GetReceptiveFieldRadius(const Network& network) {
  return static_cast<int>(network.size());
}

// A single-threaded forward pass that retains its activations for backpropagation. Convolutions are
// unpadded: with receptive field radius r, the output for input pixel (x + r, y + r) is at index
// y * `width` + x, and the last 2 * r columns of each image row are invalid.
class ForwardPass {
 public:
  ForwardPass(const Network& network, Tensor input, int width);

  const Tensor& output() const { return activations_.back(); }

  // Given the loss gradient with respect to `output()`, adds the gradient with respect to the
  // weights to `weight_gradients`, which has the shape of the network.
  void Backpropagate(Tensor output_gradient, Network& weight_gradients) const;

 private:
  const Network& network_;
  int width_;
  std::vector<Tensor> activations_;  // The input, followed by the output of each layer.
  std::vector<float> inverse_norms_;
};

// Evaluates `network` on a `width` x `height` image in parallel tiles.
// `read_input(left, top, width, height)` must accept rectangles that extend beyond the image.
// `write_output(channel, left, y, values)` is called once per channel and tile row. Unless
// `projection` is empty, the channels are the products of its rows with the network's output.
void RunTiledInference(
    const Network& network, int width, int height,
    const std::function<Tensor(int, int, int, int)>& read_input,
    const std::function<void(int, int, int, std::span<const float>)>& write_output,
    const Image<float>& projection = {});

}  // namespace relievo
