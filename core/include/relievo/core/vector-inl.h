// Helpers for Highway kernels. Highway compiles this once per target, hence the toggled guard.
#if defined(RELIEVO_CORE_VECTOR_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_CORE_VECTOR_INL_H_
#undef RELIEVO_CORE_VECTOR_INL_H_
#else
#define RELIEVO_CORE_VECTOR_INL_H_
#endif

#ifndef RELIEVO_ONE_LANE  // The CUDA back end provides scalar versions of Highway's operations.
#include <hwy/highway.h>
#endif

#include <cstdint>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, 16>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
// The tag arguments that select float (`kF`) or int32 (`kI`) lanes in Highway's operations.
inline constexpr FloatTag kF{};
inline constexpr IntTag kI{};
inline constexpr int kFloatLanes = hn::MaxLanes(kF);

// Broadcasts `value` to all lanes.
HWY_INLINE Floats Splat(float value) { return hn::Set(kF, value); }
HWY_INLINE Floats LoadFloats(const float* source) { return hn::LoadU(kF, source); }
HWY_INLINE Floats LoadFloats(const uint8_t* source) {
  return hn::ConvertTo(kF, hn::PromoteTo(kI, hn::LoadU(hn::Rebind<uint8_t, FloatTag>(), source)));
}

// Returns `base[index]` for each lane of `indices`; `tag` is `kF` or `kI`.
template <class D, typename T>
HWY_INLINE hn::Vec<D> GatherLanes(D tag, const T* base, Ints indices) {
#if !defined(RELIEVO_ONE_LANE) && HWY_TARGET == HWY_AVX2
  // AVX2's gather instruction is microcoded on Zen 1 to 3, and on Intel processors with the
  // Downfall mitigation. Broadcast loads and blends are faster there.
  alignas(32) int32_t offsets[kFloatLanes];
  hn::Store(indices, kI, offsets);
  asm("" : "+m"(offsets));  // Reloading is cheaper than extracting lanes from the register.
  const auto load = [&](int lane)
                        HWY_ATTR { return hn::BitCast(kI, hn::Set(tag, base[offsets[lane]])); };
  const auto load_quad = [&](int lane) HWY_ATTR {
    return Ints{_mm256_blend_epi32(hn::OddEven(load(lane + 1), load(lane)).raw,
                                   hn::OddEven(load(lane + 3), load(lane + 2)).raw, 0xCC)};
  };
  return hn::BitCast(tag, hn::ConcatUpperLower(kI, load_quad(4), load_quad(0)));
#else
  return hn::GatherIndex(tag, base, indices);
#endif
}

// Stores at most `max_count` leading lanes of `value`.
template <class D>
HWY_INLINE void StoreUpTo(hn::Vec<D> value, D tag, hn::TFromD<D>* destination, int max_count) {
  if (hn::Lanes(tag) == 1 || max_count >= static_cast<int>(hn::Lanes(tag))) {
    hn::StoreU(value, tag, destination);
  } else {
    hn::TFromD<D> lanes[hn::MaxLanes(D())];
    hn::StoreU(value, tag, lanes);
    std::memcpy(destination, lanes, max_count * sizeof(lanes[0]));
  }
}
HWY_INLINE void StoreFloats(Floats value, float* destination, int max_count = kFloatLanes) {
  StoreUpTo(value, kF, destination, max_count);
}
// Rounds `value` and saturates it to [0, 255].
HWY_INLINE void StoreFloats(Floats value, uint8_t* destination, int max_count = kFloatLanes) {
  const hn::Rebind<uint8_t, FloatTag> byte_tag{};
  StoreUpTo(hn::DemoteTo(byte_tag, hn::NearestInt(value)), byte_tag, destination, max_count);
}

// Returns byte `kIndex` of each lane; byte 0 is the least significant.
template <int kIndex>
HWY_INLINE Floats ExtractByte(Ints packed) {
  return hn::ConvertTo(kF, hn::And(hn::ShiftRight<8 * kIndex>(packed), hn::Set(kI, 255)));
}

template <int kIndex>
HWY_INLINE Floats ExtractSignedByte(Ints packed) {
  return hn::ConvertTo(kF, hn::ShiftRight<24>(hn::ShiftLeft<24 - 8 * kIndex>(packed)));
}

// One 3D vector per lane.
struct Floats3 {
  Floats x, y, z;

  HWY_INLINE Floats Dot(const Floats3& other) const {
    return hn::MulAdd(x, other.x, hn::MulAdd(y, other.y, z * other.z));
  }
};

// `Vector` and `Matrix` are template parameters so that this header need not include Eigen.
template <typename Vector>
HWY_INLINE Floats3 Splat3(const Vector& vector) {
  return {Splat(vector[0]), Splat(vector[1]), Splat(vector[2])};
}

// Returns `matrix` * `point` + `translation`.
template <typename Matrix>
HWY_INLINE Floats3 ApplyAffine(const Matrix& matrix, const Floats3& point,
                               const Floats3& translation) {
  const auto multiply_row = [&](int i) HWY_ATTR {
    return point.Dot({Splat(matrix(i, 0)), Splat(matrix(i, 1)), Splat(matrix(i, 2))});
  };
  return {multiply_row(0) + translation.x, multiply_row(1) + translation.y,
          multiply_row(2) + translation.z};
}

HWY_INLINE Floats3 ScaleVector(const Floats3& vector, Floats scale) {
  return {vector.x * scale, vector.y * scale, vector.z * scale};
}

// Decodes one `PackedNormal` per lane.
HWY_INLINE Floats3 UnpackNormals(Ints packed) {
  return ScaleVector(
      {ExtractSignedByte<0>(packed), ExtractSignedByte<1>(packed), ExtractSignedByte<2>(packed)},
      Splat(1.0F / 127));
}

// Returns {x, x + 1, x + 2, ...}.
HWY_INLINE Floats GetColumnIndices(int x) { return hn::Iota(kF, 0) + Splat(static_cast<float>(x)); }

// The pixel coordinates of one homogeneous point per lane, with pixel centers at integers.
struct ImageProjection {
  // A point is inside up to an L1 distance of `tolerance_px` beyond the outermost pixel centers.
  HWY_INLINE ImageProjection(const Floats3& point, int width, int height, float tolerance_px) {
    const Floats inverse_z = Splat(1) / point.z;
    const Floats u = point.x * inverse_z;
    const Floats v = point.y * inverse_z;
    // The comparisons are false for NaN, which therefore maps to 0.
    x = hn::Min(hn::IfThenElseZero(u > Splat(0), u), Splat(static_cast<float>(width - 1)));
    y = hn::Min(hn::IfThenElseZero(v > Splat(0), v), Splat(static_cast<float>(height - 1)));
    is_inside =
        hn::And(point.z > Splat(0), hn::AbsDiff(u, x) + hn::AbsDiff(v, y) <= Splat(tolerance_px));
  }

  Floats x, y;  // Clamped to the image bounds.
  hn::Mask<FloatTag> is_inside;
};

// Returns the row-major index of the pixel nearest to (`x`, `y`).
HWY_INLINE Ints ComputePixelIndex(Floats x, Floats y, int width) {
  return hn::NearestInt(y) * hn::Set(kI, width) + hn::NearestInt(x);
}

// Applies the pyramid's low-pass filter [1 3 3 1] / 8.
HWY_INLINE Floats ApplyBinomialFilter(Floats a, Floats b, Floats c, Floats d) {
  return hn::MulAdd(b + c, Splat(3), a + d) * Splat(0.125F);
}

HWY_INLINE Floats Lerp(Floats a, Floats b, Floats fraction) {
  return hn::MulAdd(b - a, fraction, a);
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
