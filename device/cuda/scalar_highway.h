#pragma once

// Implements Highway's operations for single-lane vectors, one per CUDA thread, so that the CPU's
// `-inl.h` files compile as device code in `relievo::gpu`. Must be the first include.

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "device/cuda/launch.h"

#define RELIEVO_ONE_LANE
#define HWY_NAMESPACE gpu
#define HWY_INLINE __device__ __forceinline__
#define HWY_ATTR
#define HWY_BEFORE_NAMESPACE() static_assert(true)
#define HWY_AFTER_NAMESPACE() static_assert(true)
#define RELIEVO_PRAGMA(text) _Pragma(#text)
#define HWY_UNROLL(count) RELIEVO_PRAGMA(unroll count)

namespace hwy::gpu {

// Integer arithmetic wraps at the width of `T`, as in a SIMD vector.
template <typename T>
struct Lane {
  T raw;

// NOLINTBEGIN(bugprone-macro-parentheses): an operator cannot be parenthesized.
#define RELIEVO_ARITHMETIC(op)                                                                    \
  friend HWY_INLINE Lane operator op(Lane a, Lane b) { return {static_cast<T>(a.raw op b.raw)}; } \
  HWY_INLINE Lane& operator op## = (Lane other) { return *this = *this op other; }
#define RELIEVO_COMPARISON(op) \
  friend HWY_INLINE bool operator op(Lane a, Lane b) { return a.raw op b.raw; }
  RELIEVO_ARITHMETIC(+)
  RELIEVO_ARITHMETIC(-)
  RELIEVO_ARITHMETIC(*)
  RELIEVO_ARITHMETIC(/)
  RELIEVO_ARITHMETIC(&)
  RELIEVO_ARITHMETIC(|)
  RELIEVO_ARITHMETIC(^) RELIEVO_COMPARISON(==) RELIEVO_COMPARISON(<) RELIEVO_COMPARISON(<=)
      RELIEVO_COMPARISON(>) RELIEVO_COMPARISON(>=)
// NOLINTEND(bugprone-macro-parentheses)
#undef RELIEVO_ARITHMETIC
#undef RELIEVO_COMPARISON
};

// A tag is a null pointer, because device code may use only scalar host constants.
template <typename T, int kMaxLaneCount>
using CappedTag = T*;
template <typename D>
using TFromD = std::remove_pointer_t<std::remove_const_t<D>>;
template <typename T, typename D>
using Rebind = T*;
template <typename D>
using RebindToSigned = int32_t*;
template <typename D>
using Vec = Lane<TFromD<D>>;
template <typename D>
using Mask = bool;
using Float = Lane<float>;

// clang-format off
template <class D> constexpr int Lanes(D /*tag*/) { return 1; }
template <class D> constexpr int MaxLanes(D /*tag*/) { return 1; }
template <class D> HWY_INLINE Vec<D> Set(D /*tag*/, TFromD<D> value) { return {value}; }
template <class D> HWY_INLINE Vec<D> Iota(D /*tag*/, TFromD<D> first) { return {first}; }
template <class D> HWY_INLINE Vec<D> Zero(D /*tag*/) { return {0}; }
template <class D> HWY_INLINE Float NaN(D /*tag*/) { return {NAN}; }
template <class T> HWY_INLINE T GetLane(Lane<T> v) { return v.raw; }
template <class T> HWY_INLINE Lane<T> LoadU(T* /*tag*/, const T* source) { return {*source}; }
template <class T> HWY_INLINE void StoreU(Lane<T> v, T* /*tag*/, T* destination) { *destination = v.raw; }
template <class T> HWY_INLINE Lane<T> GatherIndex(T* /*tag*/, const T* base, Lane<int32_t> index) { return {base[index.raw]}; }

template <class T, class U> HWY_INLINE Lane<T> ConvertTo(T* /*tag*/, Lane<U> v) { return {static_cast<T>(v.raw)}; }
template <class T, class U> HWY_INLINE Lane<T> PromoteTo(T* /*tag*/, Lane<U> v) { return {v.raw}; }
template <class T> HWY_INLINE Lane<T> SaturateCast(int value) {
  return {static_cast<T>(max(int{std::numeric_limits<T>::min()}, min(value, int{std::numeric_limits<T>::max()})))};
}
template <class T, class U> HWY_INLINE Lane<T> DemoteTo(T* /*tag*/, Lane<U> v) { return SaturateCast<T>(v.raw); }
HWY_INLINE Lane<int32_t> NearestInt(Float v) { return {__float2int_rn(v.raw)}; }

template <class T> HWY_INLINE Lane<T> Min(Lane<T> a, Lane<T> b) { return {static_cast<T>(min(+a.raw, +b.raw))}; }
template <class T> HWY_INLINE Lane<T> Max(Lane<T> a, Lane<T> b) { return {static_cast<T>(max(+a.raw, +b.raw))}; }
template <class V> HWY_INLINE V Clamp(V v, V low, V high) { return Min(Max(v, low), high); }
template <class T> HWY_INLINE Lane<T> Abs(Lane<T> v) { return {static_cast<T>(std::abs(v.raw))}; }
template <class T> HWY_INLINE Lane<T> SaturatedAdd(Lane<T> a, Lane<T> b) { return SaturateCast<T>(a.raw + b.raw); }
template <class T> HWY_INLINE Lane<T> SaturatedSub(Lane<T> a, Lane<T> b) { return SaturateCast<T>(a.raw - b.raw); }
template <class T> HWY_INLINE Lane<T> AverageRound(Lane<T> a, Lane<T> b) { return {static_cast<T>((a.raw + b.raw + 1) >> 1)}; }
template <class T> HWY_INLINE Lane<T> MulHigh(Lane<T> a, Lane<T> b) { return {static_cast<T>(a.raw * b.raw >> 16)}; }
template <int kBits, class T> HWY_INLINE Lane<T> ShiftLeft(Lane<T> v) { return {static_cast<T>(v.raw << kBits)}; }
template <int kBits, class T> HWY_INLINE Lane<T> ShiftRight(Lane<T> v) { return {static_cast<T>(v.raw >> kBits)}; }

HWY_INLINE Float MulAdd(Float a, Float b, Float c) { return {fmaf(a.raw, b.raw, c.raw)}; }
HWY_INLINE Float NegMulAdd(Float a, Float b, Float c) { return {fmaf(-a.raw, b.raw, c.raw)}; }
HWY_INLINE Float AbsDiff(Float a, Float b) { return Abs(a - b); }
HWY_INLINE Float Sqrt(Float v) { return {sqrtf(v.raw)}; }
HWY_INLINE bool IsNaN(Float v) { return std::isnan(v.raw); }

template <class V> HWY_INLINE V And(V a, V b) { return a & b; }
template <class V> HWY_INLINE V Or(V a, V b) { return a | b; }
HWY_INLINE bool Not(bool a) { return !a; }
HWY_INLINE bool AndNot(bool a, bool b) { return !a && b; }
template <class T> HWY_INLINE Lane<T> AndNot(Lane<T> a, Lane<T> b) { return {static_cast<T>(~a.raw & b.raw)}; }
template <class D> HWY_INLINE bool AllFalse(D /*tag*/, bool mask) { return !mask; }
template <class T> HWY_INLINE Lane<T> VecFromMask(T* /*tag*/, bool mask) { return {static_cast<T>(mask ? -1 : 0)}; }
template <class T> HWY_INLINE Lane<T> IfThenElse(bool mask, Lane<T> if_true, Lane<T> if_false) { return {mask ? if_true.raw : if_false.raw}; }
template <class V> HWY_INLINE V IfThenElseZero(bool mask, V if_true) { return IfThenElse(mask, if_true, V{0}); }
template <class V> HWY_INLINE V IfThenZeroElse(bool mask, V if_false) { return IfThenElse(mask, V{0}, if_false); }
// clang-format on

}  // namespace hwy::gpu
