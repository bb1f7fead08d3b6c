#include <cmath>
#include <vector>

#include "tests/sfm/synthetic_view_graph.h"

namespace relievo {
namespace {

class CalibrationUncertainty : public SyntheticViewGraph {
 protected:
  using Parameters = Eigen::Array<double, 8, 1>;  // Of the OPENCV model.

  // Maps a new scene with new noise. Returns the errors of the calibration, divided by their
  // predicted standard deviations.
  Parameters MeasureNormalizedErrors() {
    constexpr int kImageCount = 6;
    points_.clear();
    descriptor_ids_.clear();
    true_poses_.clear();
    keypoint_indices_.clear();
    view_graph_ = {{{.focal_length_px = 900}}};
    // The covariance includes the priors, so the true calibration is sampled from them.
    Parameters truth{18, 0.9, 13.5, 13.5, 0.02, 0.03, 1e-4, 1e-4};
    for (double& value : truth) value *= random_.SampleNormal();
    truth += Parameters{900, 900 + truth[0], 500, 375, 0, 0, 0, 0};
    const Camera camera{CameraModel::kOpenCv, 1000, 750, {truth.begin(), truth.end()}};
    AddPoints({-2, -2, -1}, {2, 2, 2}, 250);
    for (int i = 0; i < kImageCount; ++i) AddImage(GetOrbitPose(i, 16), {.camera = camera});
    AddExhaustivePairs();

    const MappedModel mapped = MapAllImages();
    const Parameters estimate(mapped.model.cameras.at(1).parameters.data());
    const IntrinsicStddevs& predicted = mapped.uncertainty.images.at(0);
    const Parameters stddevs{predicted.focal_length_fraction * estimate[0],
                             predicted.focal_length_y_fraction * estimate[1],
                             predicted.principal_point_fraction[0] * estimate[0],
                             predicted.principal_point_fraction[1] * estimate[0],
                             predicted.radial[0],
                             predicted.radial[1],
                             predicted.tangential[0],
                             predicted.tangential[1]};
    return (estimate - truth) / stddevs;
  }
};

TEST_P(CalibrationUncertainty, MatchesScatterOverNoise) {
  constexpr int kTrialCount = 24;
  Parameters square_sums = Parameters::Zero();
  for (int trial = 0; trial < kTrialCount; ++trial)
    square_sums += MeasureNormalizedErrors().square();
  // The prediction doubles the keypoint noise, which is independent here, so the ratio is between
  // 0.5 and, for a parameter that its prior determines, 1. The margin is 2.5 standard errors.
  const Parameters ratios = (square_sums / kTrialCount).sqrt();
  const double margin = 2.5 / std::sqrt(2.0 * kTrialCount);
  EXPECT_GT(ratios.minCoeff(), 0.5 * (1 - margin)) << ratios.transpose();
  EXPECT_LT(ratios.maxCoeff(), 1 + margin) << ratios.transpose();
  RecordProperty("ratios", testing::PrintToString(std::vector(ratios.begin(), ratios.end())));
}

INSTANTIATE_TEST_SUITE_P(Seeds, CalibrationUncertainty, testing::Values(1));

}  // namespace
}  // namespace relievo
