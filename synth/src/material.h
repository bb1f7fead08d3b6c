#pragma once

#include <Eigen/Core>
#include <cstdint>

#include "relievo/synth/random.h"

namespace relievo {

// A procedural solid texture: a two-color pattern modulated by fractal value noise.
struct Material {
  enum class Pattern { kNone, kBricks, kStripes, kBlotches };

  static Material CreateRandom(SeededRandom& random, bool is_textureless);

  // Returns the RGB albedo at `point`, approximately in [0, 1]. To avoid aliasing, noise octaves
  // finer than `pixel_footprint` are omitted.
  Eigen::Array3f ComputeAlbedo(const Eigen::Vector3f& point, float pixel_footprint) const;

  Eigen::Array3f primary_color;
  Eigen::Array3f secondary_color;
  Eigen::Matrix3f noise_from_world;  // Keeps the noise lattice from aligning with the scene axes.
  Pattern pattern;
  float pattern_size;
  float noise_amplitude;    // The amplitude of the first octave.
  float noise_persistence;  // The amplitude ratio of successive octaves.
  float specular_intensity;
  uint32_t seed;
  float reflectivity = 0;  // The weight of the mirror reflection, in [0, 1].
};

// Returns the radiance of the sky in `direction`. Clouds are at infinity, and so have no parallax.
Eigen::Array3f ComputeSkyRadiance(const Eigen::Vector3f& direction, bool has_clouds);

}  // namespace relievo
