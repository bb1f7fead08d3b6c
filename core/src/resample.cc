#include "relievo/core/resample.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include "relievo/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/src/resample.cc"
#include <hwy/foreach_target.h>

#include "relievo/core/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

void ConvertRowToGray(const Color* colors, int width, float* gray) {
  for (int x = 0; x < width; x += kFloatLanes) {
    const Ints packed = hn::LoadU(kI, reinterpret_cast<const int32_t*>(colors + x));
    StoreFloats(ExtractByte<0>(packed) * Splat(kLumaWeights[0]) +
                    ExtractByte<1>(packed) * Splat(kLumaWeights[1]) +
                    ExtractByte<2>(packed) * Splat(kLumaWeights[2]),
                gray + x, width - x);
  }
}

void ConvertRowToBytes(const float* values, int width, uint8_t* bytes) {
  for (int x = 0; x < width; x += kFloatLanes) {
    StoreFloats(LoadFloats(values + x), bytes + x, width - x);
  }
}

void DownsampleGrayRow(const GrayImage& image, int y, float* output_row) {
  const int width = image.width();
  // The vertically filtered row, offset by one replicated border pixel.
  std::vector<float> filtered_row(width + 2 * kFloatLanes + 4);
  std::array<const float*, 4> rows{};
  for (int i = 0; i < 4; ++i) rows[i] = &image.AtClamped(0, 2 * y - 1 + i);
  for (int x = 0; x < width; x += kFloatLanes) {
    StoreFloats(ApplyBinomialFilter(LoadFloats(rows[0] + x), LoadFloats(rows[1] + x),
                                    LoadFloats(rows[2] + x), LoadFloats(rows[3] + x)),
                &filtered_row[x + 1]);
  }
  filtered_row[0] = filtered_row[1];
  filtered_row[width + 1] = filtered_row[width + 2] = filtered_row[width];
  for (int x = 0; 2 * x < width; x += kFloatLanes) {
    Floats a, b, c, d;
    hn::LoadInterleaved2(kF, &filtered_row[2 * x], a, b);
    hn::LoadInterleaved2(kF, &filtered_row[2 * x + 2], c, d);
    StoreFloats(ApplyBinomialFilter(a, b, c, d), output_row + x, (width + 1) / 2 - x);
  }
}

// Along one axis, calls `visit(input_index, weight)` for each input pixel that the output pixel
// `output_index` overlaps. The weights sum to 1.
template <typename Visit>
HWY_INLINE void ForEachOverlappedPixel(int output_index, int output_size, int input_size,
                                       Visit visit) {
  const double scale = static_cast<double>(input_size) / output_size;
  const double begin = output_index * scale;
  const double end = std::min<double>(begin + scale, input_size);
  for (int i = static_cast<int>(begin); i < end; ++i) {
    visit(i, static_cast<float>((std::min(end, i + 1.0) - std::max<double>(begin, i)) / scale));
  }
}

void ResizeRowByArea(const ColorImage& image, int y, ColorImage& result) {
  const int value_count = 4 * image.width();
  std::vector<float> column_means(value_count + kFloatLanes);
  ForEachOverlappedPixel(y, result.height(), image.height(), [&](int row, float weight) HWY_ATTR {
    const auto* bytes = reinterpret_cast<const uint8_t*>(image.Row(row));
    for (int i = 0; i < value_count; i += kFloatLanes) {
      StoreFloats(hn::MulAdd(LoadFloats(bytes + i), Splat(weight), LoadFloats(&column_means[i])),
                  &column_means[i]);
    }
  });
  std::vector<float> area_means(4 * result.width() + kFloatLanes);
  for (int x = 0; x < result.width(); ++x) {
    std::array<float, 4> mean{};
    ForEachOverlappedPixel(x, result.width(), image.width(),
                           [&](int column, float weight) HWY_ATTR {
                             for (int channel = 0; channel < 4; ++channel)
                               mean[channel] += weight * column_means[4 * column + channel];
                           });
    std::ranges::copy(mean, &area_means[4 * x]);
  }
  ConvertRowToBytes(area_means.data(), 4 * result.width(),
                    reinterpret_cast<uint8_t*>(result.Row(y)));
}

struct CubicTaps {
  Ints indices[4];
  Floats weights[4];
};

HWY_INLINE CubicTaps ComputeCatmullRomTaps(Floats position, int size) {
  position = hn::Min(hn::Max(position, Splat(0)), Splat(static_cast<float>(size - 1)));
  const Ints floor_index = hn::ConvertTo(kI, position);
  const Floats t = position - hn::ConvertTo(kF, floor_index);
  const Floats s = Splat(1) - t;
  const Floats outer_weight_sum = Splat(-0.5F) * t * s;
  CubicTaps taps;
  for (int i = 0; i < 4; ++i) {
    taps.indices[i] =
        hn::Clamp(floor_index + hn::Set(kI, i - 1), hn::Zero(kI), hn::Set(kI, size - 1));
  }
  taps.weights[0] = outer_weight_sum * s;
  taps.weights[1] = Splat(1) + t * t * (Splat(1.5F) * t - Splat(2.5F));
  taps.weights[2] = Splat(1) + s * s * (Splat(1.5F) * s - Splat(2.5F));
  taps.weights[3] = outer_weight_sum * t;
  return taps;
}

HWY_INLINE Ints RoundToByteRange(Floats value) {
  return hn::Clamp(hn::NearestInt(value), hn::Zero(kI), hn::Set(kI, 255));
}

void SampleRowBicubic(const ColorImage& image, const float* source_x, const float* source_y,
                      int width, Color* output_row) {
  const auto* pixels = reinterpret_cast<const int32_t*>(image.begin());
  for (int x = 0; x < width; x += kFloatLanes) {
    const CubicTaps x_taps = ComputeCatmullRomTaps(LoadFloats(source_x + x), image.width());
    const CubicTaps y_taps = ComputeCatmullRomTaps(LoadFloats(source_y + x), image.height());
    Floats red = Splat(0), green = Splat(0), blue = Splat(0);
    for (int j = 0; j < 4; ++j) {
      const Ints row_offset = y_taps.indices[j] * hn::Set(kI, image.width());
      for (int i = 0; i < 4; ++i) {
        const Ints packed = GatherLanes(kI, pixels, row_offset + x_taps.indices[i]);
        const Floats weight = y_taps.weights[j] * x_taps.weights[i];
        red = hn::MulAdd(ExtractByte<0>(packed), weight, red);
        green = hn::MulAdd(ExtractByte<1>(packed), weight, green);
        blue = hn::MulAdd(ExtractByte<2>(packed), weight, blue);
      }
    }
    StoreUpTo(RoundToByteRange(red) + hn::ShiftLeft<8>(RoundToByteRange(green)) +
                  hn::ShiftLeft<16>(RoundToByteRange(blue)),
              kI, reinterpret_cast<int32_t*>(output_row + x), width - x);
  }
}

void SampleRowBilinear(const GrayImage& image, const float* x, const float* y, int count,
                       float* values) {
  const auto sample_lanes = [&](Floats x_lanes, Floats y_lanes) HWY_ATTR {
    const ImageProjection pixel({x_lanes, y_lanes, Splat(1)}, image.width(), image.height(), 0.5F);
    const Floats left = hn::Floor(pixel.x), top = hn::Floor(pixel.y);
    const Ints top_left_index = ComputePixelIndex(left, top, image.width());
    // Ceil avoids reading a neighbor of weight 0, which may be NaN or out of bounds.
    const Ints right_offset = ComputePixelIndex(hn::Ceil(pixel.x) - left, Splat(0), 0);
    const auto interpolate_row = [&](Ints left_index) HWY_ATTR {
      return Lerp(GatherLanes(kF, image.begin(), left_index),
                  GatherLanes(kF, image.begin(), left_index + right_offset), pixel.x - left);
    };
    return hn::IfThenElse(
        pixel.is_inside,
        Lerp(interpolate_row(top_left_index),
             interpolate_row(ComputePixelIndex(left, hn::Ceil(pixel.y), image.width())),
             pixel.y - top),
        Splat(NAN));
  };
  int i = 0;
  for (; i + kFloatLanes <= count; i += kFloatLanes)
    StoreFloats(sample_lanes(LoadFloats(x + i), LoadFloats(y + i)), values + i);
  if (i == count) return;
  // `x` and `y` are not padded, so the remainder is copied into full vectors.
  float remainder_xy[2][kFloatLanes] = {};
  for (int k = i; k < count; ++k)
    std::tie(remainder_xy[0][k - i], remainder_xy[1][k - i]) = std::pair(x[k], y[k]);
  StoreFloats(sample_lanes(LoadFloats(remainder_xy[0]), LoadFloats(remainder_xy[1])), values + i,
              count - i);
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(ConvertRowToGray);
HWY_EXPORT(ConvertRowToBytes);
HWY_EXPORT(DownsampleGrayRow);
HWY_EXPORT(ResizeRowByArea);
HWY_EXPORT(SampleRowBicubic);
HWY_EXPORT(SampleRowBilinear);

GrayImage ToGray(const ColorImage& image) {
  GrayImage result(image.width(), image.height());
  for (int y = 0; y < image.height(); ++y) {
    HWY_DYNAMIC_DISPATCH(ConvertRowToGray)(image.Row(y), image.width(), result.Row(y));
  }
  return result;
}

Image<uint8_t> ToBytes(const GrayImage& image) {
  Image<uint8_t> result(image.width(), image.height());
  for (int y = 0; y < image.height(); ++y) {
    HWY_DYNAMIC_DISPATCH(ConvertRowToBytes)(image.Row(y), image.width(), result.Row(y));
  }
  return result;
}

GrayImage Downsample2x(const GrayImage& image) {
  GrayImage result((image.width() + 1) / 2, (image.height() + 1) / 2);
  for (int y = 0; y < result.height(); ++y) {
    HWY_DYNAMIC_DISPATCH(DownsampleGrayRow)(image, y, result.Row(y));
  }
  return result;
}

ColorImage ResizeByArea(const ColorImage& image, int width, int height) {
  ColorImage result(width, height);
  ParallelFor(height, [&](int y) { HWY_DYNAMIC_DISPATCH(ResizeRowByArea)(image, y, result); });
  return result;
}

ColorImage RemapImage(const ColorImage& image, int width, int height, const RowMapper& map_row) {
  ColorImage result(width, height);
  ParallelFor(height, [&](int y) {
    Image<float> source_xy(width, 2);
    map_row(y, {source_xy.Row(0), source_xy.Row(1)}, {source_xy.Row(1), source_xy.end()});
    HWY_DYNAMIC_DISPATCH(SampleRowBicubic)(image, source_xy.Row(0), source_xy.Row(1), width,
                                           result.Row(y));
  });
  return result;
}

std::vector<Color> SampleBicubic(const ColorImage& image, std::vector<float> x,
                                 std::vector<float> y) {
  constexpr size_t kMaxLaneCount = 16;
  std::vector<Color> colors(x.size());
  x.resize(colors.size() + kMaxLaneCount);
  y.resize(x.size());
  HWY_DYNAMIC_DISPATCH(SampleRowBicubic)(image, x.data(), y.data(), static_cast<int>(colors.size()),
                                         colors.data());
  return colors;
}

void SampleBilinear(const GrayImage& image, std::span<const float> x, std::span<const float> y,
                    std::span<float> values) {
  HWY_DYNAMIC_DISPATCH(SampleRowBilinear)(image, x.data(), y.data(),
                                          static_cast<int>(values.size()), values.data());
}

GrayImage RemapImage(const GrayImage& image, int width, int height, const RowMapper& map_row) {
  GrayImage result(width, height);
  ParallelFor(height, [&](int y) {
    // The output row is reused as the buffer for the x coordinates.
    const std::span<float> row(result.Row(y), width);
    std::vector<float> source_y(width);
    map_row(y, row, source_y);
    SampleBilinear(image, row, source_y, row);
  });
  return result;
}

}  // namespace relievo
#endif
