#include "sfm/features/sift_descriptor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sfm/features/sift_descriptor.cc"
#include <hwy/foreach_target.h>

#include "relievo/core/vector-inl.h"

// Each SIMD lane processes one keypoint. Its neighborhood is resampled on a fixed-size grid aligned
// to its scale and orientation, so the cost is independent of the scale.

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

constexpr float kTwoPi = 2 * std::numbers::pi_v<float>;

// Approximates atan2(y, x) / (2 pi), wrapped to [0, 1], with an error below 0.001.
HWY_INLINE Floats ComputeNormalizedAngle(Floats x, Floats y) {
  const Floats ratio =
      hn::Min(hn::Abs(x), hn::Abs(y)) / hn::Max(hn::Max(hn::Abs(x), hn::Abs(y)), Splat(1e-9F));
  Floats angle = ratio * hn::MulAdd(Splat(1) - ratio, Splat(0.273F / kTwoPi), Splat(0.125F));
  angle = hn::IfThenElse(hn::Abs(y) > hn::Abs(x), Splat(0.25F) - angle, angle);
  angle = hn::IfThenElse(x < Splat(0), Splat(0.5F) - angle, angle);
  return hn::IfThenElse(y < Splat(0), Splat(1) - angle, angle);
}

// One `kSize` x `kSize` patch per lane, with a border of 1 sample for central differences.
template <int kSize>
class KeypointPatches {
 public:
  // `sample_spacing` is in multiples of the keypoint's sigma. `window_sigma` is the standard
  // deviation of the Gaussian window, in samples.
  HWY_INLINE KeypointPatches(float sample_spacing, float window_sigma)
      : sample_spacing_(sample_spacing) {
    for (int i = 0; i < kSize; ++i) {
      const float distance = (static_cast<float>(i) - (kSize - 1) / 2.0F) / window_sigma;
      window_weights_[i] = std::exp(-distance * distance / 2);
    }
  }

  // Resamples `level` bilinearly around at most `kFloatLanes` `extrema`.
  HWY_INLINE void SampleLevel(const GrayImage& level, std::span<const DogExtremum> extrema) {
    float frames[4][kFloatLanes] = {};  // The center (x, y), then the patch's scaled x axis.
    for (size_t i = 0; i < extrema.size(); ++i) {
      frames[0][i] = extrema[i].x;
      frames[1][i] = extrema[i].y;
      frames[2][i] = sample_spacing_ * extrema[i].sigma * std::cos(extrema[i].orientation_rad);
      frames[3][i] = sample_spacing_ * extrema[i].sigma * std::sin(extrema[i].orientation_rad);
    }
    const Floats cosine = LoadFloats(frames[2]), sine = LoadFloats(frames[3]);
    const Floats max_x = Splat(static_cast<float>(level.width()) - 1.01F);
    const Floats max_y = Splat(static_cast<float>(level.height()) - 1.01F);
    for (int j = 0; j < kSize + 2; ++j) {
      for (int i = 0; i < kSize + 2; ++i) {
        const Floats u = Splat(static_cast<float>(i) - (kSize + 1) / 2.0F);
        const Floats v = Splat(static_cast<float>(j) - (kSize + 1) / 2.0F);
        const Floats x = hn::Clamp(LoadFloats(frames[0]) + u * cosine - v * sine, Splat(0), max_x);
        const Floats y = hn::Clamp(LoadFloats(frames[1]) + u * sine + v * cosine, Splat(0), max_y);
        const Floats floor_x = hn::Floor(x), floor_y = hn::Floor(y);
        const Ints pixel_index = ComputePixelIndex(floor_x, floor_y, level.width());
        const auto interpolate_row = [&](const float* row) HWY_ATTR {
          return Lerp(hn::GatherIndex(kF, row, pixel_index),
                      hn::GatherIndex(kF, row + 1, pixel_index), x - floor_x);
        };
        samples_[j][i] =
            Lerp(interpolate_row(level.Row(0)), interpolate_row(level.Row(1)), y - floor_y);
      }
    }
  }

  // Returns the window-weighted gradient magnitude at column `i` and row `j`, and sets
  // `normalized_angle` to the gradient direction in [0, 1].
  HWY_INLINE Floats ComputeGradient(int i, int j, Floats& normalized_angle) const {
    const Floats dx = samples_[j + 1][i + 2] - samples_[j + 1][i];
    const Floats dy = samples_[j + 2][i + 1] - samples_[j][i + 1];
    normalized_angle = ComputeNormalizedAngle(dx, dy);
    return hn::Sqrt(hn::MulAdd(dx, dx, dy * dy)) * Splat(window_weights_[i] * window_weights_[j]);
  }

 private:
  Floats samples_[kSize + 2][kSize + 2];
  float window_weights_[kSize];
  float sample_spacing_;
};

constexpr int kOrientationBinCount = 36;
using OrientationHistogram = std::array<float, kOrientationBinCount>;

// Smooths `histogram` and appends `extremum` once for each of up to two interpolated peaks.
inline void AppendOrientationPeaks(OrientationHistogram histogram, DogExtremum extremum,
                                   std::vector<DogExtremum>& oriented_extrema) {
  const auto get_wrapped_bin = [&](int bin) {
    return histogram[(bin + kOrientationBinCount) % kOrientationBinCount];
  };
  for (int pass = 0; pass < 3; ++pass) {
    OrientationHistogram smoothed;
    for (int bin = 0; bin < kOrientationBinCount; ++bin)
      smoothed[bin] = get_wrapped_bin(bin - 1) + histogram[bin] + get_wrapped_bin(bin + 1);
    histogram = smoothed;
  }
  const int peak_bin = static_cast<int>(std::ranges::max_element(histogram) - histogram.begin());
  const auto append_peak = [&](int bin) {
    const float curvature =
        2 * histogram[bin] - get_wrapped_bin(bin - 1) - get_wrapped_bin(bin + 1) + 1e-9F;
    extremum.orientation_rad =
        (static_cast<float>(bin) +
         (get_wrapped_bin(bin + 1) - get_wrapped_bin(bin - 1)) / (2 * curvature)) *
        kTwoPi / kOrientationBinCount;
    oriented_extrema.push_back(extremum);
  };
  append_peak(peak_bin);
  for (int bin = 0; bin < kOrientationBinCount; ++bin) {
    if (bin != peak_bin &&
        histogram[bin] > std::max({0.8F * histogram[peak_bin], get_wrapped_bin(bin - 1),
                                   get_wrapped_bin(bin + 1)})) {
      return append_peak(bin);
    }
  }
}

void AssignOrientationsSimd(const GrayImage& level, std::span<const DogExtremum> extrema,
                            std::vector<DogExtremum>& oriented_extrema) {
  constexpr int kPatchSize = 11;
  KeypointPatches<kPatchSize> patches(0.7F, 1.5F / 0.7F);
  for (size_t batch_begin = 0; batch_begin < extrema.size(); batch_begin += kFloatLanes) {
    const std::span<const DogExtremum> batch =
        extrema.subspan(batch_begin, std::min<size_t>(kFloatLanes, extrema.size() - batch_begin));
    patches.SampleLevel(level, batch);
    OrientationHistogram histograms[kFloatLanes] = {};
    for (int k = 0; k < kPatchSize * kPatchSize; ++k) {
      Floats normalized_angle;
      float magnitudes[kFloatLanes], fractional_bins[kFloatLanes];
      StoreFloats(patches.ComputeGradient(k % kPatchSize, k / kPatchSize, normalized_angle),
                  magnitudes);
      StoreFloats(normalized_angle * Splat(kOrientationBinCount), fractional_bins);
      for (int lane = 0; lane < kFloatLanes; ++lane) {
        const auto bin = static_cast<unsigned>(fractional_bins[lane]);
        const float upper_bin_weight =
            magnitudes[lane] * (fractional_bins[lane] - static_cast<float>(bin));
        histograms[lane][bin % kOrientationBinCount] += magnitudes[lane] - upper_bin_weight;
        histograms[lane][(bin + 1) % kOrientationBinCount] += upper_bin_weight;
      }
    }
    for (size_t lane = 0; lane < batch.size(); ++lane)
      AppendOrientationPeaks(histograms[lane], batch[lane], oriented_extrema);
  }
}

// Accumulates gradients into 4 x 4 spatial cells of 8 orientation bins by trilinear interpolation.
template <int kSize>
HWY_INLINE void AccumulateCellHistograms(const KeypointPatches<kSize>& patches,
                                         Floats (&cells)[4][4][8]) {
  const auto get_cell_weight = [](int sample_index, int cell_index) {
    return 1 - std::abs((static_cast<float>(sample_index) - (kSize - 1) / 2.0F) / 4 + 1.5F -
                        static_cast<float>(cell_index));
  };
  for (int k = 0; k < 128; ++k) cells[k / 32][k / 8 % 4][k % 8] = Splat(0);
  for (int j = 0; j < kSize; ++j) {
    Floats row_cells[4][8];
    for (int k = 0; k < 32; ++k) row_cells[k / 8][k % 8] = Splat(0);
    for (int i = 0; i < kSize; ++i) {
      Floats normalized_angle, bin_weights[8];
      const Floats magnitude = patches.ComputeGradient(i, j, normalized_angle);
      for (int bin = 0; bin < 8; ++bin) {
        const Floats bin_distance =
            hn::AbsDiff(normalized_angle * Splat(8), Splat(static_cast<float>(bin)));
        bin_weights[bin] =
            magnitude *
            hn::Max(Splat(1) - hn::Min(bin_distance, Splat(8) - bin_distance), Splat(0));
      }
      for (int x = 0; x < 4; ++x) {
        if (get_cell_weight(i, x) <= 0) continue;
        for (int bin = 0; bin < 8; ++bin)
          row_cells[x][bin] =
              hn::MulAdd(bin_weights[bin], Splat(get_cell_weight(i, x)), row_cells[x][bin]);
      }
    }
    for (int y = 0; y < 4; ++y) {
      if (get_cell_weight(j, y) <= 0) continue;
      for (int k = 0; k < 32; ++k)
        cells[y][k / 8][k % 8] += row_cells[k / 8][k % 8] * Splat(get_cell_weight(j, y));
    }
  }
}

void ComputeSiftDescriptorsSimd(const GrayImage& level, std::span<const DogExtremum> extrema,
                                std::vector<FeatureDescriptor>& descriptors) {
  KeypointPatches<18> patches(0.75F, 8);
  for (size_t batch_begin = 0; batch_begin < extrema.size(); batch_begin += kFloatLanes) {
    const size_t batch_size = std::min<size_t>(kFloatLanes, extrema.size() - batch_begin);
    patches.SampleLevel(level, extrema.subspan(batch_begin, batch_size));
    Floats cells[4][4][8];
    AccumulateCellHistograms(patches, cells);
    const auto get_component = [&](int k) -> Floats& { return cells[k / 32][k / 8 % 4][k % 8]; };
    Floats squared_norm = Splat(0), l1_norm = Splat(1e-9F);
    for (int k = 0; k < 128; ++k)
      squared_norm = hn::MulAdd(get_component(k), get_component(k), squared_norm);
    // Clipping limits the influence of a single strong gradient.
    const Floats max_component = hn::Sqrt(squared_norm) * Splat(0.2F);
    for (int k = 0; k < 128; ++k)
      l1_norm += get_component(k) = hn::Min(get_component(k), max_component);
    const Floats scale = Splat(kFeatureDescriptorNorm * kFeatureDescriptorNorm) / l1_norm;
    uint8_t quantized[128][kFloatLanes];
    for (int k = 0; k < 128; ++k)
      StoreFloats(hn::Min(hn::Sqrt(get_component(k) * scale), Splat(127)), quantized[k]);
    for (size_t lane = 0; lane < batch_size; ++lane) {
      FeatureDescriptor& descriptor = descriptors.emplace_back();
      for (int k = 0; k < 128; ++k) descriptor[k] = quantized[k][lane];
    }
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(AssignOrientationsSimd);
HWY_EXPORT(ComputeSiftDescriptorsSimd);

void AssignOrientations(const GrayImage& level, std::span<const DogExtremum> extrema,
                        std::vector<DogExtremum>& oriented_extrema) {
  HWY_DYNAMIC_DISPATCH(AssignOrientationsSimd)(level, extrema, oriented_extrema);
}

void ComputeSiftDescriptors(const GrayImage& level, std::span<const DogExtremum> extrema,
                            std::vector<FeatureDescriptor>& descriptors) {
  HWY_DYNAMIC_DISPATCH(ComputeSiftDescriptorsSimd)(level, extrema, descriptors);
}

}  // namespace relievo
#endif
