#pragma once

#include <optional>
#include <span>
#include <vector>

#include "relievo/core/survey.h"
#include "sfm/mapping/reconstruction.h"

namespace relievo {

// A sparse model converted back to a `Reconstruction` for bundle adjustment, with the marker
// observations as additional keypoints.
class MarkerReconstruction {
 public:
  // `rotated_image_ids` is sorted and lists the images that were rotated by 180 degrees after
  // capture. The rotation is undone internally, so that they share their camera's calibration.
  MarkerReconstruction(SparseModel model, std::span<const Marker> markers,
                       std::vector<uint32_t> rotated_image_ids = {});
  MarkerReconstruction(const MarkerReconstruction&) = delete;
  MarkerReconstruction& operator=(const MarkerReconstruction&) = delete;

  // Returns one track per marker with its inlier observations, or with none if triangulation fails.
  std::vector<Track> TriangulateMarkerTracks() const;
  // Indexed by marker and observation. `image_index` is -1 for an image that is not in the model.
  const std::vector<std::vector<Observation>>& marker_observations() const {
    return marker_observations_;
  }
  // The unit of reprojection thresholds: 1 px, or 1/2000 of the longest image side if that is more.
  double pixel_stddev_px() const { return reconstruction_->pixel_stddev_px; }
  Reconstruction& reconstruction() { return *reconstruction_; }

  // Retriangulates all tracks and returns the model, with the 180 degree rotations restored.
  SparseModel FinalizeModel();

 private:
  std::vector<uint32_t> rotated_image_ids_;
  ViewGraph view_graph_;
  std::optional<Reconstruction> reconstruction_;
  std::vector<std::vector<Observation>> marker_observations_;
};

}  // namespace relievo
