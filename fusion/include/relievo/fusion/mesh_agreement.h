#pragma once

#include <Eigen/Geometry>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "relievo/core/progress.h"
#include "relievo/core/surface.h"
#include "relievo/core/view_source.h"

namespace relievo {

// A mesh may deviate from the depth maps by up to this fraction of the depth, where it is coarse.
inline constexpr double kMaxRelativeMeshDeviation = 0.05;

// The evidence of the depth maps about points that are sampled on a mesh. A sample that projects to
// no valid depth is in none of the three classes.
struct MeshAgreement {
  // Returns the fraction of the classified samples that are confirmed, or 0 if there are none.
  double GetConfirmedFraction() const;
  // Returns whether the mesh spans so few pixels that it agrees with any surface that it touches.
  bool IsTooSmall() const;
  // True for a displaced or a heavily smoothed mesh. An added part is on only one side.
  bool DeviatesOnBothSides() const;
  // Returns whether the mesh shows the measured surface. Edits may have added parts.
  bool IsConsistent() const;

  int sample_count = 0;
  int confirmed_count = 0;   // Some view measures a surface there.
  int free_space_count = 0;  // Not confirmed, and some view measures a surface behind it.
  int occluded_count = 0;    // Behind the measured surface in all views.
  double footprint = NAN;    // The median pixel footprint of the confirmed samples, in world units.
  Eigen::AlignedBox3d bounds;  // Of the samples, in world coordinates.
};

using PointTransform = std::function<Eigen::Vector3d(const Eigen::Vector3d&)>;

// Compares a mesh with the filtered depth maps of `source`, once for each of the hypotheses
// `world_from_mesh`. The tolerance increases with the size of a face. Advances `progress` per view.
std::vector<MeshAgreement> ComputeMeshAgreements(std::span<const Eigen::Vector3d> positions,
                                                 std::span<const Mesh::Face> faces,
                                                 std::span<const PointTransform> world_from_mesh,
                                                 const ViewSource& source, Progress& progress);

// Returns whether the mesh deviates from the depth maps because of a rigid motion, as opposed to
// smoothing. `agreement` is that of `world_from_mesh`, and must be consistent.
bool IsMeshDisplaced(std::span<const Eigen::Vector3d> positions, std::span<const Mesh::Face> faces,
                     const PointTransform& world_from_mesh, const MeshAgreement& agreement,
                     const ViewSource& source);

}  // namespace relievo
