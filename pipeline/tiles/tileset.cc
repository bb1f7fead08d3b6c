#include "relievo/pipeline/tileset.h"

#include "pipeline/runtime/output_directory.h"
#include "pipeline/runtime/output_names.h"
#include "pipeline/tiles/tiles.h"
#include "pipeline/tiles/tileset_export.h"
#include "relievo/core/error.h"
#include "relievo/io/models.h"
#include "relievo/io/ply.h"
#include "relievo/pipeline/memory.h"
#include "relievo/pipeline/mesh_path.h"

namespace relievo {
namespace {

Path GetTilesetSource(const Path& output_directory, TilesetContent content) {
  if (const std::optional<Path> path = FindTilesetSource(output_directory, content)) return *path;
  throw Error(
      "{} does not exist",
      (output_directory / (content == TilesetContent::kCloud ? kCloudName : kMeshName)).string());
}

void WriteTileset(const TilesetJob& job, TilesetContent content,
                  std::optional<size_t> memory_limit_bytes, double error_scale) {
  if (content == TilesetContent::kCloud) {
    WriteTilesetJson(job, WriteCloudTiles(job), "ADD", error_scale);
  } else {
    WriteTilesetJson(job, WriteModelTiles(job, memory_limit_bytes), "REPLACE", error_scale);
  }
}

}  // namespace

std::optional<Path> FindTilesetSource(const Path& output_directory, TilesetContent content) {
  Path path = output_directory / kCloudName;
  if (content == TilesetContent::kModel) {
    path.replace_filename(kTexturedModelName);
    if (!exists(path)) path = FindMeshPath(output_directory);
  }
  return exists(path) ? std::optional(path) : std::nullopt;
}

void WriteLocalTileset(const Path& output_directory, TilesetContent content,
                       const Path& destination, size_t memory_budget_bytes, Progress& progress) {
  const Path source = GetTilesetSource(output_directory, content);
  const auto write_file = [&](const std::string& relative_path, std::string_view bytes) {
    create_directories((destination / relative_path).parent_path());
    WriteFile(destination / relative_path, bytes);
  };
  WriteTileset({source, GetLocalTileFrame(output_directory, source), memory_budget_bytes,
                destination, write_file, progress},
               content, std::nullopt, /*error_scale=*/1);
}

void ExportTilesets(const Path& output_directory, const Path& destination,
                    std::optional<size_t> memory_limit_bytes, Progress& progress) {
  // By default, Cesium refines a tile at an error of 16 px. A texel or a point then spans 2 px.
  constexpr double kErrorScale = 8;
  const TileFrame frame = GetExportTileFrame(
      output_directory, GetTilesetSource(output_directory, TilesetContent::kCloud), progress);
  OutputDirectory directory(destination);
  directory.CheckReplaceable(kTilesetName);
  directory.RemoveAllArtifacts();
  std::string prefix;
  const auto write_file = [&](const std::string& relative_path, std::string_view bytes) {
    directory.WriteArtifact(prefix + relative_path,
                            [&](const Path& path) { WriteFile(path, bytes); });
  };
  for (const TilesetContent content : {TilesetContent::kModel, TilesetContent::kCloud}) {
    const std::optional<Path> source = FindTilesetSource(output_directory, content);
    if (!source) continue;
    WriteTileset({*source, frame, GetTaskMemoryBudget(memory_limit_bytes), destination, write_file,
                  progress},
                 content, memory_limit_bytes, kErrorScale);
    prefix = "cloud/";
  }
}

std::string CreateCloudPreviewGlb(const Path& output_directory) {
  constexpr size_t kMaxPreviewPointCount = 150'000;
  const Path source = GetTilesetSource(output_directory, TilesetContent::kCloud);
  const TileFrame frame = GetLocalTileFrame(output_directory, source);
  PlyReader reader(source, frame.ply_fallback_offset);
  TexturedModel model(1);
  Mesh& points = model[0].mesh;
  reader.ForEachSampledPoint(kMaxPreviewPointCount, [&](const CloudPoint& point) {
    points.positions.push_back(frame.OutputToTile(
        reader.placement().offset + Eigen::Vector3f(point.position.data()).cast<double>()));
    points.colors.push_back(point.color);
  });
  if (points.positions.empty()) throw Error("{} has no points", source.string());
  return EncodeTileGlb(model);
}

}  // namespace relievo
