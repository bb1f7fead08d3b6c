#include "fusion/mesh/cropping.h"

#include <algorithm>
#include <vector>

#include "fusion/mesh/topology.h"

namespace relievo {

void CropDepthMap(const ConvexRegion& region, const View& view, Image<float>& depth) {
  const Eigen::Matrix3d pixel_from_cam = view.camera.GetZeroBasedCalibrationMatrix();
  for (const ConvexRegion::Plane& plane : region.planes) {
    // The signed distance of a pixel is `offset` + depth * `slope` . (x, y, 1).
    const Eigen::Vector3f slope =
        (pixel_from_cam.inverse().transpose() * (view.cam_from_world.rotation * plane.normal()))
            .cast<float>();
    const auto offset = static_cast<float>(plane.signedDistance(view.cam_from_world.Center()));
    for (int y = 0; y < depth.height(); ++y) {
      const float row_slope = slope.y() * y + slope.z();
      float* row = depth.Row(y);
      for (int x = 0, width = depth.width(); x < width; ++x)
        row[x] = offset + row[x] * (slope.x() * x + row_slope) < 0 ? 0 : row[x];
    }
  }
}

void CropMesh(const ConvexRegion& region, const Eigen::Vector3d& origin, Mesh& mesh) {
  if (region.planes.empty()) return;
  std::vector<uint8_t> is_outside(mesh.positions.size());
  for (const ConvexRegion::Plane& plane : region.planes) {
    for (size_t i = 0; i < is_outside.size(); ++i) {
      const double distance = plane.signedDistance(origin + mesh.GetVertex(i).cast<double>());
      is_outside[i] = distance < 0 ? 1 : 0;
      if (distance < 0)
        Eigen::Vector3f::Map(mesh.positions[i].data()) -= (distance * plane.normal()).cast<float>();
    }
    std::erase_if(mesh.faces, [&](const Mesh::Face& face) {
      return std::ranges::all_of(face, [&](uint32_t vertex) { return is_outside[vertex] != 0; });
    });
  }
  RemoveUnreferencedVertices(mesh);
}

}  // namespace relievo
