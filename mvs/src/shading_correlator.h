#pragma once

#include <Eigen/Geometry>
#include <span>
#include <vector>

#include "relievo/core/view_source.h"
#include "relievo/mvs/depth.h"

namespace relievo {

// The gray views of one depth map, with one pixel per cell of `kRegionCellSizePx`.
struct CellViews {
  // `reference_image` is the color image of `reference_index`.
  CellViews(const ViewSource& view_source, int reference_index, const ColorImage& reference_image,
            std::span<const int> source_indices);

  GrayView reference;
  std::vector<GrayView> sources;
};

// Low-contrast shading is below the noise in a matching window, but significant over many cells.
// Correlates the high-pass filtered intensities of a set of cells with the source views. Each array
// has one element per cell. Refers to `views` and `cells`.
class ShadingCorrelator {
 public:
  // The high-pass filter spans 8 px, so it also cancels JPEG block artifacts.
  static constexpr int kHighPassRadiusCells = 2;
  // A larger high-pass intensity indicates another object.
  static constexpr float kMaxShadingContrast = 3;

  struct Evidence {
    // The correlation at the tested depth, minus its mean at a small offset on either side. It is 0
    // for shading that is parallel to the epipolar lines, such as a horizon.
    Eigen::ArrayXf peak_height;
    Eigen::ArrayXf infinity_correlation;  // Positive for clouds.
    // Between equal pixel coordinates. Positive for sensor dust and the backdrop of a turntable.
    Eigen::ArrayXf static_correlation;
  };

  // High-pass intensities of `max_contrast` or more are ignored.
  ShadingCorrelator(const CellViews& views, std::span<const Eigen::Vector2i> cells,
                    float max_contrast = kMaxShadingContrast);

  const Eigen::ArrayXf& reference_high_pass() const { return reference_high_pass_; }

  // Returns the product of the high-pass reference image and the sum of the high-pass source images
  // warped through `inverse_depths`.
  Eigen::ArrayXf ComputeCorrelations(const Eigen::ArrayXf& inverse_depths) const;

  // `inverse_depth_step` moves a correspondence by 1 px at full resolution.
  Evidence ComputeEvidence(const Eigen::ArrayXf& inverse_depths, float inverse_depth_step) const;

  // Returns true for each cell whose surrounding blocks have significant evidence for
  // `inverse_depths`, and less for the alternatives.
  Eigen::ArrayX<bool> FindConfirmedCells(const Eigen::ArrayXf& inverse_depths,
                                         float inverse_depth_step) const;

 private:
  template <typename IntensityFunction>
  Eigen::ArrayXf ComputeHighPass(IntensityFunction get_intensity) const;

  const CellViews& views_;
  std::span<const Eigen::Vector2i> cells_;
  float max_contrast_;
  Eigen::AlignedBox2i bounds_;
  Eigen::ArrayXf reference_high_pass_;
};

}  // namespace relievo
