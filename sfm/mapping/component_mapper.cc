#include "sfm/mapping/component_mapper.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "relievo/core/parallel.h"
#include "sfm/mapping/absolute_pose.h"
#include "sfm/mapping/calibration_splitting.h"
#include "sfm/mapping/camera_velocity.h"
#include "sfm/mapping/depth_support.h"
#include "sfm/mapping/global_positioning.h"
#include "sfm/mapping/rig.h"
#include "sfm/mapping/rigid_component.h"
#include "sfm/mapping/rotation_averaging.h"
#include "sfm/mapping/tracks.h"
#include "sfm/mapping/triangulation.h"
#include "sfm/mapping/uncertainty.h"
#include "sfm/mapping/variation_selection.h"

namespace relievo {
namespace {

constexpr double kCoarseMaxErrorPx = 8;
constexpr BundleAdjustmentOptions kCoarseAdjustment{
    .loss_scale_px = 2, .refine_all_intrinsics = true, .max_iteration_count = 20};

}  // namespace

ComponentMapper::ComponentMapper(const ViewGraph& view_graph, CameraSet cameras,
                                 std::vector<bool> is_selected, Progress& progress)
    : view_graph_(view_graph),
      is_selected_(std::move(is_selected)),
      reconstruction_(view_graph, std::move(cameras), is_selected_),
      progress_(progress) {}

void ComponentMapper::InitializeGlobally() {
  // Wrong intrinsics bias the relative poses, so a large calibration change triggers a restart, as
  // does a newly determined sensor of a rig.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const CameraSet previous_cameras = reconstruction_.cameras;
    if (!EstimateGlobalPoses()) return;
    if (!EstimateSensorPoses(reconstruction_) && !HasCalibrationChanged(previous_cameras)) return;
  }
}

void ComponentMapper::InitializeFromModel(const SparseModel& model) {
  for (const auto& [image_id, image] : model.images) {
    const CameraIntrinsics intrinsics = GetIntrinsics(model.cameras.at(image.camera_id));
    Calibration& calibration =
        reconstruction_.cameras
            .calibrations[reconstruction_.cameras.images[image_id - 1].calibration_index];
    calibration.projection = intrinsics.projection;
    calibration.parameters =
        Calibration::ToParameters(intrinsics, view_graph_.images[image_id - 1]);
    if (calibration.focal_length_source == Calibration::FocalLengthSource::kEstimated)
      calibration.prior_focal_length_px = intrinsics.focal_length_px.x();
    if (calibration.focal_length_source == Calibration::FocalLengthSource::kFixed)
      calibration.parameters[Calibration::kFocalLength] = calibration.prior_focal_length_px;
    reconstruction_.poses[image_id - 1] = image.cam_from_world;
  }
  reconstruction_.UpdateRays();
  FitRigScale(reconstruction_);
}

void ComponentMapper::CompleteModel() {
  RegisterRemainingImages(/*should_adjust=*/true);
  AdjustFinalBundle();
  if (SelectCalibrationModel()) {
    RegisterRemainingImages(/*should_adjust=*/false);
    AdjustFinalBundle();
  }
  KeepLargestRigidComponent(reconstruction_);
  ApplyRigPoses(is_selected_, reconstruction_);
  RetriangulateTracks(3);
}

double ComponentMapper::ComputeFitScore() const {
  constexpr double kMaxErrorPx = 1.5;
  double score = 0;
  for (const Track& track : reconstruction_.tracks) {
    double inlier_sum = 0;
    for (const Observation observation : track.observations) {
      const double error_px = reconstruction_.ComputeReprojectionError(observation, track.position);
      inlier_sum += std::max(0.0, 1 - std::pow(error_px / kMaxErrorPx, 2));
    }
    score += std::max(0.0, 2 * inlier_sum - 3);
  }
  return score;
}

std::vector<Track> ComponentMapper::SelectTrackSubset(int min_per_image, int max_per_image,
                                                      bool is_triangulated) const {
  constexpr int kSmallModelImageCount = 40;
  const int tracks_per_image = std::clamp(
      max_per_image * kSmallModelImageCount / std::max(1, reconstruction_.CountRegisteredImages()),
      min_per_image, max_per_image);
  return SelectTracks(
      view_graph_,
      is_triangulated ? SelectTracksWithDepthSupport(reconstruction_) : reconstruction_.tracks,
      tracks_per_image);
}

// Calls `create_edge` in parallel on each pair of selected images, and returns its valid results.
template <typename CreateEdge>
std::vector<RelativePoseEdge> ComponentMapper::CollectEdges(CreateEdge create_edge) const {
  std::vector<std::optional<RelativePoseEdge>> pair_edges(view_graph_.pairs.size());
  ParallelFor(static_cast<int>(pair_edges.size()), [&](int i) {
    const ViewGraphPair& pair = view_graph_.pairs[i];
    if (is_selected_[pair.image_index1] && is_selected_[pair.image_index2])
      pair_edges[i] = create_edge(pair);
  });
  std::vector<RelativePoseEdge> edges;
  for (std::optional<RelativePoseEdge>& edge : pair_edges) {
    if (edge) edges.push_back(std::move(*edge));
  }
  return edges;
}

// Returns false, with all images unregistered, if no pair has a baseline or positioning fails.
bool ComponentMapper::EstimateGlobalPoses() {
  std::vector<RelativePoseEdge> edges = CollectEdges(
      [&](const ViewGraphPair& pair) { return EstimateRelativePose(reconstruction_, pair); });
  edges.append_range(CreateRigEdges(reconstruction_, is_selected_));
  const int image_count = reconstruction_.image_count();
  const auto rotations = AverageRotations(image_count, edges);
  const bool has_baseline = !std::ranges::all_of(edges, &RelativePoseEdge::is_pure_rotation);
  attempted_mask_.assign(image_count, false);
  for (int i = 0; i < image_count; ++i) {
    attempted_mask_[i] = rotations[i].has_value();
    reconstruction_.poses[i] =
        has_baseline && attempted_mask_[i] ? std::optional(Pose{*rotations[i]}) : std::nullopt;
  }
  if (!has_baseline) return false;
  reconstruction_.tracks = BuildTracks(view_graph_, edges);
  std::vector<Track> track_subset = SelectTrackSubset(50, 100, /*is_triangulated=*/false);
  if (const auto status = RunGlobalPositioning(track_subset, reconstruction_); !status) {
    progress_.LogWarning(
        std::format("global positioning of {} images failed, so their model is discarded: {}",
                    reconstruction_.CountRegisteredImages(), status.error()));
    std::ranges::fill(reconstruction_.poses, std::nullopt);
    return false;
  }
  for (const double max_error_px : {60, 15}) {
    std::vector<Track> triangulated_tracks = track_subset;
    TriangulateTracks(reconstruction_, max_error_px, triangulated_tracks);
    AdjustBundle(std::move(triangulated_tracks), {.loss_scale_px = max_error_px / 8,
                                                  .refine_all_intrinsics = false,
                                                  .max_iteration_count = 25});
  }
  return true;
}

// Returns whether the focal length or k1 changed significantly for over a quarter of the registered
// images.
bool ComponentMapper::HasCalibrationChanged(const CameraSet& previous_cameras) const {
  int changed_image_count = 0;
  for (int i = 0; i < reconstruction_.image_count(); ++i) {
    const ImageCamera& camera = previous_cameras.images[i];
    const CameraIntrinsics previous =
        previous_cameras.calibrations[camera.calibration_index].GetIntrinsics(view_graph_.images[i],
                                                                              camera.variation);
    const CameraIntrinsics current = reconstruction_.GetImageIntrinsics(i);
    if (reconstruction_.poses[i] &&
        (std::abs(current.focal_length_px.x() / previous.focal_length_px.x() - 1) > 0.15 ||
         std::abs(current.radial[0] - previous.radial[0]) > 0.15))
      ++changed_image_count;
  }
  return 4 * changed_image_count > reconstruction_.CountRegisteredImages();
}

// Adjusts the bundle after each round that adds images and, if `should_adjust`, after the first.
void ComponentMapper::RegisterRemainingImages(bool should_adjust) {
  for (int max_registered_count = 0;;) {
    RetriangulateTracks(kCoarseMaxErrorPx);
    if (reconstruction_.CountRegisteredImages() <= max_registered_count) break;
    max_registered_count = reconstruction_.CountRegisteredImages();
    RegisterImages(is_selected_, reconstruction_);
    EstimateSensorPoses(reconstruction_);
    ApplyRigPoses(is_selected_, reconstruction_);
    const bool has_new_images = reconstruction_.CountRegisteredImages() > max_registered_count;
    if (has_new_images) RetriangulateTracks(kCoarseMaxErrorPx);
    if (std::exchange(should_adjust, false) || has_new_images)
      AdjustBundle(SelectTrackSubset(120, 300), kCoarseAdjustment);
    if (!has_new_images) break;
  }
}

void ComponentMapper::AdjustFinalBundle() {
  RetriangulateTracks(4);
  AdjustBundle(SelectTrackSubset(300, 2000),
               {.loss_scale_px = 0.5, .refine_all_intrinsics = true, .max_iteration_count = 20});
}

// Frees, splits or shares the calibrations as the residuals demand. Returns whether they changed.
bool ComponentMapper::SelectCalibrationModel() {
  constexpr int kMaxRoundCount = 8;
  InitializeRollingShutter(reconstruction_);
  reconstruction_.UpdateRays();
  bool has_changed =
      std::ranges::any_of(reconstruction_.cameras.calibrations, [](const Calibration& calibration) {
        return calibration.parameters[Calibration::kReadoutTime] != 0;
      });
  if (has_changed) AdjustBundle(SelectTrackSubset(100, 200), kCoarseAdjustment);
  bool has_tried_split = false;
  double previous_stddev_px = 0;
  for (int round_index = 0; round_index < kMaxRoundCount; ++round_index) {
    std::vector<Track> tracks = SelectTrackSubset(100, 200);
    TriangulateTracks(reconstruction_, kCoarseMaxErrorPx, tracks);
    reconstruction_.pixel_stddev_px = EstimatePixelStddev(reconstruction_, tracks);
    const bool is_converging =
        reconstruction_.pixel_stddev_px <
        0.9 * std::exchange(previous_stddev_px, reconstruction_.pixel_stddev_px);
    if (!SelectVariations(tracks, reconstruction_) && !is_converging) {
      if (std::exchange(has_tried_split, true) || !SplitCalibrationsByZoom(reconstruction_)) break;
      continue;
    }
    has_changed = true;
    BundleAdjustmentOptions options = kCoarseAdjustment;
    options.loss_scale_px = reconstruction_.pixel_stddev_px;
    AdjustBundle(std::move(tracks), options);
    RetriangulateTracks(kCoarseMaxErrorPx);
  }
  return has_changed;
}

// Rebuilds the tracks from all matches that are consistent with the current poses, and
// deregisters the images that are left with too few observations.
void ComponentMapper::RetriangulateTracks(double max_error_px) {
  const auto create_edge = [&](const ViewGraphPair& pair) -> std::optional<RelativePoseEdge> {
    const std::optional<Pose>& cam1_from_world = reconstruction_.poses[pair.image_index1];
    const std::optional<Pose>& cam2_from_world = reconstruction_.poses[pair.image_index2];
    if (!cam1_from_world || !cam2_from_world) return std::nullopt;
    // The epipolar geometry is that of the middle rows, so triangulation has to decide for the
    // others.
    const double rolling_shutter_factor =
        reconstruction_.GetShutterMotion(pair.image_index1) ||
                reconstruction_.GetShutterMotion(pair.image_index2)
            ? 3
            : 1;
    RelativePoseEdge edge =
        CreateEdgeFromPose(reconstruction_, pair, *cam2_from_world * cam1_from_world->Inverse(),
                           rolling_shutter_factor * max_error_px);
    // A low inlier ratio indicates a false pair caused by repeated structure.
    // A pair that has only ambiguous matches must agree with the poses in most of them.
    const TwoViewGeometry& geometry = pair.geometry;
    if (geometry.inlier_matches.empty()
            ? 2 * edge.inlier_matches.size() < geometry.ambiguous_matches.size()
            : 3 * edge.inlier_matches.size() < geometry.inlier_matches.size())
      return std::nullopt;
    return edge;
  };
  reconstruction_.tracks = BuildTracks(view_graph_, CollectEdges(create_edge));
  do TriangulateTracks(reconstruction_, max_error_px, reconstruction_.tracks);
  while (DeregisterWeakImages());
}

// Deregisters the images with fewer than `kMinInlierCount` observations in their rig frame. Returns
// true if it deregistered at least one.
bool ComponentMapper::DeregisterWeakImages() {
  std::vector<size_t> observation_counts(reconstruction_.image_count());
  for (const Track& track : reconstruction_.tracks) {
    for (const Observation observation : track.observations)
      ++observation_counts[observation.image_index];
  }
  for (const std::vector<int>& frame : GroupImagesByFrame(reconstruction_)) {
    size_t frame_count = 0;
    for (const int image_index : frame) frame_count += observation_counts[image_index];
    for (const int image_index : frame) observation_counts[image_index] = frame_count;
  }
  const int previous_registered_count = reconstruction_.CountRegisteredImages();
  for (int i = 0; i < reconstruction_.image_count(); ++i) {
    if (observation_counts[i] < kMinInlierCount) reconstruction_.poses[i].reset();
  }
  return reconstruction_.CountRegisteredImages() < previous_registered_count;
}

// A solver failure leaves the previous estimate valid, so it is reported and mapping continues.
void ComponentMapper::AdjustBundle(std::vector<Track> tracks, BundleAdjustmentOptions options) {
  if (tracks.empty()) return;
  std::vector<Calibration>& calibrations = reconstruction_.cameras.calibrations;
  options.is_high_precision =
      options.refine_all_intrinsics &&
      std::ranges::any_of(reconstruction_.cameras.images, &ImageCamera::HasVariation);
  // Systematic errors do not average out, so the priors of shared intrinsics keep their full
  // weight.
  if (std::ranges::none_of(reconstruction_.cameras.images, [](const ImageCamera& camera) {
        return camera.variation_stddevs[ImageVariation::kZoom] > 0 ||
               camera.variation_stddevs[ImageVariation::kOffsetX] > 0;
      }))
    reconstruction_.pixel_stddev_px = 1;
  if (const auto status = RunBundleAdjustment(options, tracks, reconstruction_); !status) {
    progress_.LogWarning(
        std::format("bundle adjustment of {} images failed, so their previous poses are kept: {}",
                    reconstruction_.CountRegisteredImages(), status.error()));
  }
  for (Calibration& calibration : calibrations) calibration.DiscardContradictedFocalLength();
}

}  // namespace relievo
