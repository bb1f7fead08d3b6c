#include "sfm/mapping/calibration_splitting.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace relievo {
namespace {

// Returns the indices of `image_indices`, which are sorted by zoom, at which a new group begins.
std::vector<size_t> FindZoomGaps(const CameraSet& cameras, std::span<const int> image_indices) {
  constexpr double kMinGap = 0.03;
  constexpr size_t kMinImageCountPerGroup = 3;  // On average; otherwise the zoom is continuous.
  const auto get_zoom = [&](size_t i) {
    return cameras.images[image_indices[i]].variation[ImageVariation::kZoom];
  };
  std::vector<size_t> gaps;
  for (size_t i = 1; i < image_indices.size(); ++i) {
    if (get_zoom(i) - get_zoom(i - 1) > kMinGap) gaps.push_back(i);
    if (get_zoom(i) - get_zoom(gaps.empty() ? 0 : gaps.back()) > 2 * kMinGap) return {};
  }
  if ((gaps.size() + 1) * kMinImageCountPerGroup > image_indices.size()) gaps.clear();
  return gaps;
}

}  // namespace

bool SplitCalibrationsByZoom(Reconstruction& reconstruction) {
  CameraSet& cameras = reconstruction.cameras;
  const size_t calibration_count = cameras.calibrations.size();
  std::vector<std::vector<int>> images_by_calibration(calibration_count);
  for (int i = 0; i < reconstruction.image_count(); ++i) {
    if (reconstruction.poses[i])
      images_by_calibration[cameras.images[i].calibration_index].push_back(i);
  }
  const auto get_zoom = [&](int image_index) -> double& {
    return cameras.images[image_index].variation[ImageVariation::kZoom];
  };
  for (size_t parent_index = 0; parent_index < calibration_count; ++parent_index) {
    std::vector<int>& image_indices = images_by_calibration[parent_index];
    std::ranges::stable_sort(image_indices, {}, get_zoom);
    std::vector<size_t> boundaries = FindZoomGaps(cameras, image_indices);
    const auto is_cropped = [&](int i) {
      return cameras.images[i].variation_stddevs[ImageVariation::kOffsetX] > 0;
    };
    if (boundaries.empty() || std::ranges::any_of(image_indices, is_cropped)) continue;
    boundaries.insert(boundaries.begin(), 0);
    boundaries.push_back(image_indices.size());
    for (const auto [start, end] : boundaries | std::views::pairwise) {
      const double group_zoom = get_zoom(image_indices[(start + end) / 2]);
      Calibration calibration = cameras.calibrations[parent_index];
      calibration.prior_focal_length_px = calibration.parameters[Calibration::kFocalLength] *=
          std::exp(group_zoom);
      calibration.focal_length_source = Calibration::FocalLengthSource::kEstimated;
      calibration.factory_parameters.reset();
      for (size_t i = start; i < end; ++i) {
        get_zoom(image_indices[i]) -= group_zoom;
        cameras.images[image_indices[i]].calibration_index =
            static_cast<int>(cameras.calibrations.size());
      }
      cameras.calibrations.push_back(calibration);
    }
  }
  return cameras.calibrations.size() > calibration_count;
}

}  // namespace relievo
