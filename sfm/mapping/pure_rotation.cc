#include "sfm/mapping/pure_rotation.h"

#include <Eigen/SVD>
#include <algorithm>

#include "relievo/core/statistics.h"
#include "sfm/mapping/bundle_adjustment.h"
#include "sfm/mapping/focal_length_estimation.h"
#include "sfm/mapping/rotation_averaging.h"
#include "sfm/mapping/tracks.h"

namespace relievo {
namespace {

// Solves the orthogonal Procrustes problem for the rays of the inlier matches.
RelativePoseEdge FitRotation(const Reconstruction& reconstruction, const ViewGraphPair& pair) {
  RelativePoseEdge edge{pair.image_index1, pair.image_index2};
  Eigen::Matrix3d correlation = Eigen::Matrix3d::Zero();
  for (const FeatureMatch match : pair.geometry.inlier_matches) {
    const Eigen::Matrix3d product =
        reconstruction.GetRay({pair.image_index2, match.index2}) *
        reconstruction.GetRay({pair.image_index1, match.index1}).transpose();
    if (product.hasNaN()) continue;
    correlation += product;
    edge.inlier_matches.push_back(match);
  }
  edge.cam2_from_cam1.rotation = Eigen::Affine3d(correlation).rotation();
  return edge;
}

// A homography explains each pair of perspective images from one center.
bool HasNonplanarPairs(const ViewGraph& view_graph, const CameraSet& cameras,
                       std::span<const ViewGraphPair* const> pairs) {
  size_t match_count = 0, nonplanar_match_count = 0;
  for (const ViewGraphPair* pair : pairs) {
    match_count += pair->geometry.inlier_matches.size();
    if (!pair->geometry.is_planar_or_panoramic &&
        cameras.calibrations[view_graph.images[pair->image_index1].camera_index].projection ==
            Projection::kPerspective)
      nonplanar_match_count += pair->geometry.inlier_matches.size();
  }
  return 2 * nonplanar_match_count > match_count;
}

}  // namespace

bool IsPureRotation(const ViewGraph& view_graph, const CameraSet& cameras,
                    const std::vector<bool>& is_selected) {
  constexpr double kMaxErrorPx = 1.5, kMinInlierRatio = 0.9;
  // A translation along a plane resembles a rotation with an infinite focal length.
  constexpr double kMaxFocalLengthFactor = 8;
  constexpr int kTracksPerImage = 30;
  std::vector<const ViewGraphPair*> pairs;
  for (const ViewGraphPair& pair : view_graph.pairs) {
    if (is_selected[pair.image_index1] && is_selected[pair.image_index2]) pairs.push_back(&pair);
  }
  if (pairs.empty() || HasNonplanarPairs(view_graph, cameras, pairs)) return false;
  Reconstruction reconstruction(view_graph, cameras, is_selected);
  std::ranges::fill(reconstruction.sensors_from_rig, std::nullopt);
  std::vector<RelativePoseEdge> edges;
  edges.reserve(pairs.size());
  for (const ViewGraphPair* pair : pairs) edges.push_back(FitRotation(reconstruction, *pair));
  std::vector<Track> tracks =
      SelectTracks(view_graph, BuildTracks(view_graph, edges), kTracksPerImage);
  const auto rotations = AverageRotations(reconstruction.image_count(), edges);
  for (int i = 0; i < reconstruction.image_count(); ++i)
    reconstruction.poses[i] =
        rotations[i].transform([](const auto& rotation) { return Pose{rotation}; });
  for (Track& track : tracks) {
    for (const Observation observation : track.observations) {
      const std::optional<Pose>& pose = reconstruction.poses[observation.image_index];
      if (!pose) return false;
      track.position += pose->rotation.conjugate() * reconstruction.GetRay(observation);
    }
    track.position.normalize();
  }
  if (tracks.empty()) return false;
  for (const double loss_scale_px : {10.0, kMaxErrorPx}) {
    if (!RunBundleAdjustment({.loss_scale_px = loss_scale_px,
                              .refine_all_intrinsics = true,
                              .max_iteration_count = 15,
                              .has_constant_centers = true},
                             tracks, reconstruction))
      return false;
    std::vector<double> errors_px;
    for (const Track& track : tracks) {
      for (const Observation observation : track.observations) {
        const ViewGraphImage& image = view_graph.images[observation.image_index];
        if (reconstruction.GetFocalLength(observation.image_index) >
            kMaxFocalLengthFactor * view_graph.cameras[image.camera_index].focal_length_px.value_or(
                                        GetDefaultFocalLength(image)))
          return false;
        errors_px.push_back(reconstruction.ComputeReprojectionError(observation, track.position));
      }
    }
    if (ComputeQuantile(std::move(errors_px), kMinInlierRatio) > loss_scale_px) return false;
  }
  return true;
}

}  // namespace relievo
