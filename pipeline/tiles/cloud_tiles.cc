#include <format>
#include <map>
#include <mutex>
#include <utility>

#include "pipeline/tiles/tiles.h"
#include "relievo/io/point_octree.h"

namespace relievo {
namespace {

TilesetNode LinkOctreeTiles(const OctreeKey& key, std::map<OctreeKey, TilesetNode>& nodes) {
  TilesetNode node = std::move(nodes.at(key));
  for (unsigned i = 0; i < 8; ++i) {
    if (nodes.contains(key.GetChild(i)))
      node.children.push_back(LinkOctreeTiles(key.GetChild(i), nodes));
  }
  return node;
}

}  // namespace

TilesetNode WriteCloudTiles(const TilesetJob& job) {
  // The scale is as fine as the precision of floats, and equal on all axes of map space.
  constexpr double kRelativeScale = 1e-8;
  const Eigen::Vector3d& meters_per_unit = job.frame.map_frame.meters_per_unit;
  const QuantizedCloud cloud =
      OpenPlyCloud(job.source, job.frame.ply_fallback_offset,
                   [&](const Eigen::Vector3d& typical_size) -> Eigen::Vector3d {
                     return kRelativeScale * typical_size.cwiseProduct(meters_per_unit).maxCoeff() *
                            meters_per_unit.cwiseInverse();
                   });
  const OctreeCube cube(cloud.bounds);
  std::mutex mutex;
  std::map<OctreeKey, TilesetNode> nodes;
  const auto write_node = [&](const OctreeKey& key, std::span<const QuantizedPoint> points) {
    TexturedModel model(1);
    for (const QuantizedPoint& point : points) {
      model[0].mesh.positions.push_back(job.frame.OutputToTile(
          cloud.Dequantize(Eigen::Vector3i(point.position.data()).cast<double>())));
      model[0].mesh.colors.push_back(point.color);
    }
    const auto [x, y, z] = key.index;
    TilesetNode node = WriteTileContent(job, std::format("{}-{}-{}-{}", key.depth, x, y, z), model);
    node.geometric_error = cube.GetCellSize(key.depth) * cloud.scale.z() * meters_per_unit.z();
    const std::scoped_lock lock(mutex);
    nodes[key] = std::move(node);
  };
  BuildPointOctree(cloud, job.memory_budget_bytes, job.scratch_directory, write_node, job.progress);
  return LinkOctreeTiles({}, nodes);
}

}  // namespace relievo
