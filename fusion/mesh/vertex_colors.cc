#include "fusion/mesh/vertex_colors.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "fusion/mesh/octree.h"
#include "fusion/mesh/topology.h"
#include "relievo/core/parallel.h"

namespace relievo {
namespace {

// Returns (r, g, b, 1) averaged over the 2x2 pixels nearest to `pixel`, about the area of a vertex.
Eigen::Array4f SampleMeanColor2x2(const ColorImage& colors, const Eigen::Array2f& pixel) {
  const int left = static_cast<int>(pixel.x() + 0.5F) - 1;
  const int top = static_cast<int>(pixel.y() + 0.5F) - 1;
  Eigen::Array4f sum = Eigen::Array4f::Zero();
  for (int i = 0; i < 4; ++i) {
    const Color color = colors.AtClamped(left + i % 2, top + i / 2);
    sum += Eigen::Array4f(color.r, color.g, color.b, 1);
  }
  return sum / 4;
}

}  // namespace

VertexColorizer::VertexColorizer(const Mesh& mesh, const Eigen::Vector3d& origin,
                                 std::span<const View> views, size_t first_vertex)
    : mesh_(mesh),
      origin_(origin),
      chunk_bounds_((mesh.positions.size() + kChunkSize - 1) / kChunkSize),
      color_sums_(mesh.positions.size(), Eigen::Array4f::Zero()),
      visibilities_(mesh.positions.size()) {
  for (const View& view : views)
    mean_axis_ += view.cam_from_world.rotation.conjugate() * Eigen::Vector3d::UnitZ();
  mean_axis_.normalize();
  normals_.reserve(mesh.positions.size());
  for (const Eigen::Vector3f& normal : ComputeVertexNormals(mesh))
    normals_.emplace_back((127 * normal.cast<double>().normalized()).cast<int8_t>());
  for (size_t i = first_vertex; i < color_sums_.size(); ++i) {
    chunk_bounds_[i / kChunkSize].extend(mesh.GetVertex(i));
  }
}

void VertexColorizer::AddView(const View& view, const DepthMap& depth_map,
                              const ColorImage& colors) {
  constexpr float kCentralWindowFraction = 0.3F;
  constexpr double kMinParallelCosine = 0.966;  // 15 degrees.
  const bool is_along_mean_axis =
      (view.cam_from_world.rotation * mean_axis_).z() > kMinParallelCosine;
  const PinholeCamera& camera = view.camera;
  const Eigen::Matrix3f rotation = view.cam_from_world.rotation.toRotationMatrix().cast<float>();
  const Eigen::Vector3f camera_center = (view.cam_from_world.Center() - origin_).cast<float>();
  const Eigen::Array2f focal_length_px(camera.fx, camera.fy), principal_point(camera.cx, camera.cy);
  const Eigen::Array2f size_px(camera.width, camera.height);
  ParallelFor(static_cast<int>(chunk_bounds_.size()), [&](int chunk_index) {
    const Eigen::AlignedBox3f& bounds = chunk_bounds_[chunk_index];
    if (bounds.isEmpty() ||
        !camera.IntersectsFrustum(
            view.cam_from_world * (origin_ + bounds.center().cast<double>()).eval(),
            bounds.diagonal().norm() / 2)) {
      return;
    }
    const size_t end = std::min(color_sums_.size(), (chunk_index + 1) * kChunkSize);
    for (size_t i = chunk_index * kChunkSize; i < end; ++i) {
      const Eigen::Vector3f point_in_cam = rotation * (mesh_.GetVertex(i) - camera_center);
      const Eigen::Array2f pixel =
          focal_length_px * point_in_cam.head<2>().array() / point_in_cam.z() + principal_point;
      if (!(point_in_cam.z() > 0 && (pixel >= 0).all() && (pixel < size_px).all())) continue;
      const int x = static_cast<int>(pixel.x());
      const int y = static_cast<int>(pixel.y());
      const float footprint =
          point_in_cam.z() / focal_length_px.x() * ComputeFootprintScale(depth_map.stddev(x, y));
      const float depth = depth_map.depth(x, y);
      const PackedNormal normal = depth_map.normals(x, y);
      const VertexProjection projection{
          .ray = point_in_cam * (1 / point_in_cam.norm()),
          .vertex_normal = rotation * normals_[i].cast<float>() * (1.0F / 127),
          .pixel_normal = Eigen::Vector3f(normal.x, normal.y, normal.z) * (1.0F / 127),
          .has_depth = depth > 0,
          .depth_error_footprints = (depth - point_in_cam.z()) / footprint,
          .is_near_image_center =
              ((2 * pixel - size_px).abs() < kCentralWindowFraction * size_px).all(),
          .is_view_along_mean_axis = is_along_mean_axis};
      if (!visibilities_[i].AddProjection(projection)) continue;
      const float resolution = projection.ComputeCosIncidence() / footprint;
      color_sums_[i] += resolution * resolution * SampleMeanColor2x2(colors, pixel);
    }
  });
}

std::vector<std::array<uint8_t, 3>> VertexColorizer::FinalizeColors() {
  for (Eigen::Array4f& sum : color_sums_) sum /= sum.w() > 0 ? sum.w() : 1;
  const auto has_color = [&](uint32_t vertex) { return color_sums_[vertex].w() > 0; };
  const auto is_fully_colored = [&](const Mesh::Face& face) {
    return std::ranges::all_of(face, has_color);
  };
  std::vector<Mesh::Face> pending_faces;
  std::ranges::remove_copy_if(mesh_.faces, std::back_inserter(pending_faces), is_fully_colored);
  while (true) {
    std::erase_if(pending_faces, is_fully_colored);
    std::vector<std::pair<uint32_t, Eigen::Array4f>> updates;
    for (const Mesh::Face& face : pending_faces) {
      const Eigen::Array4f sum = color_sums_[face[0]] + color_sums_[face[1]] + color_sums_[face[2]];
      for (const uint32_t vertex : face) {
        if (sum.w() > 0 && !has_color(vertex)) updates.emplace_back(vertex, sum / sum.w());
      }
    }
    if (updates.empty()) break;
    for (const auto& [vertex, color] : updates) color_sums_[vertex] += color;
  }
  std::vector<std::array<uint8_t, 3>> colors(color_sums_.size(), {128, 128, 128});
  for (uint32_t i = 0; i < colors.size(); ++i) {
    if (!has_color(i)) continue;
    Eigen::Array<uint8_t, 3, 1>::Map(colors[i].data()) =
        (color_sums_[i].head<3>() / color_sums_[i].w() + 0.5F).cast<uint8_t>();
  }
  return colors;
}

}  // namespace relievo
