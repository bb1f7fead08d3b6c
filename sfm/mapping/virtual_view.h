#pragma once

#include <Eigen/Geometry>
#include <algorithm>
#include <ranges>
#include <span>

// OpenCV's minimal solvers take image coordinates, so rays of a wide camera are expressed in a
// virtual pinhole view with the same center.
namespace relievo {

inline bool IsInVirtualView(const Eigen::Vector3d& ray_in_view) {
  constexpr double kMinCosine = 0.5;
  return ray_in_view.z() > kMinCosine;
}

// Returns view_from_cam for a view that contains many of the unit vectors `rays`. It is the
// identity unless another view contains more.
inline Eigen::Quaterniond SelectVirtualView(std::span<const Eigen::Vector3d> rays) {
  constexpr size_t kMaxCandidateCount = 16;
  Eigen::Quaterniond best_view = Eigen::Quaterniond::Identity();
  ptrdiff_t best_count = std::ranges::count_if(rays, IsInVirtualView);
  if (best_count == std::ssize(rays)) return best_view;
  for (const Eigen::Vector3d& axis :
       rays | std::views::stride(1 + rays.size() / kMaxCandidateCount)) {
    const auto view = Eigen::Quaterniond::FromTwoVectors(axis, Eigen::Vector3d::UnitZ());
    const ptrdiff_t count = std::ranges::count_if(
        rays, [&](const Eigen::Vector3d& ray) { return IsInVirtualView(view * ray); });
    if (count > best_count) {
      best_count = count;
      best_view = view;
    }
  }
  return best_view;
}

}  // namespace relievo
