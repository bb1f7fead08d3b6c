#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "geo/measure/polylines.h"
#include "relievo/core/error.h"
#include "relievo/geo/measurement.h"

namespace relievo {
namespace {

bool HasProfileHeight(const ProfileSample& sample) { return !std::isnan(sample.height_m); }

void SetProfileBase(const BaseSurface& base, std::span<const Eigen::Vector2d> positions,
                    std::span<ProfileSample> samples) {
  if (base.field.read_window) {
    const std::vector<float> heights_m = SampleHeights(base.field, positions);
    for (size_t i = 0; i < samples.size(); ++i) samples[i].base_height_m = heights_m[i];
    return;
  }
  double height_m = base.height_m, slope = 0;
  if (base.kind == BaseKind::kLowest) {
    for (const ProfileSample& sample : samples) height_m = std::fmin(height_m, sample.height_m);
  } else if (base.kind == BaseKind::kPlane) {
    const ProfileSample& first = *std::ranges::find_if(samples, HasProfileHeight);
    const ProfileSample& last = *std::ranges::find_last_if(samples, HasProfileHeight).begin();
    if (&first != &last)
      slope = (last.height_m - first.height_m) / (last.distance_m - first.distance_m);
    height_m = first.height_m - slope * first.distance_m;
  }
  for (ProfileSample& sample : samples) sample.base_height_m = height_m + slope * sample.distance_m;
}

}  // namespace

std::vector<ProfileSample> ComputeProfile(const HeightField& surface, const MeasuredShape& line,
                                          const std::optional<BaseSurface>& base,
                                          std::optional<double> spacing_m) {
  constexpr double kMaxSampleCount = 1e6;
  if (!spacing_m) spacing_m = surface.GetCellSizeM(line.meters_from_map);
  const double length_m = ComputeLineLengthM(line.outlines[0], line.meters_from_map);
  if (!(length_m > 0)) throw Error("it has no length");
  if (!(length_m / *spacing_m <= kMaxSampleCount)) {
    throw Error("its {:.6g} m need over {:.0f} samples at a spacing of {:.3g} m; raise --spacing",
                length_m, kMaxSampleCount, *spacing_m);
  }
  const std::vector<LineSample> line_samples =
      SampleLine(line.outlines[0], line.meters_from_map, *spacing_m);
  std::vector<Eigen::Vector2d> positions(line_samples.size());
  std::ranges::transform(line_samples, positions.begin(), &LineSample::position);
  const std::vector<float> heights_m = SampleHeights(surface, positions);
  std::vector<ProfileSample> samples;
  samples.reserve(positions.size());
  for (size_t i = 0; i < positions.size(); ++i)
    samples.push_back({line_samples[i].distance_m, positions[i], heights_m[i], NAN});
  if (std::ranges::none_of(samples, HasProfileHeight)) throw Error("it is outside the surface");
  if (base) SetProfileBase(*base, positions, samples);
  return samples;
}

}  // namespace relievo
