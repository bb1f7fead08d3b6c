#include "pipeline/export/colmap_workspace.h"

#include <format>

#include "pipeline/export/depth_export.h"
#include "pipeline/export/file_stems.h"
#include "relievo/core/parallel.h"
#include "relievo/fusion/point_visibility.h"
#include "relievo/io/colmap.h"
#include "relievo/io/ply.h"

namespace relievo {
namespace {

// COLMAP's dense array format: "WIDTH&HEIGHT&CHANNELS&", then planar float32 data.
void WriteColmapArray(const Path& path, std::span<const Image<float>> channels) {
  WriteFile(path, [&](std::ostream& stream) {
    stream << std::format("{}&{}&{}&", channels[0].width(), channels[0].height(), channels.size());
    for (const Image<float>& channel : channels)
      WriteValues<float>(stream, {channel.begin(), channel.end()});
  });
}

void WriteWorkspaceView(const CachedViews& views, int view_index, const std::string& image_name,
                        OutputDirectory& directory) {
  const DepthMap depth_map = views.ReadDepthMap(view_index);
  const Image<std::array<float, 3>> normals = UnpackNormals(depth_map);
  std::array<Image<float>, 3> normal_channels;
  for (int axis = 0; axis < 3; ++axis)
    normal_channels[axis] =
        TransformImage(normals, [&](const auto& normal) { return normal[axis]; });
  directory.WriteArtifact("images/" + image_name, [&](const Path& path) {
    WriteJpeg(path, views.ReadColorImage(view_index), kDepthExportJpegQuality);
  });
  directory.WriteArtifact("stereo/depth_maps/" + image_name + ".geometric.bin",
                          [&](const Path& path) { WriteColmapArray(path, {&depth_map.depth, 1}); });
  directory.WriteArtifact("stereo/normal_maps/" + image_name + ".geometric.bin",
                          [&](const Path& path) { WriteColmapArray(path, normal_channels); });
}

void WriteVisibility(const RunContext& context, std::ostream& stream) {
  const CachedViews& views = *context.filtered_depth;
  WriteValue<uint64_t>(stream, context.cloud.point_count);
  for (int view_index = 0; view_index < views.size(); ++view_index) {
    for (const std::vector<uint32_t>& batch : ComputePointVisibility(
             views, view_index, context.view_selections[view_index].source_indices,
             context.cloud.ReadChunk(view_index), context.georeference.frame.origin))
      WriteValues<uint32_t>(stream, batch);
    context.log.Advance(false);
  }
}

}  // namespace

void WriteColmapWorkspace(const RunContext& context, OutputDirectory& directory) {
  const CachedViews& views = *context.filtered_depth;
  std::vector<PinholeView> pinhole_views(views.size());
  for (int i = 0; i < views.size(); ++i) pinhole_views[i] = views[i].pinhole;
  const std::vector<std::string> stems = CreateFileStems(context.model, pinhole_views);
  context.log.BeginStage("export", 2 * views.size());
  ParallelForWithMemoryLimit(
      context.runner.memory_budget_bytes(), kDepthExportBytesPerPixel * views.max_pixel_count(),
      views.size(), [&](int view_index) {
        WriteWorkspaceView(views, view_index, stems[view_index] + ".jpg", directory);
        context.log.Advance(false);
      });
  std::string fusion_config;
  std::string patch_match_config;
  for (const std::string& stem : stems) {
    fusion_config += stem + ".jpg\n";
    patch_match_config += stem + ".jpg\n__auto__, 20\n";
  }
  directory.WriteArtifact("stereo/fusion.cfg",
                          [&](const Path& path) { WriteFile(path, fusion_config); });
  directory.WriteArtifact("stereo/patch-match.cfg",
                          [&](const Path& path) { WriteFile(path, patch_match_config); });
  directory.WriteArtifact("sparse", [&](const Path& path) {
    WriteColmapModel(path, CreatePinholeModel(context.model, pinhole_views, stems,
                                              context.georeference.frame.origin));
  });
  directory.WriteArtifact("fused.ply", [&](const Path& path) {
    WriteMinimalCloudPly(path, {}, context.cloud.point_count, views.size(),
                         [&](int view_index) { return context.cloud.ReadChunk(view_index); });
  });
  directory.WriteArtifact("fused.ply.vis", [&](const Path& path) {
    WriteFile(path, [&](std::ostream& stream) { WriteVisibility(context, stream); });
  });
  context.log.EndStage();
}

}  // namespace relievo
