#include <meshoptimizer.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "fusion/lod/texture_baker.h"
#include "fusion/lod/tile_atlas.h"
#include "fusion/mesh/topology.h"
#include "relievo/fusion/tile_content.h"

namespace relievo {
namespace {

// Changes only the faces of `mesh`, and returns the error.
float CollapseUnlockedEdges(float max_error,
                            const std::function<bool(const std::array<float, 3>&)>& is_locked,
                            Mesh& mesh) {
  // meshoptimizer's option would also lock the holes and the outline of the whole model. It does
  // not move a vertex whose position has an unreferenced copy.
  std::vector<std::array<float, 3>> positions = mesh.positions;
  const std::vector<uint32_t> boundary_corners = CornerTable(mesh).FindBoundaryCorners();
  for (size_t i = 0; i < mesh.positions.size(); ++i) {
    if (boundary_corners[i] != CornerTable::kInvalidIndex && is_locked(mesh.positions[i]))
      positions.push_back(mesh.positions[i]);
  }
  constexpr size_t kStrideBytes = sizeof(positions[0]);
  auto* indices = reinterpret_cast<uint32_t*>(mesh.faces.data());
  const float scale = meshopt_simplifyScale(positions[0].data(), positions.size(), kStrideBytes);
  float relative_error = 0;
  mesh.faces.resize(meshopt_simplify(indices, indices, 3 * mesh.faces.size(), positions[0].data(),
                                     positions.size(), kStrideBytes, mesh.faces.size() / 4 * 3,
                                     std::min(1.0F, max_error / scale), 0, &relative_error) /
                    3);
  return scale * relative_error;
}

// Grows charts from the largest faces. Each is a projection along a coordinate axis.
std::vector<TextureChart> GrowAxisAlignedCharts(const Mesh& mesh, float texel_size) {
  // A face is foreshortened by at most this factor. The dominant axis would give many more charts.
  constexpr float kMinCosine = 0.35F;
  constexpr float kGridSizePx = 512;  // Small charts fill more of their bounding rectangles.
  std::vector<Eigen::Vector3f> normals;
  std::vector<Eigen::Array3f> grid_cells;
  for (const Mesh::Face& face : mesh.faces) {
    normals.push_back(mesh.ComputeAreaNormal(face));
    grid_cells.emplace_back(
        (mesh.ComputeCentroid(face) / (kGridSizePx * texel_size)).array().floor());
  }
  std::vector<uint32_t> seeds(mesh.faces.size());
  std::ranges::iota(seeds, 0U);
  std::ranges::stable_sort(seeds, {}, [&](uint32_t face) { return -normals[face].squaredNorm(); });

  const std::vector<std::array<int, 4>> adjacency = CornerTable(mesh).ComputeFaceAdjacency();
  std::vector<bool> is_assigned(mesh.faces.size());
  std::vector<TextureChart> charts;
  for (const uint32_t seed : seeds) {
    if (is_assigned[seed]) continue;
    is_assigned[seed] = true;
    int axis = 0;
    normals[seed].cwiseAbs().maxCoeff(&axis);
    const int x_axis = (axis + 1) % 3, y_axis = (axis + 2) % 3;
    const float sign = normals[seed][axis] < 0 ? -1 : 1;
    TextureChart& chart = charts.emplace_back(TextureChart{
        .face_indices = {seed}, .plane_origin = mesh.ComputeCentroid(mesh.faces[seed])});
    chart.plane_axes(0, x_axis) = 1 / texel_size;
    chart.plane_axes(1, y_axis) = sign / texel_size;
    for (size_t i = 0; i < chart.face_indices.size(); ++i) {
      for (const int face : adjacency[chart.face_indices[i]]) {
        if (face < 0 || is_assigned[face] ||
            sign * normals[face][axis] < kMinCosine * normals[face].norm() ||
            grid_cells[face][x_axis] != grid_cells[seed][x_axis] ||
            grid_cells[face][y_axis] != grid_cells[seed][y_axis])
          continue;
        is_assigned[face] = true;
        chart.face_indices.push_back(face);
      }
    }
    FitChartRectangle(mesh, kMaxTileAtlasSizePx, chart);
  }
  return charts;
}

}  // namespace

SimplifiedTile SimplifyTile(const TexturedModel& submeshes, std::span<const ColorImage> textures,
                            double texel_count,
                            const std::function<bool(const std::array<float, 3>&)>& is_locked,
                            const AtlasEncoder& encode_atlas) {
  constexpr float kMaxErrorTexels = 1;
  // meshoptimizer bounds a mean distance along the normal; a ray may be oblique to it.
  constexpr float kMaxRayDistanceTexels = 6 * kMaxErrorTexels;
  const TextureBaker baker(submeshes, textures);
  Mesh mesh = baker.source_mesh();
  double area = 0;
  for (const Mesh::Face& face : mesh.faces) area += mesh.ComputeAreaNormal(face).norm() / 2;
  if (area == 0) return {};
  SimplifiedTile tile{.texel_size =
                          static_cast<float>(std::sqrt(area / std::max(texel_count, 1.0)))};
  tile.geometric_error = CollapseUnlockedEdges(kMaxErrorTexels * tile.texel_size, is_locked, mesh);
  for (const TextureAtlas& atlas :
       PackTileAtlases(GrowAxisAlignedCharts(mesh, tile.texel_size), kMaxTileAtlasSizePx)) {
    tile.model.push_back(BuildAtlasSubmesh(mesh, atlas));
    tile.model.back().texture_jpeg =
        encode_atlas(baker.BakeAtlas(mesh, atlas, kMaxRayDistanceTexels * tile.texel_size));
  }
  return tile;
}

}  // namespace relievo
