#include "pipeline/export/depth_export.h"

#include <format>

#include "relievo/core/undistort.h"
#include "relievo/io/colmap.h"
#include "relievo/io/pfm.h"

namespace relievo {

Image<std::array<float, 3>> UnpackNormals(const DepthMap& depth_map) {
  Image<std::array<float, 3>> normals(depth_map.depth.width(), depth_map.depth.height(), {});
  for (size_t i = 0; i < normals.size(); ++i) {
    const PackedNormal packed = depth_map.normals[i];
    if (depth_map.depth[i] > 0)
      Eigen::Vector3f::Map(normals[i].data()) =
          Eigen::Vector3f(packed.x, packed.y, packed.z).normalized();
  }
  return normals;
}

ArtifactBatch CreateDepthArtifacts(const CachedViews& views, const std::string& prefix) {
  ArtifactBatch batch{.label = "export",
                      .bytes_per_artifact = kDepthExportBytesPerPixel * views.max_pixel_count()};
  const bool has_one_view_per_image = views.image_count() == views.size();
  SparseModel model;
  for (int i = 0; i < views.size(); ++i) {
    const PinholeView& pinhole = views[i].pinhole;
    // Named by image id, since file names may repeat across subdirectories.
    const std::string stem = std::format("{:06}{}", pinhole.image_id, pinhole.GetNameSuffix());
    const uint32_t image_id = has_one_view_per_image ? pinhole.image_id : i + 1;
    model.cameras[image_id] = ToCamera(views[i].view.camera);
    model.images[image_id] = {stem + ".jpg", image_id, views[i].view.cam_from_world};
    const auto add_artifact = [&](const char* suffix, std::function<void(const Path&)> write) {
      batch.artifacts.push_back({prefix + stem + suffix, views.GetDepthKey(i), std::move(write)});
    };
    add_artifact(".jpg", [&views, i](const Path& path) {
      WriteJpeg(path, views.ReadColorImage(i), kDepthExportJpegQuality);
    });
    add_artifact(".depth.pfm",
                 [&views, i](const Path& path) { WritePfm(path, views.ReadDepthChannel(i)); });
    add_artifact(".normal.pfm", [&views, i](const Path& path) {
      WritePfm(path, UnpackNormals(views.ReadDepthMap(i)));
    });
    add_artifact(".confidence.pfm", [&views, i](const Path& path) {
      WritePfm(path, TransformImage(views.ReadDepthMap(i).confidence,
                                    [](float value) { return value / 255; }));
    });
  }
  batch.artifacts.push_back({prefix + "sparse", views.GetCombinedKey(),
                             [model](const Path& path) { WriteColmapModel(path, model); }});
  return batch;
}

}  // namespace relievo
