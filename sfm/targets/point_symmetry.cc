#include "sfm/targets/point_symmetry.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <complex>
#include <vector>

namespace relievo {
namespace {

constexpr int kMaxCenterShiftPx = 2;

// The derivatives of a square of the logarithmic image.
class LogDerivativePatch {
 public:
  // x, y, xx, xy and yy, padded for vectorization.
  using Derivatives = Eigen::Array<float, 8, 1>;

  // `Sample` accepts offsets from `origin` of up to `half_size` - 2 pixels.
  LogDerivativePatch(const GrayImage& image, const Eigen::Vector2i& origin, int half_size)
      : half_size_(half_size),
        side_(2 * half_size + 1),
        derivatives_(static_cast<size_t>(side_) * side_, Derivatives::Zero()) {
    constexpr float kBlackOffset = 24;  // Limits the amplification of noise in dark areas.
    Image<float> logarithm(side_, side_);
    for (int y = 0; y < side_; ++y) {
      for (int x = 0; x < side_; ++x) {
        logarithm(x, y) = std::log(
            kBlackOffset + image.AtClamped(origin.x() + x - half_size, origin.y() + y - half_size));
      }
    }
    for (int y = 1; y < side_ - 1; ++y) {
      for (int x = 1; x < side_ - 1; ++x) {
        const auto at = [&](int dx, int dy) { return logarithm(x + dx, y + dy); };
        // Scharr's weights, which are nearly isotropic.
        const auto smooth = [](float a, float b, float c) { return (3 * (a + c) + 10 * b) / 16; };
        const float left = smooth(at(-1, -1), at(-1, 0), at(-1, 1)),
                    right = smooth(at(1, -1), at(1, 0), at(1, 1)),
                    top = smooth(at(-1, -1), at(0, -1), at(1, -1)),
                    bottom = smooth(at(-1, 1), at(0, 1), at(1, 1));
        derivatives_[y * side_ + x].head<5>() << (right - left) / 2, (bottom - top) / 2,
            left + right - 2 * smooth(at(0, -1), at(0, 0), at(0, 1)),
            (at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1)) / 4,
            top + bottom - 2 * smooth(at(-1, 0), at(0, 0), at(1, 0));
      }
    }
  }

  Derivatives Sample(const Eigen::Vector2f& offset) const {
    const auto limit = static_cast<float>(side_ - 2);
    const float x = std::clamp(offset.x() + half_size_, 1.0F, limit),
                y = std::clamp(offset.y() + half_size_, 1.0F, limit);
    const int left = static_cast<int>(x), top = static_cast<int>(y);
    const Derivatives* cell = &derivatives_[top * side_ + left];
    const Derivatives upper = cell[0] + (x - left) * (cell[1] - cell[0]),
                      lower = cell[side_] + (x - left) * (cell[side_ + 1] - cell[side_]);
    return upper + (y - top) * (lower - upper);
  }

 private:
  int half_size_, side_;
  std::vector<Derivatives> derivatives_;
};

// The two samples at `offset` and -`offset` from the center, in the target's plane.
struct SymmetricPair {
  Eigen::Vector2f offset;
  float weight;
  Eigen::Vector2f residual = Eigen::Vector2f::Zero();  // The sum of the two gradients.
  Eigen::Vector2f gradient = Eigen::Vector2f::Zero();  // Their difference.
  Eigen::Matrix2f jacobian = Eigen::Matrix2f::Zero();  // Of `residual`, by the center.
};

std::vector<SymmetricPair> ListSymmetricPairs(double radius_px) {
  std::vector<SymmetricPair> pairs;
  const int extent = static_cast<int>(radius_px + 1);
  for (int y = 0; y <= extent; ++y) {
    for (int x = y == 0 ? 1 : -extent; x <= extent; ++x) {
      const double squared_fraction = (x * x + y * y) / ((radius_px + 1) * (radius_px + 1));
      if (squared_fraction < 1)
        pairs.push_back({Eigen::Vector2f(x, y), static_cast<float>(1 - squared_fraction)});
    }
  }
  return pairs;
}

// `parameters` are the center and the perspective h, which to first order moves both samples of a
// pair by -(h . offset) offset.
void SampleSymmetricPairs(const LogDerivativePatch& patch, const Eigen::Vector4f& parameters,
                          std::vector<SymmetricPair>& pairs) {
  for (SymmetricPair& pair : pairs) {
    const Eigen::Vector2f midpoint =
        parameters.head<2>() - parameters.tail<2>().dot(pair.offset) * pair.offset;
    const LogDerivativePatch::Derivatives first = patch.Sample(midpoint + pair.offset),
                                          second = patch.Sample(midpoint - pair.offset),
                                          sum = first + second;
    pair.residual = sum.head<2>();
    pair.gradient = first.head<2>() - second.head<2>();
    pair.jacobian << sum[2], sum[3], sum[3], sum[4];
  }
}

// Returns a Gauss-Newton step under a Cauchy loss. `perspective_stddev` is that of the prior on h.
Eigen::Vector4f ComputeSymmetryStep(const std::vector<SymmetricPair>& pairs,
                                    const Eigen::Vector4f& parameters, float perspective_stddev) {
  float weight_sum = 0, squared_residual_sum = 1e-6F;
  for (const SymmetricPair& pair : pairs) {
    weight_sum += pair.weight;
    squared_residual_sum += pair.weight * pair.residual.squaredNorm();
  }
  const float variance = squared_residual_sum / weight_sum;
  Eigen::Matrix4f normal_matrix = Eigen::Matrix4f::Zero();
  Eigen::Vector4f rhs = Eigen::Vector4f::Zero();
  for (const SymmetricPair& pair : pairs) {
    // An edge that only one sample has is an occluder or a shadow, not a misalignment.
    const float tolerance = variance + 0.1F * pair.gradient.squaredNorm();
    const float weight = pair.weight / (1 + pair.residual.squaredNorm() / tolerance);
    Eigen::Matrix<float, 4, 2> jacobian;
    jacobian << pair.jacobian, -pair.offset * (pair.jacobian * pair.offset).transpose();
    normal_matrix += weight * jacobian.lazyProduct(jacobian.transpose());
    rhs -= weight * jacobian * pair.residual;
  }
  const float prior_weight = variance / (perspective_stddev * perspective_stddev);
  normal_matrix.diagonal().tail<2>().array() += prior_weight;
  rhs.tail<2>() -= prior_weight * parameters.tail<2>();
  return (normal_matrix.cast<double>().inverse() * rhs.cast<double>()).cast<float>();
}

PointSymmetry SummarizeSymmetry(const std::vector<SymmetricPair>& pairs,
                                const Eigen::Vector2d& center) {
  double symmetric_energy = 1e-12, asymmetric_energy = 0, tangential_energy = 0;
  std::complex<double> first_moment, second_moment;  // Of the doubled gradient angle.
  for (const SymmetricPair& pair : pairs) {
    const double gx = pair.gradient.x(), gy = pair.gradient.y(), energy = gx * gx + gy * gy;
    const double real = gx * gx - gy * gy, imaginary = 2 * gx * gy;
    const double weight = pair.weight, tangential = gx * pair.offset.y() - gy * pair.offset.x();
    symmetric_energy += weight * energy;
    asymmetric_energy += weight * pair.residual.squaredNorm();
    tangential_energy += weight * tangential * tangential / pair.offset.squaredNorm();
    first_moment += weight * std::complex(real, imaginary);
    second_moment += weight / (energy + 1e-12) *
                     std::complex(real * real - imaginary * imaginary, 2 * real * imaginary);
  }
  first_moment /= symmetric_energy;
  second_moment /= symmetric_energy;
  // This partial autocorrelation is 1 exactly if the distribution has two directions, at any angle.
  const double bidirectionality =
      std::abs(second_moment - first_moment * first_moment) / (1 + 1e-9 - std::norm(first_moment));
  return {center, (symmetric_energy - asymmetric_energy) / (symmetric_energy + asymmetric_energy),
          std::max(bidirectionality, 2 * tangential_energy / symmetric_energy - 1),
          std::abs(first_moment)};
}

}  // namespace

std::optional<PointSymmetry> FitPointSymmetry(TargetPyramid& pyramid, int level,
                                              const Eigen::Vector2d& center, double radius_px) {
  constexpr int kMaxIterationCount = 12;
  // Relative to the radius. A small window needs no more than its own accuracy.
  constexpr double kStepTolerance = 0.04;
  const GrayImage& image = pyramid.GetLevel(level);
  const double scale = 1 << level, radius = radius_px / scale;
  const Eigen::Vector2d level_center = center / scale - Eigen::Vector2d::Constant(0.5);
  const Eigen::Vector2i origin = level_center.array().round().cast<int>();
  const LogDerivativePatch patch(image, origin, static_cast<int>(radius) + kMaxCenterShiftPx + 3);
  std::vector<SymmetricPair> pairs = ListSymmetricPairs(radius);
  const Eigen::Vector2f start = (level_center - origin.cast<double>()).cast<float>();
  // h is the tangent of the tilt over the focal length, which is about the image size.
  const float perspective_stddev = 1.0F / std::max(image.width(), image.height());
  Eigen::Vector4f parameters(start.x(), start.y(), 0, 0);
  SampleSymmetricPairs(patch, parameters, pairs);
  for (int iteration = 0; iteration < kMaxIterationCount; ++iteration) {
    const Eigen::Vector4f step = ComputeSymmetryStep(pairs, parameters, perspective_stddev);
    parameters += step;
    if (!parameters.allFinite() || (parameters.head<2>() - start).norm() > kMaxCenterShiftPx)
      return std::nullopt;
    SampleSymmetricPairs(patch, parameters, pairs);
    if (step.head<2>().norm() < kStepTolerance / radius) break;
  }
  return SummarizeSymmetry(pairs, center + scale * (parameters.head<2>() - start).cast<double>());
}

}  // namespace relievo
