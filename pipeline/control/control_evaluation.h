#pragma once

#include <Eigen/Core>
#include <cmath>
#include <string>
#include <vector>

#include "pipeline/control/control_alignment.h"
#include "pipeline/control/control_frame.h"
#include "pipeline/control/control_project.h"
#include "pipeline/control/marking_scene.h"

namespace relievo {

struct PointEvaluation {
  enum class Source { kNone, kCoordinates, kOneMark, kTriangulation };

  Source source = Source::kNone;
  // In the model. Valid unless `source` is `kNone`.
  Eigen::Vector3d position = Eigen::Vector3d::Zero();
  double stddev = 0;  // Of a `position` from coordinates, in the unit of the model.
  // For `kOneMark`, the vector from that mark's camera to `position`, whose length is uncertain.
  Eigen::Vector3d mark_ray = Eigen::Vector3d::Zero();
  // One per mark. The error is NaN if the point has only one mark, or the image is unregistered.
  std::vector<double> reprojection_errors_px;
  std::vector<bool> is_mark_outlier;
  // Triangulated minus surveyed position; NaN where that is undefined.
  Eigen::Vector3d residual_m = Eigen::Vector3d::Constant(NAN);
  bool is_outlier = false;  // A GCP that contradicts the others.
};

struct ControlEvaluation {
  std::vector<PointEvaluation> points;        // One per marker.
  ControlFit fit = ControlFit::kNone;         // To the GCPs; the residuals refer to it.
  std::vector<double> scale_bar_residuals_m;  // Triangulated minus given length, or NaN.
  double gsd_m = NAN;
  std::vector<std::string> warnings;
};

// Locates the markers of `project` in `scene`, and computes their residuals. All marked points
// improve the positions of the unmarked ones, but only GCPs determine the residuals.
ControlEvaluation EvaluateControl(const MarkingScene& scene, const RunGeoreference& run,
                                  const ControlProject& project, ControlFrame frame);

}  // namespace relievo
