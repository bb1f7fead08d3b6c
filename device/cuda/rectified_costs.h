#pragma once

#include <array>

#include "device/cuda/engine.h"
#include "relievo/stereo/rectified_costs.h"

// The GPU counterpart of relievo/stereo/rectified_costs.h.

namespace relievo {

// An image preprocessed for one `CostKind`. Besides `guide`, only the member that this kind
// compares is set.
struct GpuCostImage {
  GpuCostImage() = default;
  GpuCostImage(const Image<float, Gpu>& image, CostKind kind, const DescriptorFunction& describe);

  PaddedImage<uint8_t, Gpu> guide;
  Image<uint32_t, Gpu> census;
  PaddedImage<float, Gpu> gray;
  Image<int32_t, Gpu> descriptors;  // Interleaved by pixel, with 4 components per word.
};

// The costs of a rectified pair with one of its images as the reference.
class GpuViewCostSource final : public GpuCostSource {
 public:
  GpuViewCostSource(const GpuCostImage& reference, const GpuCostImage& source, CostKind kind,
                    StereoSide reference_side)
      : reference_(reference),
        source_(source),
        kind_(kind),
        disparity_sign_(reference_side == StereoSide::kLeft ? -1 : 1) {}

  const PaddedImage<uint8_t, Gpu>& GetGuideImage() const override { return reference_.guide; }
  void ComputeCosts(const StripVolumes& volumes, int max_label_count) const override;
  std::array<float, 3> GetEpipole() const override {
    return {static_cast<float>(-disparity_sign_), 0, 0};
  }

  // The GPU overload of the function in stereo/internal/adaptive_penalties.h.
  friend Image<PenaltyTable, Gpu> ComputeAdaptivePenalties(const GpuViewCostSource& cost_source,
                                                           const GpuSearchRanges& search_ranges,
                                                           const BasicLabelMap<Gpu>& coarse,
                                                           const SgmPenalties& penalties,
                                                           float nominal_cost);

 private:
  // Calls `visitor` with the device cost functor for `kind_`.
  template <typename Visitor>
  void DispatchCostKind(Visitor visitor) const;

  const GpuCostImage& reference_;
  const GpuCostImage& source_;
  CostKind kind_;
  int disparity_sign_;  // source x = reference x + disparity_sign_ * disparity.
};

class GpuRectifiedCosts {
 public:
  GpuRectifiedCosts(const Image<float, Gpu>& left, const Image<float, Gpu>& right, CostKind kind,
                    const DescriptorFunction& describe)
      : cost_sources_{GpuViewCostSource(images_[0], images_[1], kind, StereoSide::kLeft),
                      GpuViewCostSource(images_[1], images_[0], kind, StereoSide::kRight)} {
    Gpu::RunBatched(2, [&](int i) { images_[i] = {i == 0 ? left : right, kind, describe}; });
  }

  const GpuViewCostSource& GetCostSource(StereoSide reference_side) const {
    return cost_sources_[reference_side == StereoSide::kLeft ? 0 : 1];
  }

 private:
  std::array<GpuCostImage, 2> images_;
  std::array<GpuViewCostSource, 2> cost_sources_;
};

inline GpuRectifiedCosts MakeRectifiedCosts(const Image<float, Gpu>& left,
                                            const Image<float, Gpu>& right, CostKind kind,
                                            const DescriptorFunction& describe = {},
                                            const DecisionNetwork* /*decision_network*/ = nullptr) {
  return {left, right, kind, describe};
}

}  // namespace relievo
