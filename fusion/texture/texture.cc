#include "relievo/fusion/texture.h"

#include <algorithm>
#include <format>
#include <span>
#include <vector>

#include "fusion/mesh/topology.h"
#include "fusion/texture/atlas_layout.h"
#include "fusion/texture/atlas_rendering.h"
#include "fusion/texture/face_visibility.h"
#include "fusion/texture/subdivision.h"
#include "fusion/texture/texture_view.h"
#include "relievo/core/parallel.h"
#include "relievo/fusion/view_selection.h"

namespace relievo {
namespace {

// Assigns one view to all subfaces of a face if it is a candidate of each of them, so that the face
// can share a chart with its neighbors.
void UnifySubfaceViews(const SubdividedMesh& subdivision, const ViewSelectionGraph& graph,
                       std::vector<int>& selected_views) {
  ParallelForBatched(subdivision.subface_offsets.size() - 1, [&](size_t face) {
    const uint32_t first_subface = subdivision.subface_offsets[face];
    const uint32_t subface_count = subdivision.subface_offsets[face + 1] - first_subface;
    const auto subface_views = std::span(selected_views).subspan(first_subface, subface_count);
    const auto is_common_candidate = [&](int view_index) {
      return std::ranges::all_of(std::span(graph.candidates).subspan(first_subface, subface_count),
                                 [&](const ViewCandidateList& candidates) {
                                   return candidates.Find(view_index) != nullptr;
                                 });
    };
    const auto common_view = std::ranges::find_if(subface_views, is_common_candidate);
    if (common_view != subface_views.end()) std::ranges::fill(subface_views, int{*common_view});
  });
}

// A vertex at a projection center has a footprint of 0, for which subdivision would not terminate.
void BoundFootprintsByEdgeLength(const Mesh& mesh, std::span<float> footprints) {
  constexpr float kMaxEdgeLengthPx = 16384;
  for (const Mesh::Face& face : mesh.faces) {
    for (int i = 0; i < 3; ++i) {
      const uint32_t a = face[i], b = face[(i + 1) % 3];
      const float min_footprint = (mesh.GetVertex(a) - mesh.GetVertex(b)).norm() / kMaxEdgeLengthPx;
      for (const uint32_t vertex : {a, b})
        footprints[vertex] = std::max(footprints[vertex], min_footprint);
    }
  }
}

// Halves the sampling resolution of `views` until the subfaces and atlases fit in
// `memory_budget_bytes` and the atlases fit in a GLB file. Returns the resulting vertex footprints.
std::vector<float> FitResolutionToBudget(size_t memory_budget_bytes, const Mesh& mesh,
                                         std::span<TextureView> views, Progress& progress) {
  constexpr double kBytesPerPixel = 16, kMinPixelCount = 1e3, kMaxGlbPixelCount = 1e9;
  std::vector<float> footprints = ComputeVertexFootprints(mesh, views);
  BoundFootprintsByEdgeLength(mesh, footprints);
  double pixel_count = 0;
  for (const Mesh::Face& face : mesh.faces) {
    const double footprint = (footprints[face[0]] + footprints[face[1]] + footprints[face[2]]) / 3;
    pixel_count += mesh.ComputeAreaNormal(face).norm() / (2 * footprint * footprint + 1e-30);
  }
  const double max_pixel_count =
      std::clamp(memory_budget_bytes / kBytesPerPixel, kMinPixelCount, kMaxGlbPixelCount);
  int downscale_factor = 1;
  for (; pixel_count > max_pixel_count * downscale_factor * downscale_factor;
       downscale_factor *= 2) {
    for (TextureView& view : views) view.HalveSamplingResolution();
  }
  if (downscale_factor == 1) return footprints;
  progress.LogInfo(std::format("the texture is {} times coarser to fit in {}", downscale_factor,
                               max_pixel_count < kMaxGlbPixelCount ? "memory" : "a GLB file"));
  for (float& footprint : footprints) footprint *= downscale_factor;
  return footprints;
}

// Selects a view for each subface and estimates the gains and offsets that remove the seams.
FaceColorCorrection SelectViewsAndCorrectColors(const SubdividedMesh& subdivision,
                                                ViewSelectionGraph graph,
                                                std::span<const View> views) {
  FaceColorCorrection correction{.view_gains = EstimateExposureGains(graph, views)};
  RejectPhotometricOutliers(correction.view_gains, graph);
  correction.selected_views = SelectNodeViews(graph);
  UnifySubfaceViews(subdivision, graph, correction.selected_views);
  const std::vector<ColorVector> color_offsets = ComputeSeamLevelingOffsets(
      graph, correction.selected_views, correction.view_gains, /*decay_length_nodes=*/10);
  graph = {};  // Reduces the peak memory.
  const CornerTable corner_table(subdivision.mesh);
  correction.corner_offsets.resize(color_offsets.size());
  // The offset at a corner is the mean over the incident subfaces that have the same view.
  ParallelForBatched(color_offsets.size(), [&](size_t subface) {
    for (int i = 0; i < 3; ++i) {
      ColorVector sum = ColorVector::Zero();
      float sample_count = 0;
      for (const uint32_t corner : corner_table.GetCorners(subdivision.mesh.faces[subface][i])) {
        if (correction.selected_views[corner / 3] != correction.selected_views[subface]) continue;
        sum += color_offsets[corner / 3];
        ++sample_count;
      }
      correction.corner_offsets[subface][i] = (sum / sample_count).round().cast<int16_t>();
    }
  });
  return correction;
}

}  // namespace

TexturedModel BuildTexture(const Mesh& mesh, const Eigen::Vector3d& origin,
                           const ImageSource& source, const TextureOptions& options,
                           Progress& progress) {
  const auto view_count = static_cast<int>(source.GetViews().size());
  progress.BeginStage("texture", 2 * view_count);
  std::vector<TextureView> views;
  size_t max_pixel_count = 0;
  for (int view_index = 0; view_index < view_count; ++view_index) {
    const Camera& camera = views.emplace_back(source, view_index, origin).original_camera;
    max_pixel_count = std::max(max_pixel_count, size_t{1} * camera.width * camera.height);
  }
  const SubdividedMesh subdivision(
      mesh, FitResolutionToBudget(options.memory_budget_bytes, mesh, views, progress));
  const FaceColorCorrection correction = SelectViewsAndCorrectColors(
      subdivision,
      BuildFaceViewGraph(subdivision.mesh, source, views,
                         [&] { progress.Advance(/*is_cached=*/false); }),
      source.GetViews());
  const AtlasLayout layout = ComputeAtlasLayout(mesh, subdivision, correction.selected_views, views,
                                                options.max_atlas_size_px);

  const auto atlas_count = static_cast<int>(layout.atlases.size());
  TexturedModel model(atlas_count);
  const size_t bytes_per_atlas =
      6 * (max_pixel_count + size_t{1} * options.max_atlas_size_px * options.max_atlas_size_px);
  ParallelForWithMemoryLimit(
      options.memory_budget_bytes / 2, bytes_per_atlas, atlas_count, [&](int i) {
        model[i] = BuildAtlasSubmesh(mesh, layout.atlases[i]);
        model[i].texture_jpeg = options.encode_atlas(
            RenderAtlas({mesh, subdivision, correction, layout, views, source}, layout.atlases[i]));
        for (int step = i * view_count / atlas_count; step < (i + 1) * view_count / atlas_count;
             ++step)
          progress.Advance(/*is_cached=*/false);
      });
  progress.EndStage();
  return model;
}

}  // namespace relievo
