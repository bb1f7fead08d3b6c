#include "sfm/mapping/reprojection_cost.h"

#include "relievo/synth/random.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

// A random camera with every parameter in use, which observes one point.
class ReprojectionResidual : public testing::TestWithParam<std::tuple<Projection, uint32_t>> {
 protected:
  ReprojectionResidual() {
    const auto [projection, seed] = GetParam();
    SeededRandom random(seed);
    const auto sample_vector = [&] {
      return Eigen::Vector3d{random.SampleNormal(), random.SampleNormal(), random.SampleNormal()};
    };
    view_graph_.images = {{"image", 2000, 1000, 0, {{700, 300}}}};
    CameraSet cameras{
        {{.projection = projection,
          .parameters = {320, -0.02, 0.004, 0.01, 12, -7, 0.001, -0.002, 0.0005, 0.03}}},
        {{.velocity = sample_vector()}}};
    for (double& value : cameras.images[0].variation) value = 0.01 * random.SampleNormal();
    reconstruction_.emplace(view_graph_, cameras, std::vector{true});
    const Pose pose{Eigen::Quaterniond(Eigen::AngleAxisd(1, sample_vector().normalized())),
                    sample_vector()};
    pose_ = PoseParameters(pose);
    point_in_cam_ =
        sample_vector() + Eigen::Vector3d(0, 0, projection == Projection::kPerspective ? 6 : 0.5);
    point_ = pose.Inverse() * point_in_cam_;
    blocks_ = {pose_.block.data(), reconstruction_->cameras.calibrations[0].parameters.data(),
               point_.data(), reconstruction_->cameras.images[0].variation.data()};
  }

  Eigen::Vector2d Evaluate(double** jacobians = nullptr) const {
    Eigen::Vector2d residual;
    ReprojectionCost(pose_, *reconstruction_, {0, 0}, /*has_variation=*/true)
        .Evaluate(blocks_.data(), residual.data(), jacobians);
    return residual;
  }

  ViewGraph view_graph_;
  std::optional<Reconstruction> reconstruction_;
  PoseParameters pose_;
  Eigen::Vector3d point_in_cam_, point_;
  std::array<double*, 4> blocks_{};
};

TEST_P(ReprojectionResidual, AgreesWithCameraModel) {
  const Eigen::Vector2d expected =
      reconstruction_->GetImageIntrinsics(0).ProjectPoint(
          reconstruction_->GetShutterMotion(0)->ToRowFrame(point_in_cam_, -0.2)) -
      Eigen::Vector2d(700, 300);
  const bool is_spherical = std::get<Projection>(GetParam()) == Projection::kEquirectangular;
  EXPECT_NEAR(Evaluate().x(),
              is_spherical ? std::remainder(expected.x(), 2000) * std::cos(0.2 * std::numbers::pi)
                           : expected.x(),
              1e-8);
  EXPECT_NEAR(Evaluate().y(), expected.y(), 1e-8);
}

TEST_P(ReprojectionResidual, JacobiansAgreeWithCentralDifferences) {
  constexpr double kStep = 1e-6;
  constexpr std::array<int, 4> kSizes = {6, Calibration::kParameterCount, 3,
                                         ImageVariation::kParameterCount};
  std::array<std::array<double, size_t{2} * Calibration::kParameterCount>, 4> jacobians{};
  Evaluate(
      std::array{jacobians[0].data(), jacobians[1].data(), jacobians[2].data(), jacobians[3].data()}
          .data());
  for (int block = 0; block < 4; ++block) {
    for (int index = 0; index < kSizes[block]; ++index) {
      const double value = std::exchange(blocks_[block][index], blocks_[block][index] + kStep);
      const Eigen::Vector2d upper = Evaluate();
      blocks_[block][index] = value - kStep;
      const Eigen::Vector2d expected = (upper - Evaluate()) / (2 * kStep);
      blocks_[block][index] = value;
      const Eigen::Vector2d actual(jacobians[block][index],
                                   jacobians[block][kSizes[block] + index]);
      EXPECT_LT((actual - expected).norm(), 1e-5 * (1 + expected.norm()))
          << "block " << block << ", index " << index;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Lenses, ReprojectionResidual,
                         testing::Combine(testing::Values(Projection::kPerspective,
                                                          Projection::kEquidistant,
                                                          Projection::kEquirectangular),
                                          testing::Values(1, 2, 3)));

}  // namespace
}  // namespace relievo
