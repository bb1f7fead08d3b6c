#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>

namespace relievo {

// A vertex and the pixel onto which it projects. Vectors are unit vectors in the camera frame.
struct VertexProjection {
  float ComputeCosIncidence() const { return std::max(0.1F, -pixel_normal.dot(ray)); }

  Eigen::Vector3f ray, vertex_normal, pixel_normal;
  bool has_depth;
  float depth_error_footprints;  // Positive if the pixel's surface is behind the vertex.
  bool is_near_image_center;
  bool is_view_along_mean_axis;  // True for the views of a nadir survey, and few of an arc.
};

// The evidence of all views about whether a vertex is on a visible surface.
class VertexVisibility {
 public:
  // Returns true if the depth of the pixel is consistent with the vertex.
  bool AddProjection(const VertexProjection& projection) {
    constexpr float kMaxDepthErrorFootprints = 5, kFreeSpaceMarginFootprints = 20;
    constexpr float kMaxPlaneDistanceFootprints = 1.5F, kMinNormalCosine = 0.85F;
    constexpr float kMinFacingCosine = 0.4F, kMaxSideCosine = 0.45F;
    constexpr int kFacingVote = 20, kBackVote = 10, kSideVote = 1, kDivergentViewVote = 4;
    const float absolute_error = std::abs(projection.depth_error_footprints);
    // At a grazing angle, a small distance from the surface is a large depth error.
    const bool is_on_tangent_plane =
        projection.has_depth &&
        projection.vertex_normal.dot(projection.pixel_normal) > kMinNormalCosine &&
        absolute_error * projection.ComputeCosIncidence() <= kMaxPlaneDistanceFootprints;
    const bool is_consistent =
        is_on_tangent_plane || (projection.has_depth && absolute_error <= kMaxDepthErrorFootprints);
    // Without other evidence, a surface that is parallel to all optical axes is kept: it is a wall
    // between a roof and the ground of a nadir survey.
    const int side_vote = projection.is_view_along_mean_axis ? kSideVote : -kDivergentViewVote;
    votes_ += projection.vertex_normal.z() > kMaxSideCosine ? -kBackVote : side_vote;
    if (-projection.vertex_normal.dot(projection.ray) > kMinFacingCosine)
      votes_ += is_consistent || !projection.has_depth ? kFacingVote : -kFacingVote;
    is_measured_ |= is_on_tangent_plane;
    is_observed_ |= is_consistent;
    has_free_space_violation_ |= projection.depth_error_footprints > kFreeSpaceMarginFootprints;
    if (is_consistent && projection.is_near_image_center && central_view_count_ < UINT8_MAX)
      ++central_view_count_;
    return is_consistent;
  }

  // Returns true if no view observes the vertex and at least one has a surface far behind it.
  bool IsInFreeSpace() const { return has_free_space_violation_ && !is_observed_; }
  // Returns true if no view measures the vertex, and it mostly faces away or is behind a surface.
  bool IsOccluded() const { return !is_measured_ && votes_ <= 0; }
  bool is_observed() const { return is_observed_; }
  // The number of views that observe the vertex near their image center, up to 255.
  int central_view_count() const { return central_view_count_; }

 private:
  int votes_ = 0;
  uint8_t central_view_count_ = 0;
  bool is_measured_ = false;  // A pixel has both its position and its normal.
  bool is_observed_ = false;
  bool has_free_space_violation_ = false;
};

}  // namespace relievo
