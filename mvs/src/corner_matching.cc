#include "mvs/internal/corner_matching.h"

#include <vector>

#include "mvs/src/corners.h"
#include "relievo/core/parallel.h"

namespace relievo {
namespace {

constexpr int kCornerWindowRadius = 3;
constexpr int kCornerWindowWidth = 2 * kCornerWindowRadius + 1;
using CornerWindow = Eigen::Matrix<float, kCornerWindowWidth * kCornerWindowWidth, 1>;

// Samples the grid `center` + `affine` * (column, row) by nearest-neighbor interpolation, and
// normalizes the samples to zero mean and unit norm.
CornerWindow SampleNormalizedWindow(const GrayImage& image, const Eigen::Vector2f& center,
                                    const Eigen::Matrix2f& affine) {
  CornerWindow window;
  for (int k = 0; k < window.size(); ++k) {
    const int column = k % kCornerWindowWidth - kCornerWindowRadius;
    const int row = k / kCornerWindowWidth - kCornerWindowRadius;
    const Eigen::Array2f position = (center + affine * Eigen::Vector2f(column, row)).array() + 0.5F;
    window[k] = image.AtClamped(static_cast<int>(position.x()), static_cast<int>(position.y()));
  }
  window.array() -= window.mean();
  return window.normalized();
}

// Returns, for each pixel, the bitwise OR of the `Corner::Type` of all corners within 2 px.
Image<uint8_t> ComputeCornerTypeMask(const GrayImage& image) {
  Image<uint8_t> type_mask(image.width(), image.height(), 0);
  for (const Corner& corner : DetectCorners(image)) {
    for (int i = 0; i < 25; ++i) {
      type_mask.pixels().AtClamped(corner.x + i % 5 - 2, corner.y + i / 5 - 2) |= corner.type;
    }
  }
  return type_mask;
}

}  // namespace

Image<float> MatchCorners(const GrayView& reference, std::span<const GrayView> sources,
                          std::span<const SweepPlan> plans) {
  constexpr float kMinNcc = 0.7F;
  const std::vector<Corner> corners = DetectCorners(reference.image);
  std::vector<float> best_ncc(corners.size(), kMinNcc), best_inverse_depth(corners.size(), 0);
  for (size_t source_index = 0; source_index < sources.size(); ++source_index) {
    const GrayView& source = sources[source_index];
    const SweepPlan& plan = plans[source_index];
    const PixelTransfer transfer(reference.view, source.view);
    const Image<uint8_t> type_mask = ComputeCornerTypeMask(source.image);
    const Eigen::Array2f max_pixel(type_mask.width() - 1, type_mask.height() - 1);
    ParallelFor(static_cast<int>(corners.size()), [&](int i) {
      const Eigen::Vector2f pixel(corners[i].x, corners[i].y);
      const CornerWindow reference_window =
          SampleNormalizedWindow(reference.image, pixel, Eigen::Matrix2f::Identity());
      const Eigen::Vector3f vanishing_point = transfer(pixel.x(), pixel.y(), 0);
      for (int label = plan.label_range.first; label <= plan.label_range.last; ++label) {
        const float inverse_depth = static_cast<float>(label) * plan.inverse_depth_step;
        const Eigen::Vector3f projection = vanishing_point + inverse_depth * transfer.epipole;
        const Eigen::Vector2f source_pixel = projection.hnormalized();
        if (!(projection.z() > 0 && (source_pixel.array() >= 0).all() &&
              (source_pixel.array() <= max_pixel).all())) {
          continue;
        }
        const Eigen::Vector2i rounded_pixel = (source_pixel.array() + 0.5F).cast<int>();
        if ((type_mask(rounded_pixel.x(), rounded_pixel.y()) & corners[i].type) == 0) continue;
        const Eigen::Matrix2f affine =
            (transfer.infinite_homography.topLeftCorner<2, 2>() -
             source_pixel * transfer.infinite_homography.bottomLeftCorner<1, 2>()) /
            projection.z();
        const float ncc =
            reference_window.dot(SampleNormalizedWindow(source.image, source_pixel, affine));
        if (ncc > best_ncc[i]) {
          best_ncc[i] = ncc;
          best_inverse_depth[i] = inverse_depth;
        }
      }
    });
  }
  Image<float> seeds(reference.image.width(), reference.image.height(), 0);
  for (size_t i = 0; i < corners.size(); ++i) {
    seeds(corners[i].x, corners[i].y) = best_inverse_depth[i];
  }
  return seeds;
}

}  // namespace relievo
