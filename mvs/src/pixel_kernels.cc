#include "mvs/internal/kernel_args.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mvs/src/pixel_kernels.cc"
#include <hwy/foreach_target.h>

#include "mvs/internal/local_planes-inl.h"
#include "mvs/internal/merge-inl.h"
#include "mvs/internal/warp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

template <typename Args>
HWY_INLINE void ComputeRow(const Args& shared_args, int y) {
  const Args args = shared_args;  // The compiler can prove that stores do not alias a local copy.
  for (int x = 0; x < args.output.width; x += kFloatLanes) ComputePixels(args, x, y);
}

void PackQuadRow(const QuadKernelArgs& args, int y) { ComputeRow(args, y); }
void MergePairsInRow(const MergeKernelArgs& args, int y) { ComputeRow(args, y); }
void FitPlanesInRow(const PlaneFitKernelArgs& args, int y) { ComputeRow(args, y); }
void ComputeNormalsInRow(const NormalKernelArgs& args, int y) { ComputeRow(args, y); }

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(PackQuadRow);
HWY_EXPORT(MergePairsInRow);
HWY_EXPORT(FitPlanesInRow);
HWY_EXPORT(ComputeNormalsInRow);

void RunKernel(Cpu /*backend*/, const QuadKernelArgs& args) {
  ParallelFor(args.output.height, [&](int y) { HWY_DYNAMIC_DISPATCH(PackQuadRow)(args, y); });
}

void RunKernel(Cpu /*backend*/, const MergeKernelArgs& args) {
  ParallelFor(args.output.height, [&](int y) { HWY_DYNAMIC_DISPATCH(MergePairsInRow)(args, y); });
}

void RunKernel(Cpu /*backend*/, const PlaneFitKernelArgs& args) {
  ParallelFor(args.output.height, [&](int y) { HWY_DYNAMIC_DISPATCH(FitPlanesInRow)(args, y); });
}

void RunKernel(Cpu /*backend*/, const NormalKernelArgs& args) {
  ParallelFor(args.output.height,
              [&](int y) { HWY_DYNAMIC_DISPATCH(ComputeNormalsInRow)(args, y); });
}

}  // namespace relievo
#endif
