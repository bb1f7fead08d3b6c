// Projects into a source image and samples it. Compiled once per Highway target.
#if defined(RELIEVO_MVS_WARP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_MVS_WARP_INL_H_
#undef RELIEVO_MVS_WARP_INL_H_
#else
#define RELIEVO_MVS_WARP_INL_H_
#endif

#include "mvs/internal/kernel_args.h"
#include "relievo/core/vector-inl.h"
#include "relievo/stereo/window_cost.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

// Returns the homogeneous source coordinates of the reference pixels (`x`, `y`) at `inverse_depth`.
HWY_INLINE Floats3 ProjectToSource(const KernelPixelTransfer& transfer, Floats x, Floats y,
                                   Floats inverse_depth) {
  return ApplyAffine(transfer.infinite_homography, {x, y, Splat(1)},
                     ScaleVector(Splat3(transfer.epipole), inverse_depth));
}

// The index of the quad that contains a homogeneous point, and the bilinear weights within it.
struct QuadCoordinates {
  HWY_INLINE QuadCoordinates(const Floats3& point, int width, int height) {
    const ImageProjection projection(point, width, height, kWindowRadius);
    const Ints column = hn::ConvertTo(kI, projection.x);
    const Ints row = hn::ConvertTo(kI, projection.y);
    index = row * hn::Set(kI, width) + column;
    fraction_x = projection.x - hn::ConvertTo(kF, column);
    fraction_y =
        hn::IfThenElse(projection.is_inside, projection.y - hn::ConvertTo(kF, row), hn::NaN(kF));
  }

  Ints index;
  Floats fraction_x;
  Floats fraction_y;  // NaN outside the image.
};

HWY_INLINE Floats InterpolateQuad(Ints quad, Floats fraction_x, Floats fraction_y) {
  return Lerp(Lerp(ExtractByte<0>(quad), ExtractByte<1>(quad), fraction_x),
              Lerp(ExtractByte<2>(quad), ExtractByte<3>(quad), fraction_x), fraction_y);
}

// Returns the bilinearly interpolated intensity at the homogeneous `point`; NaN outside the image.
HWY_INLINE Floats SampleQuads(const ImageSpan<const int32_t>& quads, const Floats3& point) {
  const QuadCoordinates coordinates(point, quads.width, quads.height);
  return InterpolateQuad(GatherLanes(kI, quads.data, coordinates.index), coordinates.fraction_x,
                         coordinates.fraction_y);
}

HWY_INLINE void ComputePixels(const QuadKernelArgs& args, int x, int y) {
  const auto load_pixels = [&](int dx, int dy) HWY_ATTR {
    return hn::PromoteTo(
        kI, hn::LoadU(hn::Rebind<uint8_t, IntTag>(), args.intensity.At(x + dx, y + dy)));
  };
  StoreUpTo(load_pixels(0, 0) | hn::ShiftLeft<8>(load_pixels(1, 0)) |
                hn::ShiftLeft<16>(load_pixels(0, 1)) | hn::ShiftLeft<24>(load_pixels(1, 1)),
            kI, args.output.At(x, y), args.output.width - x);
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
