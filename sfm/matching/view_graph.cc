#include "relievo/sfm/view_graph.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <set>
#include <tuple>
#include <utility>

namespace relievo {
namespace {

std::optional<Eigen::Vector3d> ComputeGeocentricPosition(const ImageMetadata& image) {
  constexpr double kEarthRadiusM = 6.371e6;
  if (!image.gnss_position) return std::nullopt;
  const Eigen::Array2d lat_lon_rad =
      image.gnss_position->position.head<2>().reverse() * std::numbers::pi / 180;
  return kEarthRadiusM * Eigen::Vector3d(std::cos(lat_lon_rad[0]) * std::cos(lat_lon_rad[1]),
                                         std::cos(lat_lon_rad[0]) * std::sin(lat_lon_rad[1]),
                                         std::sin(lat_lon_rad[0]));
}

// Returns the makes and models whose focal length tags exclude the digital zoom: they have the same
// value at different zoom ratios.
std::set<std::string> FindCamerasWithUnzoomedFocalLength(std::span<const ImageMetadata> images) {
  std::map<std::pair<std::string, std::optional<double>>, double> zoom_ratios;
  std::set<std::string> makes_and_models;
  for (const ImageMetadata& image : images) {
    const auto entry = zoom_ratios.try_emplace(
        {image.camera_make_and_model, image.camera.focal_length_px}, image.digital_zoom_ratio);
    if (entry.first->second != image.digital_zoom_ratio)
      makes_and_models.insert(image.camera_make_and_model);
  }
  return makes_and_models;
}

}  // namespace

ViewGraph CreateViewGraph(std::span<const ImageMetadata> images,
                          const KeypointLoader& load_keypoints) {
  using CameraKey =
      std::tuple<int, int, std::string, std::optional<double>, double, std::optional<Projection>>;
  std::map<CameraKey, int> camera_indices;
  const std::set<std::string> unzoomed_cameras = FindCamerasWithUnzoomedFocalLength(images);
  ViewGraph view_graph;
  for (int image_index = 0; image_index < std::ssize(images); ++image_index) {
    const ImageMetadata& image = images[image_index];
    const auto [short_side_px, long_side_px] = std::minmax(image.size.width, image.size.height);
    const auto [camera_entry, is_new_camera] = camera_indices.try_emplace(
        image.rig_slot ? CameraKey(image.rig_slot->sensor_index, -1, {}, {}, {}, {})
                       : CameraKey(short_side_px, long_side_px, image.camera_make_and_model,
                                   image.camera.focal_length_px, image.digital_zoom_ratio,
                                   image.camera.projection),
        view_graph.cameras.size());
    const ImageSize feature_size = ComputeFeatureImageSize(image.size);
    if (is_new_camera) {
      CameraPrior& camera = view_graph.cameras.emplace_back(image.camera);
      if (camera.focal_length_px) {
        *camera.focal_length_px *= 1.0 * feature_size.width / image.size.width;
        if (!camera.is_focal_length_fixed && unzoomed_cameras.contains(image.camera_make_and_model))
          *camera.focal_length_px *= image.digital_zoom_ratio;
      }
      if (camera.calibration)
        camera.calibration =
            ResizeCamera(*camera.calibration, feature_size.width, feature_size.height);
    }
    view_graph.images.push_back({.name = image.name,
                                 .width = feature_size.width,
                                 .height = feature_size.height,
                                 .camera_index = camera_entry->second,
                                 .keypoints = load_keypoints(image_index),
                                 .timestamp_s = image.timestamp_s,
                                 .rig_slot = image.rig_slot});
  }
  return view_graph;
}

void AddTwoViewGeometry(ImagePair pair, TwoViewGeometry geometry, ViewGraph& view_graph) {
  for (const int image_index : {pair.first, pair.second}) {
    int& max_count = view_graph.images[image_index].max_stationary_match_count;
    max_count = std::max(max_count, geometry.stationary_match_count);
  }
  if (!geometry.inlier_matches.empty())
    view_graph.pairs.push_back({pair.first, pair.second, std::move(geometry)});
}

std::vector<std::optional<Eigen::Vector3d>> ComputeGeocentricPositions(
    std::span<const ImageMetadata> images) {
  std::vector<std::optional<Eigen::Vector3d>> positions_m;
  for (const ImageMetadata& image : images) positions_m.push_back(ComputeGeocentricPosition(image));
  return positions_m;
}

void RescaleToFullResolution(std::span<const ImageMetadata> images, SparseModel& model) {
  const std::map<uint32_t, Camera> feature_cameras = std::exchange(model.cameras, {});
  std::map<uint32_t, double> scale_by_image_id;
  for (auto& [image_id, image] : model.images) {
    const ImageSize full_size = images[image_id - 1].size;
    const Camera& feature_camera = feature_cameras.at(image.camera_id);
    const Eigen::Array2d scale(1.0 * full_size.width / feature_camera.width,
                               1.0 * full_size.height / feature_camera.height);
    for (Keypoint& keypoint : image.keypoints) keypoint.pixel.array() *= scale;
    model.cameras[image.camera_id] =
        ResizeCamera(feature_camera, full_size.width, full_size.height);
    scale_by_image_id[image_id] = scale.x();
  }
  for (auto& [point_id, point] : model.points)
    point.error_px *= scale_by_image_id[point.track[0].image_id];
}

}  // namespace relievo
