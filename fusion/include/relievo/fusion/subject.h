#pragma once

#include <Eigen/Geometry>
#include <cstddef>
#include <optional>

#include "relievo/core/view_source.h"

namespace relievo {

// The object that the cameras orbit, in world coordinates.
struct Subject {
  Eigen::AlignedBox3d bounds;  // Includes a margin.
  // Just above the ground, table or turntable, if there is one. Its normal points to the subject.
  std::optional<Eigen::Hyperplane<double, 3>> support_plane;
};

// Returns nullopt unless the optical axes of `source` converge from opposite sides on a surface
// that is not a plane. A survey, a street, a facade and a room thus have no subject.
std::optional<Subject> FindSubject(const ViewSource& source, size_t memory_budget_bytes);

}  // namespace relievo
