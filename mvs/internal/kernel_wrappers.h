#pragma once

#include "mvs/internal/kernel_args.h"
#include "relievo/mvs/local_planes.h"
#include "relievo/mvs/refine.h"

// Definitions of the public templates that allocate their outputs and run one kernel.

namespace relievo {

template <typename Backend>
Image<int32_t, Backend> ToQuads(const Image<float, Backend>& image) {
  const PaddedImage<uint8_t, Backend> intensity(ToBytes(image), 1);
  Image<int32_t, Backend> quads(image.width(), image.height());
  RunKernel(Backend(), QuadKernelArgs{intensity.pixels(), quads.pixels()});
  return quads;
}

template <typename Backend>
BasicMergedDepth<Backend> MergePairs(NonDeducedSpan<BasicPairLabels<Backend>> pairs) {
  const int width = pairs[0].label_map.label.width();
  const int height = pairs[0].label_map.label.height();
  BasicMergedDepth<Backend> merged{{width, height}, {width, height}};
  MergeKernelArgs args{{}, merged.inverse_depth.pixels(), merged.confidence.pixels()};
  for (const BasicPairLabels<Backend>& pair : pairs) {
    args.pairs.Add({pair.label_map.label.pixels(), pair.label_map.confidence.pixels(),
                    pair.inverse_depth_step});
  }
  RunKernel(Backend(), args);
  return merged;
}

template <typename Backend>
BasicLocalPlanes<Backend> FitLocalPlanes(const Image<float, Backend>& inverse_depth,
                                         const Image<float, Backend>& weight,
                                         const PaddedImage<float, Backend>& slant_surface,
                                         float tolerance, int spacing_px) {
  const int width = weight.width();
  const int height = weight.height();
  const PaddedImage<float, Backend> padded_inverse_depth(inverse_depth, 2 * spacing_px);
  const PaddedImage<float, Backend> padded_weight(weight, 2 * spacing_px, 0);
  const float increment = tolerance * static_cast<float>(spacing_px) / 2;  // Per sample.
  BasicLocalPlanes<Backend> planes{{width, height}, {width, height}, {width, height}};
  RunKernel(Backend(),
            PlaneFitKernelArgs{padded_inverse_depth.pixels(),
                               padded_weight.pixels(),
                               slant_surface.pixels(),
                               {tolerance, tolerance + increment, tolerance + 2 * increment},
                               spacing_px,
                               planes.inverse_depth.pixels(),
                               planes.slope_x.pixels(),
                               planes.slope_y.pixels()});
  return planes;
}

template <typename Backend>
Image<PackedNormal, Backend> ComputeNormals(const BasicLocalPlanes<Backend>& planes,
                                            const PinholeCamera& camera) {
  Image<PackedNormal, Backend> normals(planes.inverse_depth.width(), planes.inverse_depth.height());
  RunKernel(Backend(),
            NormalKernelArgs{planes.inverse_depth.pixels(), planes.slope_x.pixels(),
                             planes.slope_y.pixels(), static_cast<float>(camera.fx),
                             static_cast<float>(camera.fy), static_cast<float>(camera.cx),
                             static_cast<float>(camera.cy), normals.pixels()});
  return normals;
}

template <typename Backend>
BasicRefinedDepth<Backend> RefineDepth(const BasicReferenceImage<Backend>& reference,
                                       NonDeducedSpan<BasicSourceImage<Backend>> sources,
                                       const Image<float, Backend>& inverse_depth,
                                       float max_update) {
  const int width = inverse_depth.width();
  const int height = inverse_depth.height();
  const PaddedImage<float, Backend> surface(inverse_depth, kWindowRadius);
  BasicRefinedDepth<Backend> refined{{width, height}, {width, height}, {width, height}};
  RefineKernelArgs args{reference.gray.pixels(),
                        surface.pixels(),
                        {},
                        max_update,
                        refined.inverse_depth.pixels(),
                        refined.weight.pixels(),
                        refined.max_ncc.pixels()};
  for (const BasicSourceImage<Backend>& source : sources) args.sources.Add(source.ToRef());
  RunKernel(Backend(), args);
  return refined;
}

}  // namespace relievo
