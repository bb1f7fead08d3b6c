#pragma once

#include <array>
#include <cstdint>

#include "device/cuda/engine.h"
#include "mvs/internal/kernel_args.h"
#include "mvs/internal/patch_round.h"

// The CUDA implementations of `SweepCosts` and of the `RunKernel` overloads of mvs.

namespace relievo {

class GpuSweepCosts final : public GpuCostSource {
 public:
  // `epipole` is the source camera's center, as a homogeneous pixel of the reference view.
  GpuSweepCosts(const PaddedImage<uint8_t, Gpu>& guide, ImageSpan<const float> gray,
                ImageSpan<const float> surface, const SourceImageRef& source,
                const std::array<float, 3>& epipole)
      : guide_(guide), gray_(gray), surface_(surface), source_(source), epipole_(epipole) {}

  const PaddedImage<uint8_t, Gpu>& GetGuideImage() const override { return guide_; }
  void ComputeCosts(const StripVolumes& volumes, int max_label_count) const override;
  std::array<float, 3> GetEpipole() const override { return epipole_; }

 private:
  const PaddedImage<uint8_t, Gpu>& guide_;
  ImageSpan<const float> gray_, surface_;
  SourceImageRef source_;
  std::array<float, 3> epipole_;
};

void RunKernel(Gpu backend, const QuadKernelArgs& args);
void RunKernel(Gpu backend, const MergeKernelArgs& args);
void RunKernel(Gpu backend, const PlaneFitKernelArgs& args);
void RunKernel(Gpu backend, const NormalKernelArgs& args);
void RunKernel(Gpu backend, const RefineKernelArgs& args);
void RunKernel(Gpu backend, const PatchRound& round);

}  // namespace relievo
