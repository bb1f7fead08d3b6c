#pragma once

#include <Eigen/Geometry>
#include <array>
#include <cstdint>
#include <utility>

namespace relievo {

// The axis of a coordinate frame that points up. Run records store the enumerator values.
enum class UpAxis : uint8_t { kUnknown, kZ, kY, kX, kNegativeZ, kNegativeY, kNegativeX };
inline constexpr std::array kUpAxisNames = {"auto", "z", "y", "x", "-z", "-y", "-x"};

// Returns the unit vector of `axis`, or zero for `kUnknown`.
inline Eigen::Vector3d GetUpVector(UpAxis axis) {
  if (axis == UpAxis::kUnknown) return Eigen::Vector3d::Zero();
  const int index = std::to_underlying(axis) - 1;
  return Eigen::Vector3d::Unit(2 - index % 3) * (index < 3 ? 1 : -1);
}

// Returns the smallest rotation that maps `from` to `to`; for opposite axes, a half turn about x or
// y. Neither may be `kUnknown`.
inline Eigen::Quaterniond ComputeAxisRotation(UpAxis from, UpAxis to) {
  const Eigen::Vector3d source = GetUpVector(from), target = GetUpVector(to);
  if (source == -target) return {0, 1 - std::abs(source.x()), std::abs(source.x()), 0};
  const Eigen::Vector3d axis = source.cross(target);
  return Eigen::Quaterniond(1 + source.dot(target), axis.x(), axis.y(), axis.z()).normalized();
}

}  // namespace relievo
