#include "fusion/texture/face_visibility.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <vector>

#include "fusion/mesh/topology.h"
#include "relievo/core/parallel.h"
#include "relievo/fusion/ray_tracer.h"
#include "relievo/fusion/valid_region.h"

namespace relievo {
namespace {

// Scales the quality of a view whose depth map shows an occluder that the mesh lacks, such as an
// object that was deleted or cropped. Such a view is used only if there is no other.
constexpr float kOccludedQualityFactor = 1e-6F;

// Occluded views that agree with each other would otherwise make the true color an outlier.
void RemoveOccludedCandidates(ViewCandidateList& candidates) {
  const float min_quality = std::sqrt(kOccludedQualityFactor) * candidates[0].quality;
  for (int rank = candidates.size() - 1; rank > 0 && candidates[rank].quality < min_quality; --rank)
    candidates.Erase(rank);
}

// Finds the candidate views of the faces of a mesh, one view at a time.
class CandidateCollector {
 public:
  explicit CandidateCollector(const Mesh& mesh)
      : mesh_(mesh),
        ray_tracer_(mesh),
        vertex_normals_(ComputeVertexNormals(mesh)),
        occlusion_cache_(mesh.positions.size(), -1),
        chunk_bounds_((mesh.faces.size() + kChunkSize - 1) / kChunkSize) {
    for (size_t face = 0; face < mesh.faces.size(); ++face) {
      for (const uint32_t vertex : mesh.faces[face]) {
        chunk_bounds_[face / kChunkSize].extend(mesh.GetVertex(vertex));
      }
    }
  }

  // Inserts `view` into the `candidates` of each face that is visible in it.
  void AddView(const ImageSource& source, int view_index, const TextureView& view,
               std::vector<ViewCandidateList>& candidates) {
    const ViewData view_data{view_index,
                             view,
                             source.ReadColorImage(view_index),
                             source.ReadDepthChannel(view_index),
                             {source, view_index}};
    ParallelFor(static_cast<int>(chunk_bounds_.size()), [&](int chunk_index) {
      if (!view.IntersectsFrustum(chunk_bounds_[chunk_index])) return;
      const size_t end = std::min(candidates.size(), (chunk_index + 1) * kChunkSize);
      for (size_t i = chunk_index * kChunkSize; i < end; ++i)
        EvaluateFace(view_data, mesh_.faces[i], candidates[i]);
    });
  }

 private:
  // Frustum culling tests chunks of consecutive faces, which are spatially coherent.
  static constexpr size_t kChunkSize = 512;

  struct ViewData {
    int view_index;
    const TextureView& view;
    ColorImage colors;
    Image<float> depth;
    ValidImageRegion valid_region;
  };

  bool IsPointOccluded(const TextureView& view, const Eigen::Vector3f& point) const {
    constexpr float kRayOffsetFootprints = 4;  // Prevents self-occlusion by surface noise.
    return ray_tracer_.IsOccluded(
        view.center, point + (view.center - point) * (kRayOffsetFootprints / view.camera.fx));
  }

  bool IsVertexOccluded(const ViewData& view_data, uint32_t vertex) {
    const std::atomic_ref cache_entry(occlusion_cache_[vertex]);
    int packed_result = cache_entry.load(std::memory_order_relaxed);
    if (packed_result >> 1 != view_data.view_index) {
      packed_result = 2 * view_data.view_index +
                      (IsPointOccluded(view_data.view, mesh_.GetVertex(vertex)) ? 1 : 0);
      cache_entry.store(packed_result, std::memory_order_relaxed);
    }
    return (packed_result & 1) != 0;
  }

  void EvaluateFace(const ViewData& view_data, const Mesh::Face& face,
                    ViewCandidateList& candidates) {
    constexpr float kMaskMarginPx = 7;  // Chart padding plus the radius of the resampling filters.
    constexpr float kMaxDepthErrorFootprints = 6;
    // Scales the quality if the depth map does not match the face, e.g. sky or a moving object.
    constexpr float kInconsistentDepthFactor = 0.4F;
    constexpr float kMinOccluderDepthFraction = 0.03F;
    const TextureView& view = view_data.view;
    const Eigen::Vector3f centroid = mesh_.ComputeCentroid(face);
    const Eigen::Vector3f centroid_in_cam = view.ToCameraFrame(centroid);
    const Eigen::Vector3f direction_to_camera = (view.center - centroid).normalized();
    const Eigen::Vector3f smoothed_normal =
        vertex_normals_[face[0]] + vertex_normals_[face[1]] + vertex_normals_[face[2]];
    const float face_cos_incidence =
        mesh_.ComputeAreaNormal(face).normalized().dot(direction_to_camera);
    float quality = ComputeViewQuality(
        view.camera, centroid_in_cam,
        std::max(smoothed_normal.normalized().dot(direction_to_camera), 0.2F * face_cos_incidence));
    if (!candidates.AcceptsQuality(quality) || face_cos_incidence < -0.2F) return;

    std::array<Eigen::Vector2f, 3> corners_px;
    Eigen::AlignedBox2f bounds_px;
    float min_corner_depth = INFINITY;
    for (int i = 0; i < 3; ++i) {
      const Eigen::Vector3f corner_in_cam = view.ToCameraFrame(mesh_.GetVertex(face[i]));
      if (!(corner_in_cam.z() > 0)) return;
      min_corner_depth = std::min(min_corner_depth, corner_in_cam.z());
      bounds_px.extend(corners_px[i] =
                           view.camera.Project(corner_in_cam.cast<double>()).cast<float>());
    }
    const auto texel_size_px =
        static_cast<float>(view.camera.fx / view.original_intrinsics.focal_length_px.x());
    if (!view_data.valid_region.ContainsBox(bounds_px,
                                            kMaskMarginPx * std::max(1.0F, texel_size_px)))
      return;
    const Eigen::Vector2f centroid_px = (corners_px[0] + corners_px[1] + corners_px[2]) / 3;
    const auto get_depth = [&](const Eigen::Vector2f& pixel) {
      return view_data.depth.AtClamped(static_cast<int>(pixel.x()), static_cast<int>(pixel.y()));
    };
    const auto depth_tolerance = static_cast<float>(kMaxDepthErrorFootprints / view.camera.fx);
    if (std::abs(get_depth(centroid_px) / centroid_in_cam.z() - 1) > depth_tolerance)
      quality *= kInconsistentDepthFactor;
    const float max_occluder_depth =
        min_corner_depth / (1 + std::max(kMinOccluderDepthFraction, depth_tolerance));
    const auto shows_occluder = [&](const Eigen::Vector2f& pixel) {
      const float depth = get_depth(pixel);
      return depth > 0 && depth < max_occluder_depth;
    };
    if (shows_occluder(centroid_px) || std::ranges::any_of(corners_px, shows_occluder))
      quality *= kOccludedQualityFactor;
    if (!candidates.AcceptsQuality(quality) ||
        std::ranges::any_of(face,
                            [&](uint32_t vertex) { return IsVertexOccluded(view_data, vertex); }) ||
        (bounds_px.sizes().minCoeff() > 8 && IsPointOccluded(view, centroid))) {
      return;
    }

    // The mean color is estimated from three samples on each median of the triangle.
    ColorVector color_sum = ColorVector::Zero();
    for (int i = 0; i < 3; ++i) {
      const Eigen::Vector2f corner_offset_px = corners_px[i] - centroid_px;
      for (const float fraction : {0.25F, 0.65F, -0.35F}) {
        const Eigen::Vector2i pixel = (centroid_px + fraction * corner_offset_px).cast<int>();
        color_sum += ToColorVector(view_data.colors.AtClamped(pixel.x(), pixel.y()));
      }
    }
    candidates.Insert({view_data.view_index, quality, ToColor(color_sum / 9)});
  }

  const Mesh& mesh_;
  RayTracer ray_tracer_;
  std::vector<Eigen::Vector3f> vertex_normals_;
  // Per vertex: twice the index of the last view tested, plus 1 if it was occluded in that view.
  std::vector<int> occlusion_cache_;
  std::vector<Eigen::AlignedBox3f> chunk_bounds_;
};

}  // namespace

ViewSelectionGraph BuildFaceViewGraph(const Mesh& mesh, const ImageSource& source,
                                      std::span<const TextureView> views,
                                      const std::function<void()>& on_view_done) {
  ViewSelectionGraph graph{std::vector<ViewCandidateList>(mesh.faces.size()),
                           CornerTable(mesh).ComputeFaceAdjacency()};
  CandidateCollector collector(mesh);
  for (int view_index = 0; view_index < std::ssize(views); ++view_index) {
    collector.AddView(source, view_index, views[view_index], graph.candidates);
    on_view_done();
  }
  ParallelForBatched(graph.candidates.size(),
                     [&](size_t face) { RemoveOccludedCandidates(graph.candidates[face]); });
  return graph;
}

}  // namespace relievo
