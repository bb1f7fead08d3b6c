#pragma once

#include <Eigen/Geometry>
#include <algorithm>
#include <vector>

namespace relievo {

// An intersection of half-spaces, in world coordinates. Without planes, it is the whole space.
struct ConvexRegion {
  using Plane = Eigen::Hyperplane<double, 3>;

  // Returns the points that `box_from_world` maps into `box`.
  static ConvexRegion FromBox(const Eigen::AlignedBox3d& box,
                              const Eigen::Affine3d& box_from_world = Eigen::Affine3d::Identity()) {
    ConvexRegion region;
    for (int axis = 0; axis < 3; ++axis) {
      const Eigen::Vector3d normal = box_from_world.linear().row(axis);
      const double offset = box_from_world.translation()[axis];
      region.planes.emplace_back(normal, offset - box.min()[axis]).normalize();
      region.planes.emplace_back(-normal, box.max()[axis] - offset).normalize();
    }
    return region;
  }

  bool Contains(const Eigen::Vector3d& point) const {
    return std::ranges::all_of(
        planes, [&](const Plane& plane) { return plane.signedDistance(point) >= 0; });
  }

  // Returns the part of the closed `polygon` that is inside, or nothing if that has no area. An
  // edge is cut at the same point in either direction, so adjacent polygons stay connected.
  std::vector<Eigen::Vector3d> ClipPolygon(std::vector<Eigen::Vector3d> polygon) const;

  std::vector<Plane> planes;  // Their unit normals point inward.
};

}  // namespace relievo
