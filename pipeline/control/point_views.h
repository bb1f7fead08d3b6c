#pragma once

#include <Eigen/Core>
#include <vector>

#include "pipeline/control/control_evaluation.h"
#include "pipeline/control/marking_scene.h"

namespace relievo {

// Where an image shows a point.
struct PointView {
  const MarkingImage* image;
  Eigen::Vector2d pixel;
  double stddev_px = 0;
  bool is_occluded = false;                     // The image's tie points are in front of the point.
  std::vector<Eigen::Vector2d> epipolar_curve;  // Around `pixel`, if the point has one mark.
};

// Returns a view for each image whose raster contains `point`, the best for marking first.
std::vector<PointView> PredictPointViews(const MarkingScene& scene, const PointEvaluation& point);

}  // namespace relievo
