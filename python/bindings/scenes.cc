#include <nanobind/stl/unique_ptr.h>

#include "pipeline/in_memory/sparse.h"
#include "python/bindings/module.h"
#include "python/bindings/poses.h"
#include "relievo/synth/scene.h"
#include "relievo/synth/trajectory.h"

namespace relievo {

void DefineSceneBindings(nb::module_& module) {
  nb::class_<SyntheticScene>(module, "Scene").doc() = "A procedural scene.";
  module.def("create_scene", [](const Call& call, uint32_t seed, int object_count,
                                double textureless_fraction, double reflective_fraction,
                                bool is_indoor, double town_size_m, int tree_site_count,
                                int railing_count, bool has_open_sky, double motion_blur_px,
                                double defocus_blur_px) {
    const SceneOptions options{.seed = seed,
                               .object_count = object_count,
                               .textureless_fraction = textureless_fraction,
                               .reflective_fraction = reflective_fraction,
                               .is_indoor = is_indoor,
                               .town_size_m = town_size_m,
                               .additions = {.tree_site_count = tree_site_count,
                                             .railing_count = railing_count,
                                             .has_open_sky = has_open_sky,
                                             .motion_blur_px = motion_blur_px,
                                             .defocus_blur_px = defocus_blur_px}};
    return call.Run([&](const StageCall&) { return std::make_unique<SyntheticScene>(options); });
  });
  module.def("render_scene",
             [](const Call& call, const SyntheticScene& scene, const Camera& camera,
                const PoseMatrix& cam_from_world, double gain, double noise_stddev, uint32_t seed) {
               Rendering rendering = call.Run([&](const StageCall&) {
                 return scene.Render(camera, ToPose(cam_from_world), {gain, noise_stddev, seed});
               });
               return std::pair(MoveToArray(std::move(rendering.color_image)),
                                MoveToArray(std::move(rendering.depth)));
             });
  module.def(
      "look_at", [](const std::array<double, 3>& center, const std::array<double, 3>& target) {
        return ToPoseMatrix(LookAt(Eigen::Vector3d(center.data()), Eigen::Vector3d(target.data())));
      });
  module.def("generate_trajectory", [](uint32_t seed, int image_count, int width, int height,
                                       double radial_distortion, double angular_step_deg) {
    return GeoreferencedModel{GenerateTrajectory(
        {seed, image_count, width, height, radial_distortion, angular_step_deg})};
  });
}

}  // namespace relievo
