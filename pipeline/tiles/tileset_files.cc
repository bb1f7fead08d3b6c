#include <algorithm>
#include <format>

#include "pipeline/report/json.h"
#include "pipeline/tiles/tiles.h"
#include "relievo/io/models.h"

namespace relievo {
namespace {

// Extends `parent_bounds` by those of the subtree.
OrderedJson CreateTileJson(const TilesetNode& node, double error_scale,
                           Eigen::AlignedBox3f& parent_bounds) {
  Eigen::AlignedBox3f bounds = node.bounds;
  OrderedJson children = OrderedJson::array();
  for (const TilesetNode& child : node.children) {
    if (child.content_path.empty() && child.children.empty()) continue;
    children.push_back(CreateTileJson(child, error_scale, bounds));
  }
  parent_bounds.extend(bounds);
  const Eigen::AlignedBox3d box = bounds.cast<double>();
  const Eigen::Vector3d center = box.center();
  // Clients cannot invert a flat box.
  const Eigen::Vector3d half_size = box.sizes().array() / 2 + 1e-6 * box.sizes().norm() + 1e-9;
  OrderedJson tile;
  tile["boundingVolume"]["box"] = std::array<double, 12>{
      center.x(), center.y(), center.z(), half_size.x(), 0, 0, 0, half_size.y(),
      0,          0,          0,          half_size.z()};
  tile["geometricError"] = children.empty() ? 0 : error_scale * node.geometric_error;
  if (!node.content_path.empty()) tile["content"]["uri"] = node.content_path;
  if (!children.empty()) tile["children"] = std::move(children);
  return tile;
}

}  // namespace

TilesetNode WriteTileContent(const TilesetJob& job, std::string_view name,
                             const TexturedModel& model) {
  TilesetNode node;
  for (const TexturedSubmesh& submesh : model) {
    for (const std::array<float, 3>& position : submesh.mesh.positions)
      node.bounds.extend(Eigen::Vector3f(position.data()));
  }
  if (node.bounds.isEmpty()) return node;
  node.content_path = std::format("tiles/{}.glb", name);
  job.write_file(node.content_path, EncodeTileGlb(model));
  return node;
}

void WriteTilesetJson(const TilesetJob& job, const TilesetNode& root, std::string_view refinement,
                      double error_scale) {
  Eigen::AlignedBox3f bounds;
  OrderedJson root_json = CreateTileJson(root, error_scale, bounds);
  root_json["refine"] = refinement;
  if (job.frame.root_transform) {
    std::array<double, 16> column_major_matrix;
    Eigen::Matrix4d::Map(column_major_matrix.data()) = job.frame.root_transform->matrix();
    root_json["transform"] = column_major_matrix;
  }
  OrderedJson tileset;
  tileset["asset"]["version"] = "1.1";
  tileset["asset"]["extras"]["generator"] = kGeneratorTag;
  tileset["geometricError"] =
      std::max<double>(bounds.sizes().norm(), 2 * error_scale * root.geometric_error);
  tileset["root"] = std::move(root_json);
  job.write_file(kTilesetName, SerializeJson(tileset, -1));
}

}  // namespace relievo
