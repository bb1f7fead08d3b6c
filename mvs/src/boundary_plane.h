#pragma once

#include <Eigen/Geometry>
#include <optional>

#include "mvs/src/textureless_regions.h"

namespace relievo {

struct BoundaryPlane {
  Eigen::Vector3f plane;      // The inverse depth at a pixel is `plane` . (x, y, 1).
  bool is_enclosing = false;  // The inliers cover most of the boundary, on all sides of the region.
};

// Returns the inverse depth residual, which is positive if `point` is in front of `plane`.
inline float ComputePlaneResidual(const Eigen::Vector3f& plane, const Eigen::Vector3f& point) {
  return point.z() - plane.dot(point.head<2>().homogeneous());
}

// Returns the plane through the rows (x, y, inverse depth) of `points`, or nullopt if twice the
// area of their triangle in the image is below `min_double_area_px`.
std::optional<Eigen::Vector3f> SolvePlane(Eigen::Matrix3f points, float min_double_area_px);

// Fits a plane to the boundary points of `region` by RANSAC and least squares. An occluding edge
// has the depth of its foreground, so points may lie on or in front of the plane, but not behind
// it. `tolerance` is the inlier threshold in inverse depth. Returns nullopt if too many points lie
// behind the plane, or if the inliers do not constrain it.
std::optional<BoundaryPlane> FitBoundaryPlane(const TexturelessRegion& region, float tolerance);

// Returns the number of boundary points of `region` within `tolerance` of `plane`.
int CountBoundaryInliers(const TexturelessRegion& region, const Eigen::Vector3f& plane,
                         float tolerance);

}  // namespace relievo
