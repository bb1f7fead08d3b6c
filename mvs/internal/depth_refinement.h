#pragma once

#include <utility>

#include "mvs/internal/patch_expansion.h"
#include "relievo/mvs/merge.h"
#include "relievo/mvs/refine.h"

namespace relievo {

// Upsamples `coarse` by 2: each pixel evaluates the plane of the coarse pixel that contains it.
template <typename Backend>
BasicMergedDepth<Backend> UpsamplePatches(const BasicPatchMap<Backend>& coarse, int width,
                                          int height) {
  BasicMergedDepth<Backend> fine{{width, height}, {width, height}};
  const ImageSpan<float> fine_inverse_depth = fine.inverse_depth.pixels();
  const ImageSpan<uint8_t> fine_confidence = fine.confidence.pixels();
  const ImageSpan<const float> inverse_depth = coarse.planes.inverse_depth.pixels();
  const ImageSpan<const float> slope_x = coarse.planes.slope_x.pixels();
  const ImageSpan<const float> slope_y = coarse.planes.slope_y.pixels();
  const ImageSpan<const uint8_t> confidence = coarse.confidence.pixels();
  Backend::ForEachPixel(width, height, [=] RELIEVO_DEVICE_LAMBDA(int x, int y) {
    const int coarse_x = x / 2, coarse_y = y / 2;
    fine_inverse_depth(x, y) = inverse_depth(coarse_x, coarse_y) +
                               (x % 2 == 0 ? -0.25F : 0.25F) * slope_x(coarse_x, coarse_y) +
                               (y % 2 == 0 ? -0.25F : 0.25F) * slope_y(coarse_x, coarse_y);
    fine_confidence(x, y) = confidence(coarse_x, coarse_y);
  });
  return fine;
}

struct RefinementOptions {
  int iteration_count = 3;
  int min_confidence = 25;
  float min_ncc = 0.5F;  // In the best source view.
};

// Refines `merged` jointly against all `sources` and estimates its slopes. Invalidates pixels below
// the limits of `options`, and those with an inverse depth of at most `min_inverse_depth`.
template <typename Backend>
BasicPatchMap<Backend> RefineAndFilterDepth(const BasicReferenceImage<Backend>& reference,
                                            NonDeducedSpan<BasicSourceImage<Backend>> sources,
                                            const PaddedImage<float, Backend>& slant_surface,
                                            BasicMergedDepth<Backend> merged,
                                            float inverse_depth_step, float min_inverse_depth,
                                            RefinementOptions options) {
  const int width = slant_surface.width(), height = slant_surface.height();
  BasicRefinedDepth<Backend> refined{std::move(merged.inverse_depth), {width, height}};
  const ImageSpan<uint8_t> confidence = merged.confidence.pixels();
  const ImageSpan<float> weight = refined.weight.pixels();
  Backend::ForEachPixel(width, height, [=] RELIEVO_DEVICE_LAMBDA(int x, int y) {
    weight(x, y) = static_cast<float>(confidence(x, y) + 1);
  });
  const auto fit_planes = [&](float tolerance, int spacing_px) {
    return FitLocalPlanes(refined.inverse_depth, refined.weight, slant_surface, tolerance,
                          spacing_px);
  };
  // The first fit has a wider support, to remove the staircase artifacts of the sweep.
  for (int iteration = 0; iteration < options.iteration_count; ++iteration) {
    const int spacing_px = iteration == 0 ? 2 : 1;
    refined =
        RefineDepth(reference, sources, fit_planes(inverse_depth_step, spacing_px).inverse_depth,
                    0.75F * inverse_depth_step);
  }
  refined.inverse_depth = fit_planes(inverse_depth_step / 2, 1).inverse_depth;
  BasicLocalPlanes<Backend> planes = fit_planes(inverse_depth_step, 2);
  planes.inverse_depth = std::move(refined.inverse_depth);

  const ImageSpan<float> inverse_depth = planes.inverse_depth.pixels();
  const ImageSpan<float> max_ncc = refined.max_ncc.pixels();
  Backend::ForEachPixel(width, height, [=] RELIEVO_DEVICE_LAMBDA(int x, int y) {
    const bool is_valid = inverse_depth(x, y) > min_inverse_depth &&
                          confidence(x, y) >= options.min_confidence &&
                          max_ncc(x, y) >= options.min_ncc;
    confidence(x, y) = is_valid ? confidence(x, y) : 0;
  });
  return {std::move(planes), std::move(merged.confidence)};
}

}  // namespace relievo
