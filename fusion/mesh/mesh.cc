#include "relievo/fusion/mesh.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <format>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "fusion/mesh/camera_orbit.h"
#include "fusion/mesh/cropping.h"
#include "fusion/mesh/hole_filling.h"
#include "fusion/mesh/mesh_cleanup.h"
#include "fusion/mesh/spatial_sort.h"
#include "fusion/mesh/surface_extraction.h"
#include "fusion/mesh/topology.h"
#include "fusion/mesh/vertex_colors.h"
#include "relievo/core/parallel.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

std::optional<double> ComputeNonzeroMedian(std::vector<double> values) {
  std::erase(values, 0.0);
  if (values.empty()) return std::nullopt;
  return ComputeMedian(std::move(values));
}

// Calls `body` for each view index in parallel. The concurrency is limited so that the loaded depth
// maps fit in `memory_budget_bytes`.
void ParallelForEachView(const ViewSource& source, size_t memory_budget_bytes,
                         const std::function<void(int)>& body) {
  constexpr size_t kBytesPerPixel = 24;
  ParallelForWithMemoryLimit(memory_budget_bytes, kBytesPerPixel * source.max_pixel_count(),
                             static_cast<int>(source.GetViews().size()), body);
}

// Returns the median pixel footprint in world units, or nullopt if no sampled depth is valid.
std::optional<double> ComputeMedianFootprint(const ViewSource& source, const MeshOptions& options) {
  constexpr size_t kSampleStride = 101;
  std::vector<double> footprints(source.GetViews().size());
  ParallelForEachView(source, options.memory_budget_bytes, [&](int view_index) {
    Image<float> depth = source.ReadDepthChannel(view_index);
    CropDepthMap(options.region, source.GetViews()[view_index], depth);
    std::vector<double> samples;
    for (size_t i = 0; i < depth.size(); i += kSampleStride) samples.push_back(depth[i]);
    footprints[view_index] =
        ComputeNonzeroMedian(samples).value_or(0) / source.GetViews()[view_index].camera.fx;
  });
  return ComputeNonzeroMedian(footprints);
}

// Returns nullopt if more than `max_block_count` blocks are near the surface.
std::optional<Octree> BuildOctree(const ViewSource& source, const VoxelGrid& grid,
                                  size_t max_block_count, const MeshOptions& options) {
  std::set<BlockKey> keys;
  std::mutex mutex;
  std::atomic<bool> is_over_limit = false;
  ParallelForEachView(source, options.memory_budget_bytes, [&](int view_index) {
    if (is_over_limit) return;
    const View& view = source.GetViews()[view_index];
    DepthMap depth_map = source.ReadDepthMap(view_index);
    CropDepthMap(options.region, view, depth_map.depth);
    const std::vector<BlockKey> view_keys = FindSurfaceBlocks(grid, view, depth_map);
    const std::scoped_lock lock(mutex);
    keys.insert(view_keys.begin(), view_keys.end());
    is_over_limit = keys.size() > max_block_count;
  });
  if (is_over_limit) return std::nullopt;
  return Octree(grid, {keys.begin(), keys.end()});
}

// Increases the voxel size of `grid` until the estimated mesh fits in the memory budget.
Octree BuildOctreeWithinBudget(const ViewSource& source, const MeshOptions& options, VoxelGrid grid,
                               Progress& progress) {
  constexpr size_t kMeshBytesPerBlock = 4750;  // About 70 faces, at the peak of mesh cleanup.
  constexpr size_t kMinBudgetBytes = 64 << 20;
  constexpr size_t kMaxBudgetRatio = 8;
  const size_t max_block_count =
      std::max(options.memory_budget_bytes, kMinBudgetBytes) / kMeshBytesPerBlock;
  for (const double initial_voxel_size = grid.base_voxel_size;;) {
    std::optional<Octree> octree =
        BuildOctree(source, grid, kMaxBudgetRatio * max_block_count, options);
    const double budget_ratio = octree ? 1.0 * octree->size() / max_block_count : kMaxBudgetRatio;
    if (budget_ratio <= 1) {
      if (grid.base_voxel_size > initial_voxel_size) {
        progress.LogInfo(std::format(
            "the mesh is {:.1f} times coarser to fit in memory; increase --memory for a higher "
            "resolution",
            grid.base_voxel_size / initial_voxel_size));
      }
      return std::move(*octree);
    }
    grid.base_voxel_size *= 1.1 * std::sqrt(budget_ratio);
    grid.voxel_size_footprints *= 1.1 * std::sqrt(budget_ratio);
  }
}

// Integrates all depth maps, one region of `octree` at a time, and extracts the zero level set.
Mesh IntegrateAndExtractSurface(const ViewSource& source, const Octree& octree,
                                const Eigen::Vector3d& origin, size_t memory_budget_bytes,
                                Progress& progress) {
  constexpr size_t kMinRegionBlockCount = 256, kMaxRegionBlockCount = 1 << 16;
  std::vector<int> leaf_blocks, sorted_blocks;
  for (int block_index = 0; block_index < octree.size(); ++block_index) {
    if (octree.child_mask(block_index) != 255) leaf_blocks.push_back(block_index);
  }
  const auto get_leaf_center = [&](size_t leaf_index) {
    return octree.ComputeBlockCenter(leaf_blocks[leaf_index]).cast<float>().eval();
  };
  for (const uint32_t i :
       ComputeKdTreeOrder(leaf_blocks.size(), kMinRegionBlockCount, get_leaf_center))
    sorted_blocks.push_back(leaf_blocks[i]);
  const size_t blocks_per_region = std::clamp(memory_budget_bytes / 8 / sizeof(VoxelBlock),
                                              kMinRegionBlockCount, kMaxRegionBlockCount);
  const size_t region_count = (sorted_blocks.size() + blocks_per_region - 1) / blocks_per_region;
  const auto view_count = static_cast<int>(source.GetViews().size());
  progress.BeginStage("mesh", static_cast<int>(region_count + 1) * view_count);
  SurfaceExtractor extractor(origin);
  for (size_t i = 0; i < region_count; ++i) {
    const std::span region(sorted_blocks.begin() + sorted_blocks.size() * i / region_count,
                           sorted_blocks.begin() + sorted_blocks.size() * (i + 1) / region_count);
    TsdfVolume volume(octree, region);
    for (int view_index = 0; view_index < view_count; ++view_index) {
      IntegrateDepthMap(source, view_index, volume);
      progress.Advance(/*is_cached=*/false);
    }
    volume.Finalize();
    extractor.ExtractRegion(volume, region);
  }
  return std::move(extractor).MergeBlockMeshes();
}

// Removes each of `patches` that has more than a third of its interior vertices in free space.
void RemovePatchesInFreeSpace(std::span<const HolePatch> patches, const VertexColorizer& colorizer,
                              Mesh& mesh) {
  std::vector<uint8_t> removal_mask(mesh.faces.size());
  for (const HolePatch& patch : patches) {
    uint32_t free_space_count = 0;
    for (uint32_t vertex = patch.begin_vertex; vertex < patch.end_vertex; ++vertex)
      free_space_count += colorizer.visibility(vertex).IsInFreeSpace() ? 1 : 0;
    if (3 * free_space_count > patch.end_vertex - patch.begin_vertex)
      std::fill(removal_mask.begin() + patch.begin_face, removal_mask.begin() + patch.end_face, 1);
  }
  RemoveFaces(removal_mask, mesh);
}

// Removes the surfaces where the band behind a measured surface meets free space. Inside a camera
// orbit they are kept, because free space bounds them from all sides.
void RemoveOccludedSurfaces(std::span<const View> views, const Eigen::Vector3d& origin,
                            const VertexColorizer& colorizer, Mesh& mesh) {
  const std::optional<CameraOrbit> orbit = FitCameraOrbit(views);
  RemoveOccludedPatches(
      [&](uint32_t vertex) {
        return colorizer.visibility(vertex).IsOccluded() &&
               !(orbit && orbit->Contains(origin + mesh.GetVertex(vertex).cast<double>()));
      },
      mesh);
}

// The view count is squared, because a part of the background passes the image center in a few
// views, and the subject in many. The face count breaks ties.
void KeepCentralComponent(const VertexColorizer& colorizer, Mesh& mesh) {
  KeepHighestScoringComponent(
      [&](uint32_t vertex) {
        return 1e-6 + std::pow(colorizer.visibility(vertex).central_view_count(), 2);
      },
      mesh);
}

bool IsSmallHole(const BoundaryLoop& loop, size_t max_edge_count) {
  return !loop.is_outer && loop.vertices.size() <= max_edge_count;
}

// Fills the small holes that the cleanup leaves, except for the openings that are in free space.
void RefillSmallHoles(const ViewSource& source, const Eigen::Vector3d& origin, Mesh& mesh) {
  constexpr size_t kMaxRefilledEdgeCount = 40;
  const size_t first_vertex = mesh.positions.size();
  const std::vector<HolePatch> patches =
      FillHoles([&](const BoundaryLoop& loop) { return IsSmallHole(loop, kMaxRefilledEdgeCount); },
                /*should_refine=*/true, mesh);
  if (mesh.positions.size() == first_vertex) return;
  const std::span<const View> views = source.GetViews();
  VertexColorizer colorizer(mesh, origin, views, first_vertex);
  const ColorImage blank_colors(1, 1, Color{});  // Only the visibility is used.
  for (int view_index = 0; view_index < std::ssize(views); ++view_index)
    colorizer.AddView(views[view_index], source.ReadDepthMap(view_index), blank_colors);
  RemovePatchesInFreeSpace(patches, colorizer, mesh);
}

}  // namespace

Mesh BuildMesh(const ViewSource& source, const Eigen::Vector3d& origin, Progress& progress,
               const MeshOptions& options) {
  constexpr size_t kMaxHoleEdgeCount = 400;
  // Level 0 matches the median footprint, so that most of the surface is far from a level change.
  const std::optional<double> footprint = ComputeMedianFootprint(source, options);
  if (!footprint) return {};
  const std::span<const View> views = source.GetViews();
  const VoxelGrid grid{views[0].cam_from_world.Center(), *footprint * options.voxel_size_footprints,
                       options.voxel_size_footprints};
  Mesh mesh =
      IntegrateAndExtractSurface(source, BuildOctreeWithinBudget(source, options, grid, progress),
                                 origin, options.memory_budget_bytes, progress);
  CropMesh(options.region, origin, mesh);
  RemoveNonManifoldFaces(mesh);
  SplitNonManifoldVertices(mesh);
  // Must precede `TrimExtrapolatedBoundary`, which would trim the faces around every small hole.
  const std::vector<HolePatch> patches =
      FillHoles([&](const BoundaryLoop& loop) { return IsSmallHole(loop, kMaxHoleEdgeCount); },
                /*should_refine=*/true, mesh);
  {  // Frees `colorizer` before `RefillSmallHoles` allocates another.
    VertexColorizer colorizer(mesh, origin, views);
    for (int view_index = 0; view_index < std::ssize(views); ++view_index) {
      colorizer.AddView(views[view_index], source.ReadDepthMap(view_index),
                        source.ReadColorImage(view_index));
      progress.Advance(/*is_cached=*/false);
    }
    RemovePatchesInFreeSpace(patches, colorizer, mesh);
    if (!options.is_watertight) RemoveOccludedSurfaces(views, origin, colorizer, mesh);
    TrimExtrapolatedBoundary(mesh);
    if (options.is_watertight) KeepCentralComponent(colorizer, mesh);
    mesh.colors = colorizer.FinalizeColors();
  }
  SplitNonManifoldVertices(mesh);
  RemoveUnobservedComponents(mesh);
  if (options.is_watertight) {
    KeepLargestComponents(0, mesh);
    FillHoles([](const BoundaryLoop&) { return true; }, /*should_refine=*/true, mesh);
  } else {
    RefillSmallHoles(source, origin, mesh);
  }
  RemoveUnreferencedVertices(mesh);
  progress.EndStage();
  return mesh;
}

}  // namespace relievo
