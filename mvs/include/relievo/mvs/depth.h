#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "relievo/core/depth_map.h"
#include "relievo/core/resample.h"
#include "relievo/mvs/merge.h"
#include "relievo/mvs/seed_method.h"
#include "relievo/mvs/view_selection.h"
#include "relievo/stereo/engine.h"

namespace relievo {

template <typename Backend>
struct BasicGrayView {
  View view;
  Image<float, Backend> image;
};
using GrayView = BasicGrayView<Cpu>;

// Returns the next coarser pyramid level of `gray_view`.
template <typename Backend>
BasicGrayView<Backend> Downsample2x(const BasicGrayView<Backend>& gray_view) {
  return {{gray_view.view.camera.Downsample2x(), gray_view.view.cam_from_world},
          Downsample2x(gray_view.image)};
}

// The members after `seed_method` apply only to `SeedMethod::kPlaneSweep`.
struct DepthOptions {
  SeedMethod seed_method = SeedMethod::kPlaneSweep;
  EngineOptions engine;
  // If true, each pyramid level sweeps offsets from a surface with the slopes of the coarser level
  // (see `ComputeSlantSurface`), instead of fronto-parallel planes.
  bool should_use_slant_prior = true;
  bool should_expand_patches = true;
  // Sweeps at half resolution and only refines at full resolution. At a sensor's native
  // resolution, blur and noise make a search with small windows unreliable.
  bool should_sweep_half_resolution = false;
  // For training. Receives the candidates of one stereo pair at pyramid level 0, whose inverse
  // depths are `surface` + label * `inverse_depth_step`.
  std::function<void(const CandidateRow&, const Image<float>& surface, float inverse_depth_step)>
      candidate_callback;
};

inline constexpr int kMaxSweptSourceCount = 4;
// About 1 degree. Below it, a point is indistinguishable from a point at infinity.
inline constexpr double kMinTriangulationAngleRad = 0.017;

// Sweeps `reference` against the first `kMaxSweptSourceCount` of `sources`, coarse to fine, merges
// the stereo pairs and refines the result, then expands patches against all `sources`. The result
// of a sweep includes the coarser levels. Throws if there are more than `kMaxSourceCount`.
DepthMap EstimateDepth(const GrayView& reference, std::span<const GrayView> sources,
                       InverseDepthRange inverse_depth_range, const DepthOptions& options = {});

// Invalidates each pixel, at every level, that contains a pixel at which `mask` is 0. `mask` is
// empty or has the size of `depth_map`.
void ClearMaskedPixels(const Image<uint8_t>& mask, DepthMap& depth_map);

}  // namespace relievo
