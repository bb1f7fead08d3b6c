#include "synth/src/material.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

namespace relievo {
namespace {

// Returns a pseudorandom value in [-1, 1].
float HashToFloat(uint32_t key) {
  key = (key ^ key >> 16) * 0x7FEB352DU;
  key = (key ^ key >> 15) * 0x846CA68BU;
  return static_cast<float>(static_cast<int32_t>(key)) * 0x1p-31F;
}

constexpr uint32_t kKeyStrideX = 0x9E3779B1, kKeyStrideY = 0x85EBCA77, kKeyStrideZ = 0xC2B2AE3D;

uint32_t ComputeLatticeKey(const Eigen::Array3f& lattice_point, uint32_t seed) {
  const auto cell = lattice_point.cast<int>().cast<uint32_t>().eval();
  return cell.x() * kKeyStrideX + cell.y() * kKeyStrideY + cell.z() * kKeyStrideZ + seed;
}

// Interpolates random lattice values trilinearly, with smoothstep weights.
float ComputeValueNoise(const Eigen::Array3f& point, uint32_t seed) {
  const Eigen::Array3f lattice_point = point.floor();
  Eigen::Array3f t = point - lattice_point;
  t = t * t * (3 - 2 * t);
  const auto lerp = [](float a, float b, float fraction) { return a + (b - a) * fraction; };
  const auto interpolate_x = [&](uint32_t key) {
    return lerp(HashToFloat(key), HashToFloat(key + kKeyStrideX), t.x());
  };
  const auto interpolate_xy = [&](uint32_t key) {
    return lerp(interpolate_x(key), interpolate_x(key + kKeyStrideY), t.y());
  };
  const uint32_t key = ComputeLatticeKey(lattice_point, seed);
  return lerp(interpolate_xy(key), interpolate_xy(key + kKeyStrideZ), t.z());
}

}  // namespace

Material Material::CreateRandom(SeededRandom& random, bool is_textureless) {
  const auto sample_float = [&](double min, double max) {
    return static_cast<float>(random.SampleUniform(min, max));
  };
  const auto sample_color = [&] {
    const float lightness = sample_float(0.3, 0.8);
    return Eigen::Array3f{lightness * sample_float(0.75, 1.2), lightness * sample_float(0.75, 1.1),
                          lightness * sample_float(0.55, 1.1)};
  };
  const Eigen::Quaternionf rotation{sample_float(0.1, 1), sample_float(-1, 1), sample_float(-1, 1),
                                    sample_float(-1, 1)};
  return {.primary_color = sample_color(),
          .secondary_color = sample_color(),
          .noise_from_world = rotation.normalized().toRotationMatrix(),
          .pattern = is_textureless ? Pattern::kNone : static_cast<Pattern>(random.SampleInt(0, 3)),
          .pattern_size = sample_float(0.1, 0.35),
          .noise_amplitude = is_textureless ? sample_float(0.002, 0.02) : sample_float(0.08, 0.3),
          .noise_persistence = sample_float(0.75, 1.0),
          .specular_intensity = random.SampleBernoulli(0.3) ? sample_float(0.05, 0.2) : 0,
          .seed = random.SampleUint32()};
}

Eigen::Array3f Material::ComputeAlbedo(const Eigen::Vector3f& point, float pixel_footprint) const {
  constexpr float kMaxWavelength = 0.6F;
  constexpr uint32_t kOctaveCount = 9;
  const Eigen::Array3f noise_point = noise_from_world * point;
  float noise = 0;
  float wavelength = kMaxWavelength;
  float amplitude = noise_amplitude;
  for (uint32_t octave = 0; octave < kOctaveCount && wavelength > pixel_footprint; ++octave) {
    noise += amplitude * std::min(1.0F, wavelength / pixel_footprint - 1) *
             ComputeValueNoise(noise_point / wavelength, seed + octave);
    wavelength *= 0.47F;
    amplitude *= noise_persistence;
  }

  float secondary_weight = 0;
  if (pattern == Pattern::kBricks) {
    Eigen::Array3f cell = point.array() / pattern_size * Eigen::Array3f(0.5F, 0.5F, 1) + 0.37F;
    cell.head<2>() += 0.5F * std::floor(cell.z());
    secondary_weight = 0.5F + 0.5F * HashToFloat(ComputeLatticeKey(cell.floor(), seed));
    if (cell.z() - std::floor(cell.z()) < 0.1F) noise -= 0.35F;  // Dark lines between the rows.
  } else if (pattern == Pattern::kStripes) {
    secondary_weight = std::clamp(
        0.5F + 2 * std::sin(12 * noise_point.x() / pattern_size + 3 * noise), 0.0F, 1.0F);
  } else if (pattern == Pattern::kBlotches) {
    secondary_weight = std::clamp(
        0.5F + 12 * (ComputeValueNoise(noise_point * 2 / pattern_size, ~seed) + noise), 0.0F, 1.0F);
  }
  return (primary_color + secondary_weight * (secondary_color - primary_color)) *
         std::max(0.05F, 1 + noise);
}

Eigen::Array3f ComputeSkyRadiance(const Eigen::Vector3f& direction, bool has_clouds) {
  const Eigen::Array3f bearing = direction.normalized();
  Eigen::Array3f radiance = Eigen::Array3f(0.62F, 0.74F, 0.92F) - 0.25F * bearing.z();
  if (!has_clouds) return radiance;
  float density = 0;
  for (uint32_t octave = 0; octave < 4; ++octave) {
    const auto frequency = static_cast<float>(1U << octave);
    density +=
        ComputeValueNoise(frequency * Eigen::Array3f(5, 5, 12) * bearing, octave) / frequency;
  }
  return radiance + std::clamp(density, 0.0F, 1.0F) * (0.95F - radiance);
}

}  // namespace relievo
