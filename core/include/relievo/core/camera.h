#pragma once

#include <Eigen/Geometry>
#include <array>
#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

namespace relievo {

// The enumerator values are COLMAP's camera model IDs.
enum class CameraModel {
  kSimplePinhole,
  kPinhole,
  kSimpleRadial,
  kRadial,
  kOpenCv,
  kOpenCvFisheye,
  kFullOpenCv,
  kFov,
  kSimpleRadialFisheye,
  kRadialFisheye,
  kThinPrismFisheye,
  kRadTanThinPrismFisheye,
  kSimpleDivision,
  kDivision,
  kSimpleFisheye,
  kFisheye,
  kEucm,
  kEquirectangular,
};

std::optional<CameraModel> FindCameraModelById(int id);
std::optional<CameraModel> FindCameraModelByName(std::string_view name);
std::string_view GetCameraModelName(CameraModel model);
int GetParameterCount(CameraModel model);

// A calibration in COLMAP's parameter layout. The center of the top-left pixel is (0.5, 0.5).
struct Camera {
  CameraModel model = CameraModel::kPinhole;
  int width = 0;
  int height = 0;
  std::vector<double> parameters;

  bool operator==(const Camera&) const = default;
};

// Returns the calibration of `camera` for its image resized to `width` x `height`.
Camera ResizeCamera(const Camera& camera, int width, int height);

// How a direction in the camera frame maps to normalized image coordinates, before distortion.
enum class Projection {
  kPerspective,
  kEquidistant,      // A fisheye: the radius is the angle from the optical axis.
  kEquirectangular,  // Longitude and latitude.
  kFieldOfView,      // Devernay and Faugeras 2001; the parameter is omega.
  kDivision,         // Fitzgibbon 2001; the parameter is k.
  kExtendedUnified,  // Khomutenko et al. 2016; the parameters are alpha and beta.
};

// The superset of all camera models: a projection followed by rational radial, tangential and
// thin-prism distortion.
struct CameraIntrinsics {
  // Maps a point or direction in the camera frame to a pixel, or to NaN outside the domain of the
  // projection. A distortion polynomial may fold directions outside the field of view into the
  // image.
  Eigen::Vector2d ProjectPoint(const Eigen::Vector3d& point_in_cam) const;

  // Maps the normalized image coordinates `ray`, i.e. the direction (x, y, 1), to a pixel.
  Eigen::Vector2d Project(const Eigen::Vector2d& ray) const {
    return ProjectPoint(ray.homogeneous());
  }

  Eigen::Vector2d focal_length_px = Eigen::Vector2d::Ones();
  Eigen::Vector2d principal_point_px = Eigen::Vector2d::Zero();
  Projection projection = Projection::kPerspective;
  std::array<double, 2> projection_parameters{};
  std::array<double, 6> radial{};
  std::array<double, 3> radial_denominator{};
  std::array<double, 2> tangential{};
  std::array<double, 4> thin_prism{};  // Of r^2 in x and y, then of r^4 in x and y.
  // The tangential and thin-prism terms apply to the radially distorted point.
  bool is_distortion_sequential = false;
};

// Throws if the parameter count of `camera` is wrong, or its focal length is not positive.
CameraIntrinsics GetIntrinsics(const Camera& camera);

// Returns a camera of the first model that represents `intrinsics` exactly, starting from OPENCV
// and OPENCV_FISHEYE. Throws if there is none.
Camera ToCamera(const CameraIntrinsics& intrinsics, int width, int height);

bool IsPinhole(const CameraIntrinsics& intrinsics);

// Returns the unit bearing vector of `pixel`, or nullopt if the model is not invertible there.
std::optional<Eigen::Vector3d> ComputeBearing(const CameraIntrinsics& intrinsics,
                                              const Eigen::Vector2d& pixel);

// Returns the normalized image coordinates of `pixel`, or nullopt if it has no bearing or is 90
// degrees or more off axis.
std::optional<Eigen::Vector2d> Unproject(const CameraIntrinsics& intrinsics,
                                         const Eigen::Vector2d& pixel);

}  // namespace relievo
