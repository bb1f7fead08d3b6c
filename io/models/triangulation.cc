#include "io/models/triangulation.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cstddef>
#include <utility>

namespace relievo {
namespace {

// Only a self-intersecting or degenerate polygon can run out of valid ears.
enum class EarClass { kValid, kContainsVertex, kNotConvex };

struct PolygonCorner {
  uint32_t vertex_index;
  Eigen::Vector2d position;  // In the polygon's plane, in which the polygon is counterclockwise.
  // The lowest is clipped first. The squared length of the diagonal avoids thin triangles.
  std::pair<EarClass, double> ear_cost;
};

std::vector<PolygonCorner> ProjectPolygon(std::span<const Eigen::Vector3d> positions,
                                          std::span<const uint32_t> polygon) {
  const Eigen::Vector3d& origin = positions[polygon[0]];
  Eigen::Vector3d normal = Eigen::Vector3d::Zero();
  for (size_t i = 2; i < polygon.size(); ++i)
    normal += (positions[polygon[i - 1]] - origin).cross(positions[polygon[i]] - origin);
  // Dropping a coordinate, unlike a rotation, keeps collinear vertices exactly collinear.
  int axis = 0;
  normal.cwiseAbs().maxCoeff(&axis);
  std::vector<PolygonCorner> corners;
  corners.reserve(polygon.size());
  for (const uint32_t vertex_index : polygon) {
    const Eigen::Vector3d offset = positions[vertex_index] - origin;
    corners.push_back(
        {vertex_index,
         {offset[(axis + 1) % 3], (normal[axis] < 0 ? -1 : 1) * offset[(axis + 2) % 3]}});
  }
  return corners;
}

std::pair<EarClass, double> ComputeEarCost(std::span<const PolygonCorner> corners, size_t index) {
  const Eigen::Vector2d& a = corners[(index + corners.size() - 1) % corners.size()].position;
  const Eigen::Vector2d& b = corners[index].position;
  const Eigen::Vector2d& c = corners[(index + 1) % corners.size()].position;
  const auto compute_side = [](const Eigen::Vector2d& start, const Eigen::Vector2d& end,
                               const Eigen::Vector2d& point) {
    return (end.x() - start.x()) * (point.y() - start.y()) -
           (end.y() - start.y()) * (point.x() - start.x());
  };
  const double squared_length = (c - a).squaredNorm();
  if (!(compute_side(a, b, c) > 0)) return {EarClass::kNotConvex, squared_length};
  const bool contains_vertex = std::ranges::any_of(corners, [&](const PolygonCorner& corner) {
    const Eigen::Vector2d& point = corner.position;
    return compute_side(c, a, point) >= 0 && compute_side(a, b, point) >= 0 &&
           compute_side(b, c, point) >= 0 && point != a && point != b && point != c;
  });
  return {contains_vertex ? EarClass::kContainsVertex : EarClass::kValid, squared_length};
}

}  // namespace

void TriangulatePolygon(std::span<const Eigen::Vector3d> positions,
                        std::span<const uint32_t> polygon, std::vector<Mesh::Face>& faces) {
  if (polygon.size() < 3) return;
  if (polygon.size() == 3) return faces.push_back({polygon[0], polygon[1], polygon[2]});
  std::vector<PolygonCorner> corners = ProjectPolygon(positions, polygon);
  for (size_t i = 0; i < corners.size(); ++i) corners[i].ear_cost = ComputeEarCost(corners, i);
  while (corners.size() >= 3) {
    const auto ear = std::ranges::min_element(corners, {}, &PolygonCorner::ear_cost);
    const size_t ear_index = ear - corners.begin();
    const uint32_t ear_vertex_index = ear->vertex_index;
    corners.erase(ear);
    const size_t previous_index = (ear_index + corners.size() - 1) % corners.size();
    const size_t next_index = ear_index % corners.size();
    faces.push_back(
        {corners[previous_index].vertex_index, ear_vertex_index, corners[next_index].vertex_index});
    for (const size_t i : {previous_index, next_index})
      corners[i].ear_cost = ComputeEarCost(corners, i);
  }
}

}  // namespace relievo
