#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "pipeline/report/sections.h"
#include "relievo/core/parallel.h"
#include "relievo/core/resample.h"

namespace relievo {
namespace {

// Returns the observations in registered images that the report shows: the outliers, then those
// with the largest reprojection errors.
std::vector<size_t> SelectCroppedObservations(const Marker& marker,
                                              const TriangulatedMarker& triangulation,
                                              const std::set<std::string_view>& registered_names) {
  constexpr size_t kMaxCropCount = 6;
  std::vector<size_t> indices;
  for (size_t i = 0; i < marker.observations.size(); ++i) {
    if (registered_names.contains(marker.observations[i].image_name)) indices.push_back(i);
  }
  std::ranges::stable_sort(indices, std::greater(), [&](size_t i) {
    return std::pair(!triangulation.inlier_mask[i],
                     std::fmax(triangulation.reprojection_errors_px[i], 0));
  });
  indices.resize(std::min(indices.size(), kMaxCropCount));
  return indices;
}

// Returns the region of `image` whose exact center is `pixel`, magnified twice. It is white
// outside the image.
ColorImage CropAroundObservation(const ColorImage& image, const Eigen::Vector2d& pixel) {
  constexpr int kCropSizePx = 160;
  // `RemapImage` has pixel centers at integers.
  const auto to_source = [](double center_px, int index) {
    return static_cast<float>(center_px - 0.5 + (index + 0.5 - kCropSizePx / 2.0) / 2);
  };
  const auto map_row = [&](int y, std::span<float> source_x, std::span<float> source_y) {
    for (int x = 0; x < kCropSizePx; ++x) source_x[x] = to_source(pixel.x(), x);
    std::ranges::fill(source_y, to_source(pixel.y(), y));
  };
  ColorImage crop = RemapImage(image, kCropSizePx, kCropSizePx, map_row);
  const Eigen::AlignedBox2f bounds(Eigen::Vector2f(-0.5F, -0.5F),
                                   Eigen::Vector2f(image.width() - 0.5F, image.height() - 0.5F));
  for (int y = 0; y < kCropSizePx; ++y) {
    for (int x = 0; x < kCropSizePx; ++x) {
      if (!bounds.contains(Eigen::Vector2f(to_source(pixel.x(), x), to_source(pixel.y(), y))))
        crop(x, y) = {255, 255, 255};
    }
  }
  return crop;
}

}  // namespace

OrderedJson CreateMarkerCrops(const RunContext& context) {
  OrderedJson markers = OrderedJson::array();
  if (!context.options.report.include_source_images) return markers;
  std::set<std::string_view> registered_names;
  for (const auto& [image_id, image] : context.model.images) registered_names.insert(image.name);

  struct CropRequest {
    size_t marker_index, crop_index;
    Eigen::Vector2d pixel;
  };
  std::map<std::string_view, std::vector<CropRequest>> requests_by_image_name;
  const Georeference& georeference = context.georeference;
  for (size_t i = 0; i < georeference.triangulated_markers.size(); ++i) {
    const Marker& marker = georeference.survey.markers[i];
    const TriangulatedMarker& triangulation = georeference.triangulated_markers[i];
    OrderedJson crops = OrderedJson::array();
    for (const size_t j : SelectCroppedObservations(marker, triangulation, registered_names)) {
      const MarkerObservation& observation = marker.observations[j];
      requests_by_image_name[observation.image_name].push_back(
          {i, crops.size(), observation.pixel});
      crops.push_back({{"image_name", observation.image_name},
                       {"reprojection_error_px", triangulation.reprojection_errors_px[j]},
                       {"inlier", bool{triangulation.inlier_mask[j]}}});
    }
    markers.push_back({{"label", marker.label}, {"crops", crops}});
  }

  // Each image is decoded once, and each request writes to its own element of `markers`.
  const std::vector<InputImage>& inputs = context.inputs.images;
  size_t decoding_bytes = 1;
  for (const InputImage& input : inputs)
    decoding_bytes = std::max(decoding_bytes, EstimateDecodingBytes(input, input.size));
  ParallelForWithMemoryLimit(
      context.runner.memory_budget_bytes(), decoding_bytes, static_cast<int>(inputs.size()),
      [&](int input_index) {
        const InputImage& input = inputs[input_index];
        const auto requests = requests_by_image_name.find(input.name);
        if (requests == requests_by_image_name.end()) return;
        const ColorImage image = DecodeImage(input, input.size);
        for (const CropRequest& request : requests->second) {
          markers.at(request.marker_index).at("crops").at(request.crop_index)["url"] =
              EncodeJpegDataUrl(CropAroundObservation(image, request.pixel));
        }
      });
  return markers;
}

}  // namespace relievo
