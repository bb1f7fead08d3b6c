#include "tools/lab/render_model.h"

#include <algorithm>
#include <filesystem>
#include <format>
#include <vector>

#include "relievo/core/error.h"
#include "relievo/core/undistort.h"
#include "relievo/io/colmap.h"
#include "relievo/io/models.h"
#include "relievo/io/photo.h"
#include "relievo/synth/model_rendering.h"

namespace relievo {

void RenderModelFile(const Path& glb_path, const Path& model_directory,
                     std::span<const std::string> image_names, int width_px,
                     std::array<int, 3> background_rgb, const Path& output_directory) {
  Placement placement;
  const TexturedModel textured_model = ReadGlb(glb_path, placement);
  std::filesystem::create_directories(output_directory);
  std::vector<ColorImage> textures;
  // Textures from other programs may be PNG, which can only be decoded from a file.
  const Path temporary_path = output_directory / std::format("{}texture", kTemporaryFilePrefix);
  for (const TexturedSubmesh& submesh : textured_model) {
    WriteFile(temporary_path, submesh.texture_jpeg);
    textures.push_back(ReadColorImage(temporary_path));
    std::filesystem::remove(temporary_path);
  }
  const SparseModel sparse_model = ReadColmapModel(model_directory);
  std::vector<View> views;
  for (const std::string& image_name : image_names) {
    const auto image_entry = std::ranges::find(sparse_model.images, image_name,
                                               [](const auto& entry) { return entry.second.name; });
    if (image_entry == sparse_model.images.end()) {
      throw Error("the COLMAP model {} has no image {}", model_directory.string(), image_name);
    }
    const RegisteredImage& image = image_entry->second;
    const Camera& camera = sparse_model.cameras.at(image.camera_id);
    const int output_width = width_px > 0 ? width_px : camera.width;
    views.push_back({ComputeUndistortedCamera(camera, output_width,
                                              camera.height * output_width / camera.width),
                     image.cam_from_world});
  }
  const Color background_color{static_cast<uint8_t>(background_rgb[0]),
                               static_cast<uint8_t>(background_rgb[1]),
                               static_cast<uint8_t>(background_rgb[2])};
  const std::vector<ColorImage> renderings =
      RenderTexturedModel(textured_model, textures, views, background_color);
  for (size_t i = 0; i < renderings.size(); ++i) {
    WritePng(output_directory / Path(image_names[i]).filename().replace_extension(".png"),
             renderings[i]);
  }
}

}  // namespace relievo
