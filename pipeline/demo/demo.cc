#include "relievo/pipeline/demo.h"

#include <filesystem>

#include "pipeline/runtime/output_directory.h"
#include "pipeline/runtime/output_names.h"
#include "relievo/core/error.h"
#include "relievo/io/colmap.h"
#include "relievo/io/exif.h"
#include "relievo/io/pfm.h"
#include "relievo/io/photo.h"

namespace relievo {
namespace {

void WriteCameraTags(const Path& image_path, const Camera& camera) {
  CameraTags tags{.make_and_model = "Relievo synthetic",
                  .is_equirectangular = camera.model == CameraModel::kEquirectangular};
  if (!tags.is_equirectangular) tags.focal_length_px = GetIntrinsics(camera).focal_length_px.x();
  WriteTags(image_path, {camera.width, camera.height}, {tags});
}

}  // namespace

void WriteRenderedModel(const Path& directory, const SceneOptions& scene_options,
                        const SparseModel& model, bool has_camera_tags, Progress& progress) {
  if (std::filesystem::exists(directory) && !std::filesystem::is_empty(directory) &&
      !std::filesystem::exists(directory / kManifestName)) {
    throw Error("{} contains files that Relievo did not make; choose another directory",
                directory.string());
  }
  const OutputDirectory directory_lock(directory);
  const SyntheticScene scene(scene_options);
  WriteColmapModel(directory / "truth", model, ModelFormat::kText);
  progress.BeginStage("render", static_cast<int>(model.images.size()));
  for (const auto& [image_id, image] : model.images) {
    const Rendering rendering = RenderImage(scene, model, image_id);
    const Path image_path = directory / "images" / image.name;
    const Path depth_path = directory / "depth" / Path(image.name).replace_extension(".pfm");
    std::filesystem::create_directories(image_path.parent_path());
    std::filesystem::create_directories(depth_path.parent_path());
    WriteFileAtomically(image_path, [&](const Path& temporary_path) {
      WriteJpeg(temporary_path, rendering.color_image, 95);
      if (has_camera_tags) WriteCameraTags(temporary_path, model.cameras.at(image.camera_id));
    });
    WritePfm(depth_path, rendering.depth);
    progress.Advance(false);
  }
  progress.EndStage();
}

void WriteSyntheticDataset(const Path& directory, const SceneOptions& scene_options,
                           const TrajectoryOptions& trajectory_options, Progress& progress) {
  WriteRenderedModel(directory, scene_options, GenerateTrajectory(trajectory_options), true,
                     progress);
}

Summary RunDemo(const Path& output_directory, const ReconstructOptions& options,
                Progress& progress) {
  {
    const OutputDirectory directory_lock(output_directory);
    WriteSyntheticDataset(output_directory / "scene", {}, {}, progress);
  }
  return Reconstruct(output_directory / "scene/images", output_directory, options, progress);
}

}  // namespace relievo
