#include "relievo/fusion/convex_region.h"

#include <cstddef>
#include <utility>

namespace relievo {

// The Sutherland-Hodgman algorithm.
std::vector<Eigen::Vector3d> ConvexRegion::ClipPolygon(std::vector<Eigen::Vector3d> polygon) const {
  for (const Plane& plane : planes) {
    std::vector<Eigen::Vector3d> clipped_polygon;
    for (size_t i = 0; i < polygon.size(); ++i) {
      Eigen::Vector3d inner = polygon[i], outer = polygon[(i + 1) % polygon.size()];
      double inner_distance = plane.signedDistance(inner);
      double outer_distance = plane.signedDistance(outer);
      if (inner_distance >= 0) clipped_polygon.push_back(inner);
      if (inner_distance < outer_distance) {
        std::swap(inner, outer);
        std::swap(inner_distance, outer_distance);
      }
      if (inner_distance > 0 && outer_distance < 0) {
        clipped_polygon.emplace_back(inner + inner_distance / (inner_distance - outer_distance) *
                                                 (outer - inner));
      }
    }
    if (clipped_polygon.size() < 3) return {};
    polygon = std::move(clipped_polygon);
  }
  return polygon;
}

}  // namespace relievo
