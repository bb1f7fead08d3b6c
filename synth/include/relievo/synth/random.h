#pragma once

#include <Eigen/Geometry>
#include <cstdint>
#include <random>

namespace relievo {

// A random number generator whose output depends only on the seed. The standard distributions are
// implementation-defined, so they are not used.
class SeededRandom {
 public:
  explicit SeededRandom(uint32_t seed) : engine_(seed) {}

  uint32_t SampleUint32() { return static_cast<uint32_t>(engine_()); }
  // Samples from [`min`, `max`).
  double SampleUniform(double min, double max) {
    return min + (max - min) * SampleUint32() / 4294967296.0;
  }
  // Samples from [`min`, `max`].
  int SampleInt(int min, int max) {
    return min + static_cast<int>(SampleUint32() % (max - min + 1));
  }
  bool SampleBernoulli(double probability) { return SampleUniform(0, 1) < probability; }
  // Approximates the standard normal distribution by the sum of four uniform bytes.
  double SampleNormal() {
    const uint32_t bits = SampleUint32();
    return ((bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24) - 510.0) / 147.8;
  }
  Eigen::Vector3d SampleNormalVector() { return {SampleNormal(), SampleNormal(), SampleNormal()}; }
  // Samples a rotation whose angle about each axis has the standard deviation `stddev_rad`.
  Eigen::Quaterniond SampleSmallRotation(double stddev_rad) {
    const Eigen::Vector3d half_angles = stddev_rad / 2 * SampleNormalVector();
    return Eigen::Quaterniond(1, half_angles.x(), half_angles.y(), half_angles.z()).normalized();
  }

 private:
  std::mt19937 engine_;
};

}  // namespace relievo
