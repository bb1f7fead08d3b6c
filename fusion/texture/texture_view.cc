#include "fusion/texture/texture_view.h"

#include <algorithm>
#include <cmath>

#include "relievo/core/parallel.h"

namespace relievo {

TextureView::TextureView(const ImageSource& source, int view_index, const Eigen::Vector3d& origin)
    : camera(source.GetViews()[view_index].camera),
      cam_from_world_rotation(
          source.GetViews()[view_index].cam_from_world.rotation.toRotationMatrix().cast<float>()),
      center((source.GetViews()[view_index].cam_from_world.Center() - origin).cast<float>()),
      original_camera(source.GetOriginalCamera(view_index)),
      shutter_motion(source.GetShutterMotion(view_index)) {
  original_intrinsics = GetIntrinsics(original_camera);
  if (original_intrinsics.focal_length_px.x() > 3 * camera.fx) HalveSamplingResolution();
}

void TextureView::HalveSamplingResolution() {
  original_camera = ResizeCamera(original_camera, (original_camera.width + 1) / 2,
                                 (original_camera.height + 1) / 2);
  original_intrinsics = GetIntrinsics(original_camera);
}

std::vector<float> ComputeVertexFootprints(const Mesh& mesh, std::span<const TextureView> views) {
  // Frustum culling tests chunks of consecutive vertices, which are spatially coherent.
  constexpr size_t kChunkSize = 512;
  std::vector<float> footprints(mesh.positions.size(), INFINITY);
  const auto compute_footprint = [&](const TextureView& view, size_t vertex) -> float {
    return (mesh.GetVertex(vertex) - view.center).norm() / view.camera.fx;
  };
  ParallelFor(
      static_cast<int>((footprints.size() + kChunkSize - 1) / kChunkSize), [&](int chunk_index) {
        const size_t begin = chunk_index * kChunkSize,
                     end = std::min(footprints.size(), begin + kChunkSize);
        Eigen::AlignedBox3f bounds;
        for (size_t vertex = begin; vertex < end; ++vertex) bounds.extend(mesh.GetVertex(vertex));
        for (const TextureView& view : views) {
          if (!view.IntersectsFrustum(bounds)) continue;
          for (size_t vertex = begin; vertex < end; ++vertex) {
            if (compute_footprint(view, vertex) < footprints[vertex] &&
                view.camera.IsInFrustum(view.ToCameraFrame(mesh.GetVertex(vertex)).cast<double>()))
              footprints[vertex] = compute_footprint(view, vertex);
          }
        }
        for (size_t vertex = begin; vertex < end; ++vertex) {
          if (!std::isinf(footprints[vertex])) continue;
          for (const TextureView& view : views)
            footprints[vertex] = std::min(footprints[vertex], 4 * compute_footprint(view, vertex));
        }
      });
  return footprints;
}

}  // namespace relievo
