#pragma once

#include <string>

#include "relievo/core/sparse_model.h"
#include "relievo/geo/output_frame.h"
#include "tools/viewer/session.h"

namespace relievo {

// The sparse model, and its relation to the local frame of pipeline/tileset.h, which the page uses.
struct LocalScene {
  Eigen::Vector3d ModelToLocal(const Eigen::Vector3d& point_in_model) const {
    return frame.map_frame ? frame.map_frame->map_from_model(point_in_model) : point_in_model;
  }
  Eigen::Vector3d WorldToLocal(const Eigen::Vector3d& point_in_world) const {
    return ModelToLocal(point_in_world - frame.origin);
  }

  SparseModel model;  // Mirrored cameras are decoded.
  OutputFrame frame;
};

// Call it under `ViewerSession::LockLargeAllocation`.
LocalScene ReadLocalScene(const ViewerSession& session);

}  // namespace relievo
