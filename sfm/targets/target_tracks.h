#pragma once

#include <span>
#include <vector>

#include "sfm/targets/target_view.h"

namespace relievo {

// A target candidate that several views confirm.
struct TargetTrack {
  Eigen::Vector3d position;
  std::vector<Observation> observations;  // Indices of a view and of one of its detections.
  TargetKind kind;
  int code;       // The most frequent one, or -1.
  double radius;  // In the unit of the model.
  double score;   // The mean saliency, reduced if it has few views or many views lack it.
};

// Matches the detections of `views` along epipolar lines. Returns the best `max_count` tracks, by
// descending score.
std::vector<TargetTrack> TriangulateTargets(std::span<const TargetView> views, size_t max_count);

}  // namespace relievo
