#pragma once

#include <Eigen/Geometry>
#include <span>
#include <vector>

#include "relievo/core/camera.h"
#include "relievo/core/shutter_compensation.h"
#include "relievo/core/surface.h"
#include "relievo/core/view_source.h"

namespace relievo {

// A view in the single-precision frame of a mesh, whose positions are relative to `origin`.
struct TextureView {
  TextureView(const ImageSource& source, int view_index, const Eigen::Vector3d& origin);

  Eigen::Vector3f ToCameraFrame(const Eigen::Vector3f& position) const {
    return cam_from_world_rotation * (position - center);
  }
  // Projects `position`, which must be in front of the camera, to a pixel of `original_camera`.
  Eigen::Vector2f ProjectToOriginalImage(const Eigen::Vector3f& position) const {
    return ProjectToImage(original_intrinsics, original_camera.height, shutter_motion,
                          ToCameraFrame(position));
  }
  // Conservative: returns false only if `box` is entirely outside the frustum.
  bool IntersectsFrustum(const Eigen::AlignedBox3f& box) const {
    return camera.IntersectsFrustum(ToCameraFrame(box.center()).cast<double>(),
                                    box.diagonal().norm() / 2);
  }
  // Halves the resolution at which the original image is sampled.
  void HalveSamplingResolution();

  PinholeCamera camera;  // Undistorted, at the stereo matching resolution.
  Eigen::Matrix3f cam_from_world_rotation;
  Eigen::Vector3f center;
  Camera original_camera;  // With distortion, at the sampling resolution.
  CameraIntrinsics original_intrinsics;
  std::optional<ShutterMotion> shutter_motion;  // Of the original image.
};

// Returns, for each vertex, the smallest pixel footprint (distance / focal length) at the stereo
// matching resolution among the `views` whose frustum contains it. A vertex outside every frustum
// gets a larger footprint.
std::vector<float> ComputeVertexFootprints(const Mesh& mesh, std::span<const TextureView> views);

}  // namespace relievo
