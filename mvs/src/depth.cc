#include "relievo/mvs/depth.h"

#include "mvs/internal/depth_solver.h"
#include "mvs/internal/kernel_wrappers.h"
#include "mvs/internal/slant_prior.h"
#include "relievo/core/error.h"

namespace relievo {

template QuadImage ToQuads(const GrayImage&);
template MergedDepth MergePairs<Cpu>(NonDeducedSpan<PairLabels>);
template Image<float> ComputeSlantSurface(const MergedDepth&, float);
template LocalPlanes FitLocalPlanes(const Image<float>&, const Image<float>&,
                                    const PaddedImage<float>&, float, int);
template Image<PackedNormal> ComputeNormals(const LocalPlanes&, const PinholeCamera&);
template RefinedDepth RefineDepth(const ReferenceImage&, NonDeducedSpan<SourceImage>,
                                  const Image<float>&, float);

void CheckSourceCount(size_t source_count) {
  if (source_count > kMaxSourceCount) {
    throw Error("depth estimation supports at most {} source views, got {}", kMaxSourceCount,
                source_count);
  }
}

DepthMap EstimateDepth(const GrayView& reference, std::span<const GrayView> sources,
                       InverseDepthRange inverse_depth_range, const DepthOptions& options) {
  return DepthSolver<Cpu>(reference, sources, inverse_depth_range, options).Solve();
}

void ClearMaskedPixels(const Image<uint8_t>& mask, DepthMap& depth_map) {
  for (int y = 0; y < mask.height(); ++y) {
    for (int x = 0; x < mask.width(); ++x) {
      if (mask(x, y) != 0) continue;
      depth_map.InvalidatePixel(static_cast<size_t>(y) * mask.width() + x);
      int shift = 0;
      for (DepthMap& level : depth_map.coarser_levels) {
        ++shift;
        level.InvalidatePixel(static_cast<size_t>(y >> shift) * level.depth.width() + (x >> shift));
      }
    }
  }
}

}  // namespace relievo
