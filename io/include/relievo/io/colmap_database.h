#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "relievo/core/sparse_model.h"
#include "relievo/io/file.h"

namespace relievo {

// A geometrically verified image pair.
struct VerifiedPair {
  uint32_t image_id1, image_id2;                        // image_id1 < image_id2.
  std::vector<std::array<uint32_t, 2>> inlier_matches;  // Keypoint indices in the two images.
  Eigen::Matrix3d fundamental_matrix;
};

// Inserts the cameras, images and keypoints of `model`, and `pairs`, into the empty COLMAP database
// at `path`. Uses only columns common to COLMAP 3.8 to 4.x. Poses and 3D points are ignored.
void PopulateColmapDatabase(const Path& path, const SparseModel& model,
                            std::span<const VerifiedPair> pairs);

}  // namespace relievo
