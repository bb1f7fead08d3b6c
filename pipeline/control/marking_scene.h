#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "relievo/core/field_of_view.h"
#include "relievo/core/image_size.h"
#include "relievo/core/sparse_model.h"
#include "relievo/core/survey.h"
#include "relievo/sfm/georeference.h"

// The geometry of a sparse model that marking needs. Pixels refer to the stored raster, and
// positions to the model's world frame.
namespace relievo {

struct PixelRay {
  Eigen::Vector3d origin;
  Eigen::Vector3d direction;  // Unit vector.
};

struct MarkingImage {
  // The result may lie outside the raster. It is unset where the lens has no valid projection.
  std::optional<Eigen::Vector2d> ProjectPoint(const Eigen::Vector3d& point) const;
  // Like `ProjectPoint`, but unset unless the pixel is inside the raster.
  std::optional<Eigen::Vector2d> ProjectIntoRaster(const Eigen::Vector3d& point) const;
  std::optional<PixelRay> ComputeRay(Eigen::Vector2d pixel) const;
  // Returns the distance between `pixel` and the projection of `point`, or NaN if it has none.
  double ComputeReprojectionError(const Eigen::Vector2d& pixel, const Eigen::Vector3d& point) const;

  double focal_length_px() const { return field_of_view->intrinsics().focal_length_px.x(); }

  std::string name;
  ImageSize size;
  Pose cam_from_world;  // Of the flipped raster if `is_mirrored`.
  ShutterMotion shutter_motion;
  bool is_mirrored = false;
  std::shared_ptr<const FieldOfView> field_of_view;
  std::vector<uint32_t> tie_point_indices;
};

class MarkingScene {
 public:
  // `model` is as stored, so a mirrored image has a negative fx. `up` is a unit vector.
  MarkingScene(SparseModel model, const Eigen::Vector3d& up);

  // Returns null if the image is not registered.
  const MarkingImage* FindImage(std::string_view name) const;

  // Returns the distance along `ray` to the surface through the nearest tie points of `image`.
  std::optional<double> IntersectSurface(const MarkingImage& image, const PixelRay& ray) const;

  // Returns the range of heights along `up` of the tie points that are horizontally nearest to
  // `point`, without the extremes. It is wide at a wall.
  std::optional<Eigen::Array2d> FindSurfaceHeightRange(const Eigen::Vector3d& point) const;

  // Triangulates like `TriangulateMarkers`, for any camera model.
  TriangulatedMarker TriangulateMarks(std::span<const MarkerObservation> marks) const;

  std::span<const MarkingImage> images() const { return images_; }  // Sorted by name.
  const Eigen::Vector3d& up() const { return up_; }
  // The median of the tie points or, if there are none, of the cameras.
  const Eigen::Vector3d& center() const { return center_; }
  // The median GSD at the tie points, in the unit of the model; infinite if there are none.
  double gsd() const { return gsd_; }

 private:
  std::vector<MarkingImage> images_;
  std::vector<Eigen::Vector3d> tie_points_;
  Eigen::Vector3d up_, center_;
  double gsd_;
};

}  // namespace relievo
