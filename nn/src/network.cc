#include "relievo/nn/network.h"

#include <algorithm>
#include <utility>

#include "relievo/core/parallel.h"
#include "relievo/nn/matrix_multiply.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/src/network.cc"
#include <hwy/foreach_target.h>

#include "relievo/core/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

// All kernels here may read up to one vector past the end of their arrays.

void ApplyRelu(float* values, int count) {
  for (int i = 0; i < count; i += kFloatLanes) {
    StoreFloats(hn::Max(LoadFloats(values + i), Splat(0)), values + i, count - i);
  }
}

// May also write up to one vector past the end of `destination`.
void CopyTensorRow(const float* source, int count, float* destination) {
  for (int i = 0; i < count; i += kFloatLanes) StoreFloats(LoadFloats(source + i), destination + i);
}

void AccumulateTensorRow(const float* source, int count, float* destination) {
  for (int i = 0; i < count; i += kFloatLanes)
    StoreFloats(LoadFloats(destination + i) + LoadFloats(source + i), destination + i, count - i);
}

void BackpropagateRelu(const Tensor& activations, Tensor& gradients) {
  const auto count = static_cast<int>(gradients.size());
  for (int i = 0; i < count; i += kFloatLanes)
    StoreFloats(
        hn::IfThenElseZero(LoadFloats(&activations[i]) > Splat(0), LoadFloats(&gradients[i])),
        &gradients[i], count - i);
}

// L2 normalization removes the component of the gradient that is parallel to `output`.
void BackpropagateL2Normalization(const Tensor& output, const float* inverse_norms,
                                  Tensor& gradients) {
  for (int i = 0; i < output.width(); i += kFloatLanes) {
    Floats dot_product = Splat(0);
    for (int channel = 0; channel < output.height(); ++channel) {
      dot_product = hn::MulAdd(LoadFloats(&gradients(i, channel)), LoadFloats(&output(i, channel)),
                               dot_product);
    }
    for (int channel = 0; channel < output.height(); ++channel) {
      StoreFloats(
          (LoadFloats(&gradients(i, channel)) - dot_product * LoadFloats(&output(i, channel))) *
              LoadFloats(inverse_norms + i),
          &gradients(i, channel), output.width() - i);
    }
  }
}

void ApplyL2Normalization(Tensor& tensor, float* inverse_norms) {
  for (int i = 0; i < tensor.width(); i += kFloatLanes) {
    Floats squared_norm = Splat(1e-12F);
    for (int channel = 0; channel < tensor.height(); ++channel) {
      squared_norm = hn::MulAdd(LoadFloats(&tensor(i, channel)), LoadFloats(&tensor(i, channel)),
                                squared_norm);
    }
    const Floats inverse_norm = Splat(1) / hn::Sqrt(squared_norm);
    StoreFloats(inverse_norm, inverse_norms + i, tensor.width() - i);
    for (int channel = 0; channel < tensor.height(); ++channel) {
      StoreFloats(LoadFloats(&tensor(i, channel)) * inverse_norm, &tensor(i, channel),
                  tensor.width() - i);
    }
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(ApplyRelu);
HWY_EXPORT(CopyTensorRow);
HWY_EXPORT(AccumulateTensorRow);
HWY_EXPORT(BackpropagateRelu);
HWY_EXPORT(BackpropagateL2Normalization);
HWY_EXPORT(ApplyL2Normalization);

namespace {

constexpr int kPixelsPerBlock = 240;  // Chosen so that the im2col matrix fits in the CPU cache.

// Returns the pixel offset of filter tap `tap` relative to the top-left tap of its 3x3 window.
int GetTapOffset(int tap, int width) { return tap % 9 / 3 * width + tap % 3; }

// Builds the im2col matrix of `pixel_count` pixels starting at `first_pixel`: one row per filter
// tap, followed by a row of ones for the bias.
void ComputeIm2Col(const Tensor& input, int width, int first_pixel, int pixel_count,
                   Tensor& im2col) {
  for (int tap = 0; tap < 9 * input.height(); ++tap) {
    HWY_DYNAMIC_DISPATCH(CopyTensorRow)(&input(first_pixel + GetTapOffset(tap, width), tap / 9),
                                        pixel_count, im2col.Row(tap));
  }
  std::fill_n(im2col.Row(9 * input.height()), pixel_count, 1.0F);
}

}  // namespace

ForwardPass::ForwardPass(const Network& network, Tensor input, int width)
    : network_(network), width_(width) {
  activations_.push_back(std::move(input));
  for (const ConvolutionLayer& layer : network) {
    const Tensor& layer_input = activations_.back();
    Tensor layer_output(layer_input.width() - GetTapOffset(8, width), layer.output_channel_count);
    Tensor im2col(kPixelsPerBlock, layer.row_size());
    for (int first_pixel = 0; first_pixel < layer_output.width(); first_pixel += kPixelsPerBlock) {
      const int pixel_count = std::min(kPixelsPerBlock, layer_output.width() - first_pixel);
      ComputeIm2Col(layer_input, width, first_pixel, pixel_count, im2col);
      MultiplyMatrices(layer.output_channel_count, pixel_count, layer.row_size(),
                       {layer.weights.data(), layer.row_size()}, {im2col.begin(), kPixelsPerBlock},
                       0, &layer_output(first_pixel, 0), layer_output.width());
      for (int channel = 0; channel < layer.output_channel_count && &layer != &network.back();
           ++channel) {
        HWY_DYNAMIC_DISPATCH(ApplyRelu)(&layer_output(first_pixel, channel), pixel_count);
      }
    }
    activations_.push_back(std::move(layer_output));
  }
  inverse_norms_.resize(output().width() + kPixelsPerBlock);  // Padded for vector loads.
  HWY_DYNAMIC_DISPATCH(ApplyL2Normalization)(activations_.back(), inverse_norms_.data());
}

void ForwardPass::Backpropagate(Tensor output_gradient, Network& weight_gradients) const {
  HWY_DYNAMIC_DISPATCH(BackpropagateL2Normalization)(output(), inverse_norms_.data(),
                                                     output_gradient);
  for (int layer_index = static_cast<int>(network_.size()) - 1; layer_index >= 0; --layer_index) {
    const ConvolutionLayer& layer = network_[layer_index];
    const Tensor& input = activations_[layer_index];
    Tensor input_gradient(input.width(), input.height(), 0);
    Tensor im2col(kPixelsPerBlock, layer.row_size());
    for (int first_pixel = 0; first_pixel < output_gradient.width();
         first_pixel += kPixelsPerBlock) {
      const int pixel_count = std::min(kPixelsPerBlock, output_gradient.width() - first_pixel);
      const MatrixOperand gradient_block{&output_gradient(first_pixel, 0), output_gradient.width()};
      ComputeIm2Col(input, width_, first_pixel, pixel_count, im2col);
      MultiplyMatrices(layer.output_channel_count, layer.row_size(), pixel_count, gradient_block,
                       {im2col.begin(), kPixelsPerBlock, 'T'}, 1,
                       weight_gradients[layer_index].weights.data(), layer.row_size());
      if (layer_index == 0) continue;
      // Reuses `im2col` for its own gradient, then scatters that to the input (col2im).
      MultiplyMatrices(9 * layer.input_channel_count, pixel_count, layer.output_channel_count,
                       {layer.weights.data(), layer.row_size(), 'T'}, gradient_block, 0,
                       im2col.begin(), kPixelsPerBlock);
      for (int tap = 0; tap < 9 * layer.input_channel_count; ++tap) {
        float* destination = &input_gradient(first_pixel + GetTapOffset(tap, width_), tap / 9);
        HWY_DYNAMIC_DISPATCH(AccumulateTensorRow)(im2col.Row(tap), pixel_count, destination);
      }
    }
    HWY_DYNAMIC_DISPATCH(BackpropagateRelu)(input, input_gradient);
    output_gradient = std::move(input_gradient);
  }
}

void RunTiledInference(
    const Network& network, int width, int height,
    const std::function<Tensor(int, int, int, int)>& read_input,
    const std::function<void(int, int, int, std::span<const float>)>& write_output,
    const Image<float>& projection) {
  constexpr int kTileSizePx = 192;  // Balances the halo overhead against CPU cache usage.
  const int halo_px = GetReceptiveFieldRadius(network);
  const int tiles_per_row = (width + kTileSizePx - 1) / kTileSizePx;
  ParallelFor(tiles_per_row * ((height + kTileSizePx - 1) / kTileSizePx), [&](int tile_index) {
    const int left = tile_index % tiles_per_row * kTileSizePx;
    const int top = tile_index / tiles_per_row * kTileSizePx;
    const int tile_width = std::min(kTileSizePx, width - left);
    const int tile_height = std::min(kTileSizePx, height - top);
    const int stride = tile_width + 2 * halo_px;
    const ForwardPass pass(
        network, read_input(left - halo_px, top - halo_px, stride, tile_height + 2 * halo_px),
        stride);
    Tensor projected_output(pass.output().width(), projection.height());
    if (!projection.empty()) {
      MultiplyMatrices(projection.height(), pass.output().width(), projection.width(),
                       {projection.begin(), projection.width()},
                       {pass.output().begin(), pass.output().width()}, 0, projected_output.begin(),
                       projected_output.width());
    }
    const Tensor& output = projection.empty() ? pass.output() : projected_output;
    for (int channel = 0; channel < output.height(); ++channel) {
      for (int y = 0; y < tile_height; ++y) {
        write_output(channel, left, top + y, std::span(&output(y * stride, channel), tile_width));
      }
    }
  });
}

}  // namespace relievo
#endif
