#pragma once

#include <vector>

#include "sfm/mapping/reconstruction.h"

namespace relievo {

// Returns hypotheses for the cameras, with one calibration per camera index. The first follows the
// priors; the others are added where the pairs suggest a wide lens or another focal length.
std::vector<CameraSet> ProposeInitialCameras(const ViewGraph& view_graph);

// Returns `cameras` with a free principal point and zoom in each image. The pairs initialize the
// zoom.
CameraSet ProposeVaryingCameras(const ViewGraph& view_graph, CameraSet cameras);

// Returns a camera set in which each image has the calibration of its camera index.
CameraSet CreateCameraSet(const ViewGraph& view_graph, std::vector<Calibration> calibrations);

}  // namespace relievo
