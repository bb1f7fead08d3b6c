#include "device/cuda/depth.h"
#include "device/cuda/launch.h"
#include "device/cuda/mvs_kernels.h"
#include "mvs/internal/depth_solver.h"
#include "mvs/internal/kernel_wrappers.h"
#include "mvs/internal/slant_prior.h"
#include "stereo/internal/gradient_integration.h"

namespace relievo {

GpuSweepCosts MakeSweepCosts(const BasicReferenceImage<Gpu>& reference,
                             const BasicSourceImage<Gpu>& source,
                             const PaddedImage<float, Gpu>& surface) {
  return {reference.guide, reference.gray.pixels(), surface.pixels(), source.ToRef(),
          source.transfer.ComputeReverseEpipole()};
}

BasicDepthMap<Gpu> EstimateDepth(std::span<const BasicGrayView<Gpu>> views,
                                 InverseDepthRange inverse_depth_range,
                                 const DepthOptions& options) {
  return DepthSolver<Gpu>(views[0], views.subspan(1), inverse_depth_range, options).Solve();
}

}  // namespace relievo
