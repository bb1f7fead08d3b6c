#include "sfm/priors/marker_reconstruction.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "relievo/sfm/georeference.h"
#include "sfm/mapping/model_conversion.h"
#include "sfm/mapping/rig.h"
#include "sfm/mapping/triangulation.h"

namespace relievo {
namespace {

Eigen::Vector2d RotatePixel(const Camera& camera, const Eigen::Vector2d& pixel) {
  return Eigen::Vector2d(camera.width, camera.height) - pixel;
}

// Rotates the raster of `image` by 180 degrees, except for the intrinsics of its `camera`.
void RotateImage(const Camera& camera, RegisteredImage& image) {
  const Pose roll{Eigen::Quaterniond(0, 0, 0, 1)};
  image.cam_from_world = roll * image.cam_from_world;
  for (Keypoint& keypoint : image.keypoints) keypoint.pixel = RotatePixel(camera, keypoint.pixel);
  if (std::optional<ShutterMotion>& motion = image.shutter_motion) {
    // The order of the rows is reversed too.
    motion->rotation_rad = -(roll * motion->rotation_rad);
    motion->translation = -(roll * motion->translation);
  }
}

}  // namespace

MarkerReconstruction::MarkerReconstruction(SparseModel model, std::span<const Marker> markers,
                                           std::vector<uint32_t> rotated_image_ids)
    : rotated_image_ids_(std::move(rotated_image_ids)) {
  constexpr double kReferenceSidePx = 2000;
  for (const uint32_t image_id : rotated_image_ids_) {
    RegisteredImage& image = model.images.at(image_id);
    RotateImage(model.cameras.at(image.camera_id), image);
  }
  const auto image_ids = model.GetImageIdsByName();
  for (const Marker& marker : markers) {
    std::vector<Observation>& observations = marker_observations_.emplace_back();
    for (const MarkerObservation& observation : marker.observations) {
      const auto entry = image_ids.find(observation.image_name);
      if (entry == image_ids.end()) {
        observations.push_back({-1, -1});
        continue;
      }
      RegisteredImage& image = model.images.at(entry->second);
      observations.push_back(
          {static_cast<int>(entry->second) - 1, static_cast<int>(image.keypoints.size())});
      image.keypoints.push_back(
          {std::ranges::binary_search(rotated_image_ids_, entry->second)
               ? RotatePixel(model.cameras.at(image.camera_id), observation.pixel)
               : observation.pixel});
    }
  }
  view_graph_ = ToViewGraph(model);
  reconstruction_ = ToReconstruction(model, view_graph_);
  for (const auto& [camera_id, camera] : model.cameras) {
    reconstruction_->pixel_stddev_px = std::max(
        {pixel_stddev_px(), camera.width / kReferenceSidePx, camera.height / kReferenceSidePx});
  }
}

std::vector<Track> MarkerReconstruction::TriangulateMarkerTracks() const {
  constexpr double kMaxErrorPx = 5;
  std::vector<Track> marker_tracks;
  for (const std::vector<Observation>& observations : marker_observations_) {
    std::vector<Track> single_track = {{observations}};
    std::erase_if(single_track[0].observations,
                  [](Observation observation) { return observation.image_index < 0; });
    TriangulateTracks(*reconstruction_, kMaxErrorPx * pixel_stddev_px(), single_track);
    marker_tracks.push_back(single_track.empty() ? Track() : single_track[0]);
  }
  return marker_tracks;
}

SparseModel MarkerReconstruction::FinalizeModel() {
  ApplyRigPoses(reconstruction_->GetRegisteredMask(), *reconstruction_);
  TriangulateTracks(*reconstruction_, 3 * pixel_stddev_px(), reconstruction_->tracks);
  SparseModel model = ToSparseModel(*reconstruction_);
  const auto camera_count = static_cast<uint32_t>(model.cameras.size());
  for (const uint32_t image_id : rotated_image_ids_) {
    // A rotated image needs its own camera, with the principal point (parameters 2 and 3) reflected
    // and the tangential distortion (parameters 6 and 7) negated.
    RegisteredImage& image = model.images.at(image_id);
    Camera camera = model.cameras.at(image.camera_id);
    Eigen::Vector2d::Map(&camera.parameters[2]) =
        RotatePixel(camera, Eigen::Vector2d(&camera.parameters[2]));
    if (camera.model != CameraModel::kOpenCvFisheye)
      Eigen::Vector2d::Map(&camera.parameters[6]) *= -1;
    model.cameras[image.camera_id += camera_count] = camera;
    RotateImage(camera, image);
  }
  std::erase_if(model.cameras, [&](const auto& camera_entry) {
    return std::ranges::none_of(model.images, [&](const auto& image_entry) {
      return image_entry.second.camera_id == camera_entry.first;
    });
  });
  return model;
}

std::vector<TriangulatedMarker> TriangulateMarkers(const SparseModel& model,
                                                   std::span<const Marker> markers) {
  if (markers.empty()) return {};
  SparseModel model_without_points{model.cameras};
  for (const auto& [image_id, image] : model.images)
    model_without_points.images[image_id] = {
        image.name, image.camera_id, image.cam_from_world, {}, image.shutter_motion};
  MarkerReconstruction marker_reconstruction(model_without_points, markers);
  std::vector<TriangulatedMarker> triangulated_markers;
  for (const Track& track : marker_reconstruction.TriangulateMarkerTracks()) {
    const size_t marker_index = triangulated_markers.size();
    TriangulatedMarker& marker = triangulated_markers.emplace_back();
    if (!track.observations.empty()) marker.position = track.position;
    for (const Observation observation :
         marker_reconstruction.marker_observations()[marker_index]) {
      marker.reprojection_errors_px.push_back(
          marker.position && observation.image_index >= 0
              ? marker_reconstruction.reconstruction().ComputeReprojectionError(observation,
                                                                                track.position)
              : NAN);
      marker.inlier_mask.push_back(std::ranges::any_of(track.observations, [&](Observation inlier) {
        return inlier.image_index == observation.image_index &&
               inlier.keypoint_index == observation.keypoint_index;
      }));
    }
  }
  return triangulated_markers;
}

}  // namespace relievo
