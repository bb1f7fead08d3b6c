#include <Eigen/Dense>
#include <array>
#include <bit>
#include <cmath>
#include <optional>

#include "sfm/features/scale_space.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sfm/features/dog_extrema.cc"
#include <hwy/foreach_target.h>

#include "relievo/core/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

// Appends to `columns` each x in [`x_begin`, `x_end`) where the DoG at row `y` is an extremum among
// its 26 neighbors and its magnitude reaches `min_contrast`.
void FindRowExtrema(const Octave& octave, int level_index, int y, int x_begin, int x_end,
                    float min_contrast, std::vector<int>& columns) {
  const ptrdiff_t stride = octave.levels[0].width();
  std::array<const float*, 4> rows;
  for (int i = 0; i < 4; ++i) rows[i] = octave.levels[level_index - 1 + i].Row(y);
  for (int x = x_begin; x < x_end; x += kFloatLanes) {
    const auto load_dog = [&](int layer, ptrdiff_t offset) HWY_ATTR {
      return LoadFloats(rows[layer + 1] + x + offset) - LoadFloats(rows[layer] + x + offset);
    };
    const Floats center = load_dog(1, 0);
    Floats maximum = Splat(min_contrast), minimum = Splat(-min_contrast);
    auto is_extremum = hn::Or(center > maximum, center < minimum);
    for (const int layer : {1, 0, 2}) {
      if (hn::AllFalse(kF, is_extremum)) break;
      HWY_UNROLL(9)
      for (int i = 0; i < 9; ++i) {
        const Floats neighbor = load_dog(layer, (i / 3 - 1) * stride + i % 3 - 1);
        maximum = hn::Max(maximum, neighbor);
        minimum = hn::Min(minimum, neighbor);
      }
      is_extremum = hn::Or(center >= maximum, center <= minimum);
    }
    uint8_t mask_bytes[8] = {};
    hn::StoreMaskBits(kF, is_extremum, mask_bytes);
    for (unsigned lane_mask = mask_bytes[0] | mask_bytes[1] << 8; lane_mask != 0;
         lane_mask &= lane_mask - 1) {
      const int column = x + std::countr_zero(lane_mask);
      if (column < x_end) columns.push_back(column);
    }
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {
namespace {

HWY_EXPORT(FindRowExtrema);

// Localizes an extremum by a quadratic fit, which is repeated at the adjacent pixel if the peak
// lies there. Rejects edge responses and fits that do not converge.
std::optional<DogExtremum> RefineExtremum(const Octave& octave, int level_index, int x, int y) {
  constexpr float kMaxCurvatureRatio = 10;
  for (int iteration = 0; iteration < 3; ++iteration) {
    const auto get_dog = [&](const Eigen::Vector3i& step) {
      return octave.levels[level_index + step.z() + 1](x + step.x(), y + step.y()) -
             octave.levels[level_index + step.z()](x + step.x(), y + step.y());
    };
    const float center = get_dog({0, 0, 0});
    Eigen::Vector3f gradient;
    Eigen::Matrix3f hessian;
    for (int i = 0; i < 3; ++i) {
      const Eigen::Vector3i axis1 = Eigen::Vector3i::Unit(i),
                            axis2 = Eigen::Vector3i::Unit((i + 1) % 3);
      gradient[i] = (get_dog(axis1) - get_dog(-axis1)) / 2;
      hessian(i, i) = get_dog(axis1) + get_dog(-axis1) - 2 * center;
      hessian(i, (i + 1) % 3) = hessian((i + 1) % 3, i) =
          (get_dog(axis1 + axis2) + get_dog(-axis1 - axis2) - get_dog(axis1 - axis2) -
           get_dog(axis2 - axis1)) /
          4;
    }
    const Eigen::Matrix2f spatial_hessian = hessian.topLeftCorner<2, 2>();
    if (spatial_hessian.trace() * spatial_hessian.trace() >=
        (kMaxCurvatureRatio + 2 + 1 / kMaxCurvatureRatio) * spatial_hessian.determinant())
      break;
    const Eigen::Vector3f offset = -hessian.inverse() * gradient;
    if (!(offset.array().abs() < 1.5F).all()) break;
    if ((offset.head<2>().array().abs() < 0.6F).all()) {
      return DogExtremum{
          0,
          level_index,
          static_cast<float>(x) + offset.x(),
          static_cast<float>(y) + offset.y(),
          kBaseSigma * std::exp2((static_cast<float>(level_index) + offset.z()) / kLevelsPerOctave),
          std::abs(center + gradient.dot(offset) / 2)};
    }
    x += static_cast<int>(std::lround(offset.x()));
    y += static_cast<int>(std::lround(offset.y()));
  }
  return std::nullopt;
}

}  // namespace

std::vector<DogExtremum> DetectDogExtrema(const std::vector<Octave>& octaves) {
  constexpr int kBorderPx = 5;
  constexpr float kMinContrast = 0.5F;  // In 8-bit gray levels.
  std::vector<DogExtremum> extrema;
  std::vector<int> columns;
  for (int octave_index = 0; octave_index < std::ssize(octaves); ++octave_index) {
    const Octave& octave = octaves[octave_index];
    for (int y = kBorderPx; y < octave.levels[0].height() - kBorderPx; ++y) {
      for (int level_index = 1; level_index <= kLevelsPerOctave; ++level_index) {
        columns.clear();
        HWY_DYNAMIC_DISPATCH(FindRowExtrema)
        (octave, level_index, y, kBorderPx, octave.levels[0].width() - kBorderPx, kMinContrast,
         columns);
        for (const int x : columns) {
          if (const std::optional<DogExtremum> extremum =
                  RefineExtremum(octave, level_index, x, y)) {
            extrema.emplace_back(*extremum).octave_index = octave_index;
          }
        }
      }
    }
  }
  return extrema;
}

}  // namespace relievo
#endif
