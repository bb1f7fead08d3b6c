#include "relievo/mvs/textureless_planes.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "mvs/src/background_filter.h"
#include "mvs/src/boundary_plane.h"
#include "mvs/src/marked_plane.h"
#include "mvs/src/shading_alignment.h"

namespace relievo {
namespace {

// Returns the inverse depth that moves a correspondence by about 1 px at the mean baseline.
float EstimateInverseDepthStep(std::span<const View> views, int reference_index,
                               std::span<const int> source_indices) {
  const View& reference = views[reference_index];
  double baseline_sum = 0;
  for (const int source_index : source_indices) {
    baseline_sum +=
        (views[source_index].cam_from_world.Center() - reference.cam_from_world.Center()).norm();
  }
  return static_cast<float>(static_cast<double>(source_indices.size()) / baseline_sum /
                            reference.camera.fx);
}

PackedNormal ComputePlaneNormal(const Eigen::Vector3f& plane, const PinholeCamera& camera) {
  const Eigen::Vector3d inward_normal(
      plane.x() * camera.fx, plane.y() * camera.fy,
      plane.cast<double>().dot(Eigen::Vector3d(camera.cx - 0.5, camera.cy - 0.5, 1)));
  const auto components = (-127 * inward_normal.normalized()).array().round().cast<int8_t>().eval();
  return {components[0], components[1], components[2]};
}

// Writes `plane` to the unreliable pixels of `cells`. At the region boundary it also fills pixels
// of a similar color up to one cell further out, to reach the edge of the surface.
void FillCellsWithPlane(std::span<const Eigen::Vector2i> cells, const Eigen::Vector3f& plane,
                        float min_inverse_depth, const PinholeCamera& camera,
                        const ColorImage& image, const Image<int>& region_indices,
                        DepthMap& depth_map) {
  // Enough for two consistent views to pass the depth map filter, but not for one alone.
  constexpr uint8_t kPlaneConfidence = 110;
  const PackedNormal normal = ComputePlaneNormal(plane, camera);
  for (const Eigen::Vector2i& cell : cells) {
    const auto get_margin_px = [&](int dx, int dy) {
      const int x = cell.x() + dx, y = cell.y() + dy;
      const bool is_same_region = region_indices.Contains(x, y) &&
                                  region_indices(x, y) == region_indices(cell.x(), cell.y());
      return is_same_region ? 0 : kRegionCellSizePx;
    };
    const int left = cell.x() * kRegionCellSizePx, top = cell.y() * kRegionCellSizePx;
    const Color cell_color = image(left + 1, top + 1);
    for (int y = top - get_margin_px(0, -1); y < top + kRegionCellSizePx + get_margin_px(0, 1);
         ++y) {
      for (int x = left - get_margin_px(-1, 0); x < left + kRegionCellSizePx + get_margin_px(1, 0);
           ++x) {
        if (!image.Contains(x, y)) continue;
        const float inverse_depth = plane.dot(Eigen::Vector3f(x, y, 1));
        if (depth_map.confidence(x, y) >= kMinReliableConfidence ||
            !(inverse_depth > min_inverse_depth) ||
            ComputeColorDistance(image(x, y), cell_color) > 12) {
          continue;
        }
        depth_map.depth(x, y) = 1 / inverse_depth;
        depth_map.confidence(x, y) = kPlaneConfidence;
        depth_map.normals(x, y) = normal;
      }
    }
  }
}

}  // namespace

void FillTexturelessPlanes(const ViewSource& view_source, int reference_index,
                           std::span<const int> source_indices, DepthMap& depth_map) {
  constexpr size_t kMinShadingCellCount = 64;
  if (source_indices.empty()) return;
  const std::span<const View> views = view_source.GetViews();
  const View& reference = views[reference_index];
  const float inverse_depth_step = EstimateInverseDepthStep(views, reference_index, source_indices);
  const float tolerance = 1.5F * inverse_depth_step;
  const ColorImage image = view_source.ReadColorImage(reference_index);
  const TexturelessSegmentation segmentation = SegmentTexturelessRegions(image, depth_map);
  const auto min_inverse_depth =
      static_cast<float>(kMinTriangulationAngleRad * reference.camera.fx * inverse_depth_step);

  const CellViews cell_views(view_source, reference_index, image, source_indices);
  std::vector<std::pair<std::vector<Eigen::Vector2i>, Eigen::Vector3f>> cells_and_planes;
  std::vector<Color> background_colors;
  std::vector<std::pair<const TexturelessRegion*, BoundaryPlane>> enclosed_regions;
  for (const TexturelessRegion& region : segmentation.regions) {
    const std::optional<BoundaryPlane> boundary_fit = FitBoundaryPlane(region, tolerance);
    if (boundary_fit && boundary_fit->is_enclosing && !region.is_at_image_border) {
      enclosed_regions.emplace_back(&region, *boundary_fit);
    }
    if (region.cells.size() < kMinShadingCellCount) continue;
    const std::optional<Eigen::Vector3f> shading_plane =
        boundary_fit
            ? AlignPlaneToShading(cell_views, region, boundary_fit->plane, inverse_depth_step)
            : std::nullopt;
    if (shading_plane) {
      // Shading near the noise level can bias the plane; it then loses boundary inliers.
      const bool is_consistent = 4 * CountBoundaryInliers(region, *shading_plane, tolerance) >=
                                 3 * CountBoundaryInliers(region, boundary_fit->plane, tolerance);
      cells_and_planes.emplace_back(region.cells,
                                    is_consistent ? *shading_plane : boundary_fit->plane);
      continue;
    }
    if (!region.is_at_image_border) continue;
    background_colors.push_back(region.color);
    const auto region_index = static_cast<int>(&region - segmentation.regions.data());
    if (const auto marked = FitMarkedPlane(segmentation, region_index, image, depth_map, cell_views,
                                           inverse_depth_step, tolerance)) {
      cells_and_planes.emplace_back(marked->cells, marked->plane);
    }
  }
  for (const auto& [region, boundary_fit] : enclosed_regions) {
    if (!IsLikelySky(region->color, background_colors))
      cells_and_planes.emplace_back(region->cells, boundary_fit.plane);
  }
  if (!depth_map.coarser_levels.empty())
    RemoveBackgroundDepths(image, cell_views, inverse_depth_step, depth_map);
  for (const auto& [cells, plane] : cells_and_planes) {
    FillCellsWithPlane(cells, plane, min_inverse_depth, reference.camera, image,
                       segmentation.region_indices, depth_map);
  }
}

}  // namespace relievo
