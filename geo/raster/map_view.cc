#include "geo/raster/map_view.h"

#include <algorithm>

namespace relievo {

MapView::MapView(const MapSource& source, int view_index,
                 const Eigen::Vector3d& linearization_point)
    : camera(source.views.GetViews()[view_index].camera) {
  const Pose cam_from_model =
      source.views.GetViews()[view_index].cam_from_world * Pose{.translation = source.origin};
  cam_from_map = Eigen::UniformScaling<double>(source.ComputeMetersPerModelUnit()) *
                 Eigen::Translation3d(cam_from_model.translation) * cam_from_model.rotation *
                 source.frame.model_from_map.LinearizeAt(linearization_point);
  center = source.frame.map_from_model(cam_from_model.Center());
}

MapView::MapView(const MapSource& source, int view_index)
    : MapView(source, view_index,
              source.frame.map_from_model(
                  source.views.GetViews()[view_index].cam_from_world.Center() - source.origin)) {}

Eigen::AlignedBox2d ComputeFootprintBounds(const MapView& view, double plane_height_m) {
  constexpr int kStepCount = 8;
  const Eigen::Matrix3d map_from_cam = view.cam_from_map.linear().inverse();
  Eigen::AlignedBox2d bounds;
  for (int i = 0; i <= kStepCount; ++i) {
    for (int j = 0; j <= kStepCount; ++j) {
      const Eigen::Vector3d ray =
          (map_from_cam * view.camera.GetRay(view.camera.width * i / kStepCount,
                                             view.camera.height * j / kStepCount))
              .normalized();
      bounds.extend(view.center.head<2>() + ray.head<2>() *
                                                std::max(0.0, view.center.z() - plane_height_m) /
                                                std::max(-ray.z(), MapView::kMinNadirCosine));
    }
  }
  return bounds;
}

Eigen::AlignedBox2i FindIntersectingCells(const MapGrid& grid,
                                          const Eigen::AlignedBox2d& bounds_in_map) {
  const Eigen::Array2d grid_size(grid.width, grid.height);
  const auto get_corner_cell = [&](auto corner, int offset) -> Eigen::Vector2i {
    return (grid.MapPositionToCell(bounds_in_map.corner(corner)).array() + offset)
        .max(0)
        .min(grid_size)
        .template cast<int>();
  };
  return {get_corner_cell(Eigen::AlignedBox2d::TopLeft, 0),
          get_corner_cell(Eigen::AlignedBox2d::BottomRight, 1)};
}

}  // namespace relievo
