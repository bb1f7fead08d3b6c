#include "fusion/mesh/surface_extraction.h"

#include <tbb/parallel_sort.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "fusion/mesh/marching_cubes_table.h"
#include "fusion/mesh/topology.h"
#include "relievo/core/parallel.h"

namespace relievo {
namespace {

// The leaf voxel that covers one voxel-sized cell of a block or of its one-cell halo.
struct LeafCell {
  // `kInvalid` includes subdivided cells, which the child blocks triangulate.
  enum class Owner : uint8_t { kInvalid, kThisBlock, kSameLevelBlock, kCoarserBlock };

  Owner owner = Owner::kInvalid;
  uint8_t is_observed = 0;
  uint16_t voxel_index = 0;
  int block_index = 0;
  float distance = 0;  // In voxels of the block being triangulated.
};

struct BlockVertex {
  SurfaceExtractor::DualEdgeKey edge_key;
  std::array<float, 3> position;
  uint8_t is_interpolated;
  bool is_weld_candidate;  // Another block, or another edge of this block, may duplicate it.
};

struct BlockMesh {
  std::vector<BlockVertex> vertices;
  std::vector<Mesh::Face> faces;
};

// Runs marching cubes on the dual cubes that one block owns.
class BlockMesher {
 public:
  BlockMesher(const TsdfVolume& volume, const Eigen::Vector3d& origin, int block_index)
      : volume_(volume), octree_(volume.octree()), origin_(origin), block_index_(block_index) {
    for (int i = 0; i < 27; ++i) LoadCells(Eigen::Array3i(i % 3, i / 3 % 3, i / 9) - 1);
    edge_vertex_indices_.fill(-1);
  }

  BlockMesh ExtractMesh() {
    for (int z = -1; z < kVoxelBlockSize; ++z) {
      for (int y = -1; y < kVoxelBlockSize; ++y) {
        for (int x = -1; x < kVoxelBlockSize; ++x) EmitCubeFaces(GetCellIndex({x, y, z}));
      }
    }
    return std::move(block_mesh_);
  }

 private:
  static constexpr int kPaddedSize = kVoxelBlockSize + 2;
  static constexpr int kCellCount = kPaddedSize * kPaddedSize * kPaddedSize;
  static constexpr std::array<int, 3> kStrides = {1, kPaddedSize, kPaddedSize* kPaddedSize};

  static int GetCellIndex(const Eigen::Array3i& position) {
    return (position.x() + 1) + (position.y() + 1) * kStrides[1] + (position.z() + 1) * kStrides[2];
  }
  // Returns true if every cube incident to the cell is inside this block.
  static bool IsInteriorCell(int cell_index) {
    return std::ranges::all_of(kStrides, [&](int stride) {
      return cell_index / stride % kPaddedSize >= 2 &&
             cell_index / stride % kPaddedSize < kPaddedSize - 2;
    });
  }
  static int GetCornerOffset(int corner) {
    return (corner & 1) + (corner >> 1 & 1) * kStrides[1] + (corner >> 2) * kStrides[2];
  }

  // Loads the cells covered by the block at `block_offset`, or by its finest allocated ancestor.
  void LoadCells(const Eigen::Array3i& block_offset) {
    const std::optional<int> neighbor_index = octree_.FindNeighbor(block_index_, block_offset);
    if (!neighbor_index) return;
    const BlockKey& key = octree_.key(block_index_);
    const BlockKey& neighbor_key = octree_.key(*neighbor_index);
    const int level_difference = neighbor_key.level - key.level;
    const VoxelBlock& neighbor = volume_.block(*neighbor_index);
    const auto owner = *neighbor_index == block_index_ ? LeafCell::Owner::kThisBlock
                       : level_difference == 0         ? LeafCell::Owner::kSameLevelBlock
                                                       : LeafCell::Owner::kCoarserBlock;
    const float scale = std::ldexp(1.0F, level_difference);
    const Eigen::Array3i begin = (block_offset * kVoxelBlockSize).max(-1);
    const Eigen::Array3i end =
        (block_offset * kVoxelBlockSize + kVoxelBlockSize).min(kVoxelBlockSize + 1);
    for (int z = begin.z(); z < end.z(); ++z) {
      for (int y = begin.y(); y < end.y(); ++y) {
        for (int x = begin.x(); x < end.x(); ++x) {
          const Eigen::Array3i cell(x, y, z);
          const Eigen::Array3i voxel =
              ShiftCoordinatesRight(key.position() * kVoxelBlockSize + cell,
                                    std::min(level_difference, 31)) -
              neighbor_key.position() * kVoxelBlockSize;
          const int octant = (voxel.x() >> 2) | (voxel.y() >> 2) << 1 | (voxel.z() >> 2) << 2;
          const int voxel_index = GetVoxelIndex(voxel);
          if ((octree_.child_mask(*neighbor_index) >> octant & 1) != 0 ||
              neighbor.weight[voxel_index] == 0)
            continue;
          cells_[GetCellIndex(cell)] = {owner, neighbor.is_observed[voxel_index],
                                        static_cast<uint16_t>(voxel_index), *neighbor_index,
                                        neighbor.distance[voxel_index] * scale};
        }
      }
    }
  }

  // Triangulates the cube whose corner 0 is `base_cell_index`.
  void EmitCubeFaces(int base_cell_index) {
    unsigned inside_mask = 0;
    for (int corner = 0; corner < 8; ++corner) {
      inside_mask |= (cells_[base_cell_index + GetCornerOffset(corner)].distance < 0 ? 1U : 0U)
                     << corner;
    }
    if (inside_mask == 0 || inside_mask == 255) return;
    // A cube that spans several blocks is owned by the block of its first finest-level corner.
    LeafCell::Owner cube_owner = LeafCell::Owner::kCoarserBlock;
    for (int corner = 0; corner < 8; ++corner) {
      const LeafCell::Owner cell_owner = cells_[base_cell_index + GetCornerOffset(corner)].owner;
      if (cell_owner == LeafCell::Owner::kInvalid) return;
      if (cube_owner == LeafCell::Owner::kCoarserBlock) cube_owner = cell_owner;
    }
    if (cube_owner != LeafCell::Owner::kThisBlock) return;
    for (const CubeTriangle& triangle :
         GetMarchingCubesTriangles(static_cast<uint8_t>(inside_mask))) {
      Mesh::Face& face = block_mesh_.faces.emplace_back();
      for (int i = 0; i < 3; ++i) {
        face[i] = GetOrAddEdgeVertex(base_cell_index + GetCornerOffset(triangle[i].corner),
                                     triangle[i].axis);
      }
    }
  }

  Eigen::Vector3d ComputeVoxelCenter(const LeafCell& cell) const {
    const BlockKey& key = octree_.key(cell.block_index);
    const Eigen::Array3i voxel(cell.voxel_index % kVoxelBlockSize,
                               cell.voxel_index / kVoxelBlockSize % kVoxelBlockSize,
                               cell.voxel_index / kVoxelBlockSize / kVoxelBlockSize);
    return ((key.position() * kVoxelBlockSize + voxel).cast<double>() + 0.5) *
           octree_.grid().GetVoxelSize(key.level);
  }

  // Returns the index of the zero-crossing vertex on the edge from `cell_index` along `axis`.
  uint32_t GetOrAddEdgeVertex(int cell_index, int axis) {
    int& vertex_index = edge_vertex_indices_[3 * cell_index + axis];
    if (vertex_index >= 0) return vertex_index;
    const LeafCell* inside = &cells_[cell_index];
    const LeafCell* outside = &cells_[cell_index + kStrides[axis]];
    if (outside->distance < 0) std::swap(inside, outside);
    // Clamped so that the vertices of different edges never coincide at a voxel center.
    const double fraction =
        std::clamp(inside->distance / (inside->distance - outside->distance), 0.01F, 0.99F);
    const auto get_voxel_id = [](const LeafCell* cell) {
      return uint64_t{kVoxelsPerBlock} * cell->block_index + cell->voxel_index;
    };
    BlockVertex& vertex = block_mesh_.vertices.emplace_back();
    vertex.edge_key = {get_voxel_id(inside), get_voxel_id(outside)};
    vertex.is_interpolated = inside->is_observed && outside->is_observed ? 0 : 1;
    vertex.is_weld_candidate =
        octree_.child_mask(block_index_) != 0 ||
        !(IsInteriorCell(cell_index) || IsInteriorCell(cell_index + kStrides[axis]));
    Eigen::Vector3f::Map(vertex.position.data()) =
        (octree_.grid().origin - origin_ + (1 - fraction) * ComputeVoxelCenter(*inside) +
         fraction * ComputeVoxelCenter(*outside))
            .cast<float>();
    return vertex_index = static_cast<int>(block_mesh_.vertices.size()) - 1;
  }

  const TsdfVolume& volume_;
  const Octree& octree_;
  const Eigen::Vector3d& origin_;
  int block_index_;
  std::array<LeafCell, kCellCount> cells_;
  std::array<int, size_t{3} * kCellCount> edge_vertex_indices_{};
  BlockMesh block_mesh_;
};

}  // namespace

void SurfaceExtractor::ExtractRegion(const TsdfVolume& volume,
                                     std::span<const int> region_block_indices) {
  std::vector<BlockMesh> block_meshes(region_block_indices.size());
  ParallelFor(static_cast<int>(region_block_indices.size()), [&](int i) {
    block_meshes[i] = BlockMesher(volume, origin_, region_block_indices[i]).ExtractMesh();
  });
  for (const BlockMesh& block_mesh : block_meshes) {
    const auto vertex_offset = static_cast<uint32_t>(mesh_.positions.size());
    for (const BlockVertex& vertex : block_mesh.vertices) {
      if (vertex.is_weld_candidate)
        weld_candidates_.emplace_back(vertex.edge_key, mesh_.positions.size());
      mesh_.positions.push_back(vertex.position);
      mesh_.is_interpolated.push_back(vertex.is_interpolated);
    }
    for (const auto [a, b, c] : block_mesh.faces)
      mesh_.faces.push_back({vertex_offset + a, vertex_offset + b, vertex_offset + c});
  }
}

Mesh SurfaceExtractor::MergeBlockMeshes() && {
  auto candidates = std::move(weld_candidates_);
  tbb::parallel_sort(candidates);
  std::vector<uint32_t> vertex_remap(mesh_.positions.size());
  std::ranges::iota(vertex_remap, 0U);
  for (size_t i = 1; i < candidates.size(); ++i) {
    if (candidates[i].first == candidates[i - 1].first)
      vertex_remap[candidates[i].second] = vertex_remap[candidates[i - 1].second];
  }
  for (Mesh::Face& face : mesh_.faces)
    face = {vertex_remap[face[0]], vertex_remap[face[1]], vertex_remap[face[2]]};
  std::erase_if(mesh_.faces, [](const Mesh::Face& face) {
    return face[0] == face[1] || face[1] == face[2] || face[2] == face[0];
  });
  RemoveUnreferencedVertices(mesh_);
  return std::move(mesh_);
}

}  // namespace relievo
