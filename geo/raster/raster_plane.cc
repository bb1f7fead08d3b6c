#include "relievo/geo/raster_plane.h"

#include <Eigen/Geometry>
#include <vector>

#include "relievo/core/statistics.h"

namespace relievo {

bool IsNadirOrOblique(std::span<const View> views) {
  constexpr double kMinNadirCosine = 0.45;
  std::vector<double> nadir_cosines;
  for (const View& view : views)
    nadir_cosines.push_back(-(view.cam_from_world.rotation * Eigen::Vector3d::UnitZ()).z());
  return ComputeQuantile(nadir_cosines, 0.6) > kMinNadirCosine;
}

MapFrame ComputeOrthophotoFrame(const std::array<double, 9>& plane_points,
                                const OutputFrame& output_frame, std::span<const View> views) {
  const auto get_point_in_model = [&](int i) {
    return output_frame.OutputToModel(Eigen::Vector3d(&plane_points[3 * i]));
  };
  const Eigen::Vector3d origin = get_point_in_model(0);
  Eigen::Vector3d x_axis = (get_point_in_model(1) - origin).normalized();
  const Eigen::Vector3d y_axis =
      x_axis.cross(get_point_in_model(2) - origin).cross(x_axis).normalized();
  // The number of cameras in front of the plane minus the number behind it.
  double side_vote = 0;
  for (const View& view : views) {
    const double signed_distance =
        x_axis.cross(y_axis).dot(view.cam_from_world.Center() - output_frame.origin - origin);
    side_vote += signed_distance > 0 ? 1 : -1;
  }
  if (side_vote < 0) x_axis = -x_axis;
  Eigen::Affine3d model_from_plane(Eigen::Translation3d{origin});
  model_from_plane.linear() << x_axis, y_axis, x_axis.cross(y_axis);
  return MapFrame::FromAffine(model_from_plane.inverse(), {0, 0, 0});
}

MapGrid ConvertGridToCrs(const MapFrame& frame, const MapGrid& grid) {
  return {frame.MapToCrs({grid.origin.x(), grid.origin.y(), 0}).head<2>(),
          grid.cell_size.cwiseQuotient(frame.meters_per_unit.head<2>()), grid.width, grid.height};
}

Image<float> ConvertHeightsToCrs(const MapFrame& frame, Image<float> heights) {
  const auto units_per_meter = static_cast<float>(1 / frame.meters_per_unit.z());
  for (float& height : heights)
    height = height * units_per_meter + static_cast<float>(frame.offset.z());
  return heights;
}

}  // namespace relievo
