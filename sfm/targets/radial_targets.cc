#include "sfm/targets/radial_targets.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "sfm/targets/point_symmetry.h"
#include "sfm/targets/ring_response.h"

namespace relievo {
namespace {

constexpr int kHalfRingSampleCount = 16;
constexpr double kMinSymmetryCorrelation = 0.55;
constexpr double kMinEdgeStraightness = 0.3;
// The largest radii of a window, in pixels of its pyramid level.
constexpr double kCoarseRadiusPx = 8, kFineRadiusPx = 24;

// The mean of each two opposite samples of a ring, over half a turn.
using RingProfile = Eigen::Array<float, kHalfRingSampleCount, 1>;

int SelectRingLevel(double radius_px) { return SelectPyramidLevel(radius_px, 7); }

RingProfile SampleRingProfile(TargetPyramid& pyramid, const Eigen::Vector2d& center,
                              double radius_px) {
  static const auto directions = [] {
    std::array<Eigen::Vector2d, kHalfRingSampleCount> values;
    for (int i = 0; i < kHalfRingSampleCount; ++i) {
      const double angle_rad = std::numbers::pi * i / kHalfRingSampleCount;
      values[i] = {std::cos(angle_rad), std::sin(angle_rad)};
    }
    return values;
  }();
  const int level = SelectRingLevel(radius_px);
  RingProfile profile;
  for (int i = 0; i < kHalfRingSampleCount; ++i) {
    profile[i] = (SamplePyramid(pyramid, level, center + radius_px * directions[i]) +
                  SamplePyramid(pyramid, level, center - radius_px * directions[i])) /
                 2;
  }
  return profile;
}

struct RingPattern {
  float darkest, brightest;
  float center_fraction;           // The center's gray level: 0 for `darkest`, 1 for `brightest`.
  std::optional<TargetKind> kind;  // The target whose ring would look like this.
};

RingPattern AnalyzeRing(TargetPyramid& pyramid, const Eigen::Vector2d& center, double radius_px) {
  const RingProfile profile = SampleRingProfile(pyramid, center, radius_px);
  RingPattern ring{profile.minCoeff(), profile.maxCoeff()};
  const float contrast = ring.brightest - ring.darkest + 1e-3F;
  ring.center_fraction =
      (SamplePyramid(pyramid, SelectRingLevel(radius_px), center) - ring.darkest) / contrast;
  // The total variation counts the peaks, each in proportion to its prominence.
  float peak_count = 0;
  for (int i = 0; i < kHalfRingSampleCount; ++i)
    peak_count += std::abs(profile[i] - profile[(i + 1) % kHalfRingSampleCount]) / (2 * contrast);
  const float bright_fraction = (profile.mean() - ring.darkest) / contrast;
  if (peak_count > 1.35F) {
    if (peak_count < 2.8F) ring.kind = TargetKind::kCross;
  } else if (std::abs(bright_fraction - 0.5F) < 0.3F &&
             std::abs(ring.center_fraction - 0.5F) < 0.42F) {
    // A line has one peak too, but it is narrow, and the center is as bright or dark as the line.
    ring.kind = TargetKind::kChecker;
  }
  return ring;
}

// Grows a ring from `seed_radius_px` until the pattern has half its strength, or leaves the image.
double MeasurePatternRadius(TargetPyramid& pyramid, const Eigen::Vector2d& center,
                            double seed_radius_px, TargetKind kind) {
  constexpr double kGrowthFactor = 1.12, kMaxRadiusPx = 400;
  const double max_radius_px =
      std::min(kMaxRadiusPx, ComputeBorderDistance(pyramid.GetLevel(0), center));
  RingProfile pattern = SampleRingProfile(pyramid, center, seed_radius_px);
  pattern -= pattern.mean();
  double radius_px = seed_radius_px, max_strength = 0;
  for (; radius_px < max_radius_px; radius_px *= kGrowthFactor) {
    // The angle of a cross's arm is inversely proportional to the radius.
    const double strength = (pattern * SampleRingProfile(pyramid, center, radius_px)).sum() *
                            (kind == TargetKind::kCross ? radius_px : 1);
    if (strength < max_strength / 2) break;
    max_strength = std::max(max_strength, strength);
  }
  return std::min(radius_px / std::sqrt(kGrowthFactor), max_radius_px);
}

// The window excludes the ground, which is not symmetric. A board needs its inner corners.
double GetWindowRadius(const TargetDetection& target) {
  return std::max(2.5, (target.kind == TargetKind::kChecker ? 0.6 : 0.7) * target.radius_px);
}

// A ring through the corners of a square looks like that of a cross, but its interior is uniform.
bool HasPatternNearCenter(TargetPyramid& pyramid, const TargetDetection& target) {
  const auto sample = [&](double fraction) -> RingProfile {
    const RingProfile profile =
        SampleRingProfile(pyramid, target.pixel, fraction * target.radius_px);
    return profile - profile.mean();
  };
  const RingProfile outer = sample(0.8);
  return (sample(0.5) * outer).sum() > 0.35F * outer.square().sum();
}

double GetClassificationRadius(const TargetDetection& target) {
  return std::max<double>(kSeedRingRadiusPx, GetWindowRadius(target));
}

std::optional<PointSymmetry> FitTargetSymmetry(TargetPyramid& pyramid,
                                               const TargetDetection& target,
                                               double max_level_radius_px) {
  const double radius_px = std::min(GetWindowRadius(target),
                                    ComputeBorderDistance(pyramid.GetLevel(0), target.pixel) - 1);
  if (radius_px < 2) return std::nullopt;
  return FitPointSymmetry(pyramid, SelectPyramidLevel(radius_px, max_level_radius_px), target.pixel,
                          radius_px);
}

// Moves `target` to its center of symmetry, and sets its saliency. Returns false if the pattern is
// not that of its kind. The coarse level is fast, and suppresses the texture of the ground.
bool VerifySymmetricTarget(TargetPyramid& pyramid, TargetDetection& target) {
  constexpr double kMaxEdgeAnisotropy = 0.85, kSolidCrossStraightness = 0.75;
  const std::optional<PointSymmetry> symmetry = FitTargetSymmetry(
      pyramid, target, target.kind == TargetKind::kBoard ? kFineRadiusPx : kCoarseRadiusPx);
  if (!symmetry || symmetry->correlation < kMinSymmetryCorrelation ||
      symmetry->anisotropy > kMaxEdgeAnisotropy)
    return false;
  target.pixel = symmetry->center;
  const RingPattern ring =
      AnalyzeRing(pyramid, target.pixel,
                  std::min(GetClassificationRadius(target),
                           ComputeBorderDistance(pyramid.GetLevel(0), target.pixel)));
  if (target.kind != TargetKind::kBoard && ring.kind != target.kind) return false;
  double straightness = symmetry->straightness;
  // Blur rounds the edges of a small cross. Its center still has the color of its arms, unlike that
  // of a smooth pattern of four peaks.
  if (const double offset = std::abs(ring.center_fraction - 0.5);
      target.kind == TargetKind::kCross && offset > 0.4 && offset < 1.1)
    straightness = std::max(straightness, kSolidCrossStraightness);
  target.saliency = ComputeContrastSaliency(ring.darkest, ring.brightest) *
                    std::pow(symmetry->correlation * straightness, 2) *
                    ComputeSizeSaliency(target.radius_px);
  return straightness > kMinEdgeStraightness;
}

}  // namespace

void RefineTargetCenter(TargetPyramid& pyramid, TargetDetection& target) {
  if (const std::optional<PointSymmetry> symmetry =
          FitTargetSymmetry(pyramid, target, kFineRadiusPx))
    target.pixel = symmetry->center;
}

std::optional<TargetDetection> DetectRadialTarget(TargetPyramid& pyramid, int level,
                                                  const Eigen::Vector2i& seed) {
  const double scale = 1 << level, seed_radius_px = scale * kSeedRingRadiusPx;
  const Eigen::Vector2d seed_pixel = scale * (seed.cast<double>().array() + 0.5);
  // The cheapest test comes first.
  if (!AnalyzeRing(pyramid, seed_pixel, seed_radius_px).kind) return std::nullopt;
  const std::optional<PointSymmetry> symmetry =
      FitPointSymmetry(pyramid, level, seed_pixel, seed_radius_px);
  if (!symmetry || symmetry->correlation < kMinSymmetryCorrelation) return std::nullopt;
  const std::optional<TargetKind> kind =
      AnalyzeRing(pyramid, symmetry->center, seed_radius_px).kind;
  if (!kind || (kind == TargetKind::kChecker && symmetry->straightness < kMinEdgeStraightness))
    return std::nullopt;
  TargetDetection target{.pixel = symmetry->center, .kind = *kind};
  target.radius_px = MeasurePatternRadius(pyramid, target.pixel, seed_radius_px, *kind);
  if (!HasPatternNearCenter(pyramid, target) || !VerifySymmetricTarget(pyramid, target))
    return std::nullopt;
  return target;
}

std::optional<TargetDetection> RedetectSymmetricTarget(TargetPyramid& pyramid,
                                                       TargetDetection target) {
  if (!VerifySymmetricTarget(pyramid, target)) return std::nullopt;
  RefineTargetCenter(pyramid, target);
  return target;
}

}  // namespace relievo
