#pragma once

#include <vector>

#include "relievo/core/progress.h"
#include "sfm/mapping/bundle_adjustment.h"
#include "sfm/mapping/relative_pose.h"

namespace relievo {

// Reconstructs one model from the largest connected component of the selected images.
class ComponentMapper {
 public:
  // `progress` receives solver failures. `view_graph` and `progress` must outlive this object.
  ComponentMapper(const ViewGraph& view_graph, CameraSet cameras, std::vector<bool> is_selected,
                  Progress& progress);

  // No image is registered if this fails.
  void InitializeGlobally();
  // Starts from the poses and intrinsics of `model`, which another mapper estimated from the view
  // graph.
  void InitializeFromModel(const SparseModel& model);
  // Registers the remaining images, and selects and refines the calibrations, with all pairs that
  // agree with the poses.
  void CompleteModel();

  // Returns the number of reprojection residuals that fit, less the number of point parameters.
  // Most of them are not in any bundle adjustment, so it compares models with unlike parameters.
  double ComputeFitScore() const;
  // The track count per image decreases from `max_per_image` to `min_per_image` as the model grows.
  std::vector<Track> SelectTrackSubset(int min_per_image, int max_per_image,
                                       bool is_triangulated = true) const;

  Reconstruction& reconstruction() { return reconstruction_; }
  const Reconstruction& reconstruction() const { return reconstruction_; }
  // For each image, whether the last rotation averaging included it.
  const std::vector<bool>& attempted_mask() const { return attempted_mask_; }

 private:
  template <typename CreateEdge>
  std::vector<RelativePoseEdge> CollectEdges(CreateEdge create_edge) const;
  bool EstimateGlobalPoses();
  bool HasCalibrationChanged(const CameraSet& previous_cameras) const;
  void RegisterRemainingImages(bool should_adjust);
  void AdjustFinalBundle();
  bool SelectCalibrationModel();
  void RetriangulateTracks(double max_error_px);
  bool DeregisterWeakImages();
  void AdjustBundle(std::vector<Track> tracks, BundleAdjustmentOptions options);

  const ViewGraph& view_graph_;
  std::vector<bool> is_selected_;
  Reconstruction reconstruction_;
  Progress& progress_;
  std::vector<bool> attempted_mask_;
};

}  // namespace relievo
