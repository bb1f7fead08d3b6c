#pragma once

#include <Eigen/Geometry>
#include <optional>
#include <vector>

#include "relievo/core/sparse_model.h"
#include "relievo/sfm/view_graph.h"
#include "sfm/mapping/calibration.h"

namespace relievo {

struct Observation {
  int image_index;
  int keypoint_index;
};

struct Track {
  std::vector<Observation> observations;  // At most one per image.
  Eigen::Vector3d position = Eigen::Vector3d::Zero();
};

// The part of an image's camera that it does not share with other images.
struct ImageCamera {
  bool HasVariation() const { return variation_stddevs != ImageVariation::Parameters{}; }

  int calibration_index = 0;
  ImageVariation::Parameters variation{};
  // The prior of `variation`, whose mean is zero. 0 holds a parameter constant.
  ImageVariation::Parameters variation_stddevs{};
  // Per second, in the camera frame. It is set only if a rolling shutter is considered.
  Eigen::Vector3d velocity = Eigen::Vector3d::Zero();
};

// The intrinsics of all images of a view graph.
struct CameraSet {
  std::vector<Calibration> calibrations;
  std::vector<ImageCamera> images;
};

// The mutable state of a model during mapping.
struct Reconstruction {
  // Rays are computed only for the images for which `is_selected` is true. `graph` must outlive
  // this object.
  Reconstruction(const ViewGraph& graph, CameraSet initial_cameras,
                 const std::vector<bool>& is_selected);

  int image_count() const { return static_cast<int>(poses.size()); }
  int CountRegisteredImages() const;
  std::vector<bool> GetRegisteredMask() const;
  const Calibration& GetCalibration(int image_index) const {
    return cameras.calibrations[cameras.images[image_index].calibration_index];
  }
  CameraIntrinsics GetImageIntrinsics(int image_index) const;
  double GetFocalLength(int image_index) const { return focal_lengths_px_[image_index]; }
  const std::optional<ShutterMotion>& GetShutterMotion(int image_index) const {
    return shutter_motions_[image_index];
  }
  const FeatureKeypoint& GetKeypoint(Observation observation) const {
    return view_graph->images[observation.image_index].keypoints[observation.keypoint_index];
  }
  // Returns the unit bearing vector in the camera frame, or NaN if the keypoint has none.
  Eigen::Vector3d GetRay(Observation observation) const {
    return rays_[observation.image_index][observation.keypoint_index].cast<double>();
  }
  // Returns cam_from_world at the time when the keypoint's row was exposed.
  Pose GetObservationPose(Observation observation) const;
  // Returns the error in undistorted pixels, or infinity if `position` is opposite to the ray.
  double ComputeReprojectionError(Observation observation, const Eigen::Vector3d& position) const;
  // Recomputes the rays, focal lengths and shutter motions. Call this after changing `cameras`.
  void UpdateRays();

  const ViewGraph* view_graph;
  CameraSet cameras;
  std::vector<std::optional<Pose>> poses;  // cam_from_world; unset for unregistered images.
  std::vector<Track> tracks;
  // One per element of `ViewGraph::rig_sensors`, in the unit of the model; unset while unknown.
  std::vector<std::optional<Pose>> sensors_from_rig;
  double rig_scale = 1;        // Model units per unit of `ViewGraph::rig_sensors`.
  double pixel_stddev_px = 1;  // Weights the reprojection errors against all priors.

 private:
  std::vector<std::vector<Eigen::Vector3f>> rays_;
  std::vector<double> focal_lengths_px_;
  std::vector<std::optional<ShutterMotion>> shutter_motions_;
};

// Returns the readout time of the row of `keypoint`, from -0.5 at the top to 0.5 at the bottom.
inline double GetReadoutFraction(const ViewGraphImage& image, const FeatureKeypoint& keypoint) {
  return keypoint.y / static_cast<double>(image.height) - 0.5;
}

}  // namespace relievo
