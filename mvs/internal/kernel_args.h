#pragma once

#include <array>
#include <cstdint>

#include "relievo/core/depth_map.h"
#include "relievo/core/inplace_vector.h"
#include "relievo/mvs/merge.h"
#include "relievo/mvs/source_image_ref.h"

// The arguments of the kernels that write every pixel of `output`. Each backend overloads
// `RunKernel` for them. The `-inl.h` files implement the arithmetic for both SIMD and CUDA; their
// `ComputePixels` overloads write one vector of pixels that starts at (x, y).

namespace relievo {

struct QuadKernelArgs {
  ImageSpan<const uint8_t> intensity;  // Needs a margin of 1 px.
  ImageSpan<int32_t> output;
};

struct MergeKernelArgs {
  struct Pair {
    ImageSpan<const float> label;
    ImageSpan<const uint8_t> confidence;
    float inverse_depth_step;
  };

  InplaceVector<Pair, kMaxSourceCount> pairs;
  ImageSpan<float> output;  // Inverse depth.
  ImageSpan<uint8_t> confidence;
};

struct PlaneFitKernelArgs {
  ImageSpan<const float> inverse_depth, weight, slant_surface;  // All need margins.
  std::array<float, 3> tolerances;  // Indexed by the Chebyshev distance in samples.
  int spacing_px;
  ImageSpan<float> output, slope_x, slope_y;  // `output` is the inverse depth.
};

struct NormalKernelArgs {
  ImageSpan<const float> inverse_depth, slope_x, slope_y;
  float fx, fy, cx, cy;
  ImageSpan<PackedNormal> output;
};

struct RefineKernelArgs {
  ImageSpan<const float> gray, surface;  // Both need a margin of `kWindowRadius`.
  InplaceVector<SourceImageRef, kMaxSourceCount> sources;
  float max_update;
  ImageSpan<float> output, weight, max_ncc;  // `output` is the inverse depth.
};

void RunKernel(Cpu backend, const QuadKernelArgs& args);
void RunKernel(Cpu backend, const MergeKernelArgs& args);
void RunKernel(Cpu backend, const PlaneFitKernelArgs& args);
void RunKernel(Cpu backend, const NormalKernelArgs& args);
void RunKernel(Cpu backend, const RefineKernelArgs& args);

}  // namespace relievo
