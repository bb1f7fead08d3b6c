#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <memory>
#include <optional>

#include "relievo/core/camera.h"
#include "relievo/core/image.h"
#include "relievo/core/pose.h"
#include "relievo/core/rolling_shutter.h"

namespace relievo {

// Optional content and image degradations. The defaults add nothing.
struct SceneAdditions {
  // Isolated trees alternate with groups. If positive, all trees of the scene have leaves.
  int tree_site_count = 0;
  // The standard deviation of a crown's displacement between exposures, along each horizontal axis.
  double wind_amplitude_m = 0;
  int railing_count = 0;       // Each starts at a pole.
  bool has_open_sky = false;   // Adds clouds, and omits the walls of the courtyard.
  double motion_blur_px = 0;   // The length of the blur, whose direction differs between exposures.
  double defocus_blur_px = 0;  // The diameter of the blur.

  // Only a `Town` has the following.
  int stockpile_count = 0;        // Cones alternate with ridges.
  double warehouse_length_m = 0;  // If positive, adds a flat-roofed building of this length.
  double ground_slope_deg = 0;    // At most 15, in a direction that depends on the seed.
};

struct SceneOptions {
  uint32_t seed = 0;
  int object_count = 22;
  double textureless_fraction = 0.15;  // Fraction of surfaces with almost no texture.
  double reflective_fraction = 0;      // Fraction of objects with specular reflections.
  bool is_indoor = false;              // Encloses the scene in walls and a ceiling.
  double field_size_m = 0;  // If positive, generates a square of open terrain with boxes instead.
  double town_size_m = 0;   // If positive, generates a `Town` of this size instead.
  SceneAdditions additions;
};

struct Exposure {
  double gain = 1;
  double noise_stddev = 1;  // In gray levels.
  uint32_t seed = 0;        // Of the noise, the wind and the direction of the motion blur.
};

struct Rendering {
  ColorImage color_image;
  // The ground truth at each pixel center, in the camera frame of the pixel's row: z for
  // `Projection::kPerspective`, and the distance along the bearing for every other projection. It
  // is 0 for the sky and for pixels without a bearing.
  Image<float> depth;
};

// A procedural, ray-traced scene with z up. The default is a courtyard about 8 m wide: uneven
// ground, two walls on the +y side, boxes, ellipsoids, slanted boards and thin poles, lit by a
// directional light that casts shadows.
class SyntheticScene {
 public:
  explicit SyntheticScene(const SceneOptions& options = {});
  ~SyntheticScene();

  // Renders any camera model. Pixels without a bearing are black.
  Rendering Render(const Camera& camera, const Pose& cam_from_world, const Exposure& exposure = {},
                   const std::optional<ShutterMotion>& shutter_motion = std::nullopt) const;

  // Returns the smallest t for which `origin` + t * `direction` is on a surface, if there is one.
  // The trees are at rest.
  std::optional<double> CastRay(const Eigen::Vector3d& origin,
                                const Eigen::Vector3d& direction) const;
  // Returns true if the surface that `CastRay` finds is the crown of a tree with leaves.
  bool HitsCrown(const Eigen::Vector3d& origin, const Eigen::Vector3d& direction) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Returns cam_from_world for a camera at `center` that faces `target` with zero roll.
Pose LookAt(const Eigen::Vector3d& center, const Eigen::Vector3d& target);

}  // namespace relievo
