#pragma once

#include <Eigen/Core>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "relievo/core/camera.h"
#include "relievo/core/image_size.h"
#include "relievo/core/sparse_model.h"
#include "relievo/core/survey.h"
#include "relievo/sfm/matching.h"
#include "relievo/sfm/pair_generator.h"

namespace relievo {

// What is known about a camera before mapping.
struct CameraPrior {
  std::optional<double> focal_length_px;
  bool is_focal_length_fixed = false;    // Otherwise the matches may refine or overrule it.
  std::optional<Projection> projection;  // Perspective, equidistant or equirectangular.
  std::optional<Camera> calibration;     // Such as that of a rig configuration.
  // 0 for a global shutter; unset to estimate a rolling shutter if that improves the fit.
  std::optional<double> readout_time_s = 0;
};

struct RigSensorPrior {
  int rig_index;
  std::optional<Pose> sensor_from_rig;  // The identity for the reference sensor.
};

// The properties of an input image that SfM uses. Pixel values refer to the full resolution.
struct ImageMetadata {
  std::string name;
  ImageSize size;
  std::string camera_make_and_model;
  CameraPrior camera;
  double digital_zoom_ratio = 1;  // `camera.focal_length_px` may or may not include it.
  std::optional<double> timestamp_s;
  std::optional<RigSlot> rig_slot;
  std::optional<GnssPosition> gnss_position;  // Longitude and latitude in degrees, and height.
};

// A node of the view graph. Pixel values refer to the feature extraction resolution.
struct ViewGraphImage {
  std::string name;
  int width = 0;
  int height = 0;
  // Images with the same index have the same size, up to a 90 degree rotation. They share
  // intrinsics unless the matches contradict that.
  int camera_index = 0;
  std::vector<FeatureKeypoint> keypoints;
  std::optional<double> timestamp_s;
  std::optional<RigSlot> rig_slot;
  int max_stationary_match_count = 0;  // Over all pairs, including those that failed verification.
};

// An edge of the view graph.
struct ViewGraphPair {
  int image_index1, image_index2;
  TwoViewGeometry geometry;
};

// In a model estimated from a view graph, the id of an image is its index plus 1.
struct ViewGraph {
  std::vector<CameraPrior> cameras;
  std::vector<ViewGraphImage> images;  // In capture order.
  std::vector<ViewGraphPair> pairs;    // Only pairs with inlier matches.
  std::vector<RigSensorPrior> rig_sensors;
};

// Returns the keypoints of one image, at the resolution given by `ComputeFeatureImageSize`.
using KeypointLoader = std::function<std::vector<FeatureKeypoint>(int image_index)>;

// Returns a view graph of `images` without pairs. Images share a camera if they have the same
// rig sensor, or else the same make and model, focal length, digital zoom, projection and size, up
// to a 90 degree rotation.
ViewGraph CreateViewGraph(std::span<const ImageMetadata> images,
                          const KeypointLoader& load_keypoints);

// Records the verification result of `pair`: updates the stationary match counts of both images,
// and adds an edge if `geometry` has inlier matches.
void AddTwoViewGeometry(ImagePair pair, TwoViewGeometry geometry, ViewGraph& view_graph);

// Returns the GNSS positions of `images` in meters on a spherical Earth, which is accurate enough
// for the spatial neighbor search of `PairGenerator`. Heights are ignored.
std::vector<std::optional<Eigen::Vector3d>> ComputeGeocentricPositions(
    std::span<const ImageMetadata> images);

// Rescales the cameras, keypoints and reprojection errors of `model` from the feature extraction
// resolution to the full resolution of `images`.
void RescaleToFullResolution(std::span<const ImageMetadata> images, SparseModel& model);

}  // namespace relievo
