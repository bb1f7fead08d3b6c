#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "relievo/core/image.h"
#include "relievo/core/sparse_model.h"
#include "relievo/sfm/georeference.h"

// Detects survey targets in images, and assigns them to surveyed coordinates.

namespace relievo {

enum class TargetKind : int32_t {
  kChecker,  // Two bright and two dark sectors: a 2x2 checkerboard or an hourglass.
  kCross,    // Four bright or four dark arms.
  kBoard,    // The center of a larger checkerboard.
  kCoded,    // An ArUco or AprilTag marker.
};

struct TargetDetection {
  Eigen::Vector2d pixel = Eigen::Vector2d::Zero();  // The first pixel's center is (0.5, 0.5).
  float radius_px = 0;                              // About half the target's width.
  float saliency = 0;  // About 1 for a clean black and white target, and near 0 for texture.
  TargetKind kind = TargetKind::kChecker;
  int32_t code = -1;  // The ID of a coded marker; -1 if it is unreadable or has none.
};

// Returns a bounded number of target candidates, by descending saliency. Most are usually clutter.
std::vector<TargetDetection> DetectTargets(const GrayImage& image);

// Where an image should show a target that other images have confirmed.
struct TargetPrediction {
  TargetDetection target;
  double tolerance_px = 0;
};

// Looks for the target of `prediction`, with lower thresholds than `DetectTargets`.
std::optional<TargetDetection> RedetectTarget(const GrayImage& image,
                                              const TargetPrediction& prediction);

// The target of one marker. Both maps are by image id, and are empty if it was not found.
struct AssignedTarget {
  std::map<uint32_t, TargetDetection> detections;
  std::map<uint32_t, TargetPrediction> predictions;  // For the images without a detection.
  // False if the marker's coordinates are in the field of view of fewer than 2 images.
  bool is_in_view = true;
};

struct TargetAssignment {
  std::vector<AssignedTarget> targets;  // One for each of `Survey::markers`.
  bool has_gnss_prior = false;          // The GNSS positions took part in the assignment.
  std::string failure_reason;           // Set if the coordinates identify no target.
};

// Triangulates the candidates in `detections_by_image_id` with the gravity-aligned `model`, and
// assigns them to the GCPs and checkpoints of `survey`. The evidence is the layout of the points,
// the GNSS positions, existing observations, and codes that equal the number in a label. A marker
// whose target is ambiguous gets none.
TargetAssignment AssignTargets(
    const Survey& survey, const SparseModel& model,
    const std::map<uint32_t, std::vector<TargetDetection>>& detections_by_image_id);

}  // namespace relievo
