#include "relievo/synth/model_rendering.h"

#include "relievo/core/parallel.h"
#include "relievo/fusion/color_vector.h"
#include "relievo/fusion/ray_tracer.h"

namespace relievo {
namespace {

// Samples `texture` bilinearly at the normalized coordinates `uv`.
Color SampleTexture(const ColorImage& texture, const Eigen::Array2f& uv) {
  const Eigen::Array2f texel = uv * Eigen::Array2f(texture.width(), texture.height()) - 0.5F;
  const Eigen::Array2i top_left = texel.floor().cast<int>();
  const Eigen::Array2f fraction = texel - texel.floor();
  const auto interpolate_row = [&](int y) -> ColorVector {
    return (1 - fraction.x()) * ToColorVector(texture.AtClamped(top_left.x(), y)) +
           fraction.x() * ToColorVector(texture.AtClamped(top_left.x() + 1, y));
  };
  return ToColor((1 - fraction.y()) * interpolate_row(top_left.y()) +
                 fraction.y() * interpolate_row(top_left.y() + 1));
}

}  // namespace

std::vector<ColorImage> RenderTexturedModel(const TexturedModel& model,
                                            std::span<const ColorImage> textures,
                                            std::span<const View> views, Color background_color) {
  Mesh merged_mesh;
  std::vector<Eigen::Array2f> uvs;
  std::vector<const ColorImage*> face_textures;
  for (size_t i = 0; i < model.size(); ++i) {
    const Mesh& mesh = model[i].mesh;
    const auto first_vertex = static_cast<uint32_t>(uvs.size());
    merged_mesh.positions.append_range(mesh.positions);
    for (const auto [u, v] : model[i].uvs) uvs.emplace_back(u, v);
    for (const auto [a, b, c] : mesh.faces)
      merged_mesh.faces.push_back({first_vertex + a, first_vertex + b, first_vertex + c});
    face_textures.resize(merged_mesh.faces.size(), &textures[i]);
  }
  const RayTracer ray_tracer(merged_mesh);
  std::vector<ColorImage> images;
  for (const View& view : views) {
    ColorImage& image =
        images.emplace_back(view.camera.width, view.camera.height, background_color);
    const Pose world_from_cam = view.cam_from_world.Inverse();
    ParallelFor(image.height(), [&](int y) {
      for (int x = 0; x < image.width(); ++x) {
        const auto hit =
            ray_tracer.CastRay(world_from_cam.translation.cast<float>(),
                               (world_from_cam.rotation * view.camera.GetRay(x, y)).cast<float>());
        if (!hit) continue;
        const auto [a, b, c] = merged_mesh.faces[hit->face_index];
        image(x, y) =
            SampleTexture(*face_textures[hit->face_index],
                          (1 - hit->u - hit->v) * uvs[a] + hit->u * uvs[b] + hit->v * uvs[c]);
      }
    });
  }
  return images;
}

}  // namespace relievo
