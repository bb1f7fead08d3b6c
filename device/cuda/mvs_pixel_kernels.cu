#include "device/cuda/scalar_highway.h"
// scalar_highway.h must precede the `-inl.h` headers.
#include "device/cuda/mvs_kernels.h"
#include "mvs/internal/local_planes-inl.h"
#include "mvs/internal/merge-inl.h"
#include "mvs/internal/warp-inl.h"

namespace relievo {
namespace {

template <typename Args>
struct PixelFunctor {
  Args args;

  __device__ void operator()(int x, int y) const { gpu::ComputePixels(args, x, y); }
};

template <typename Args>
void LaunchPerPixel(const Args& args) {
  Gpu::ForEachPixel(args.output.width, args.output.height, PixelFunctor<Args>{args});
}

}  // namespace

void RunKernel(Gpu /*backend*/, const QuadKernelArgs& args) { LaunchPerPixel(args); }
void RunKernel(Gpu /*backend*/, const MergeKernelArgs& args) { LaunchPerPixel(args); }
void RunKernel(Gpu /*backend*/, const PlaneFitKernelArgs& args) { LaunchPerPixel(args); }
void RunKernel(Gpu /*backend*/, const NormalKernelArgs& args) { LaunchPerPixel(args); }

}  // namespace relievo
