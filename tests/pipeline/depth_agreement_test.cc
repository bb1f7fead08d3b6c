#include <nlohmann/json.hpp>

#include "relievo/io/colmap.h"
#include "relievo/mvs/depth_agreement.h"
#include "tests/pipeline/synthetic_run.h"
#include "tests/support/geometry.h"

namespace relievo {
namespace {

TEST(DepthDisagreement, EqualsDisparityOfDepthError) {
  SphereViewSource source;
  source.AddView({0, -10, 0}, 200, 900);
  source.AddView({1, -10, 0}, 200, 900);
  source.AddView({0, 10, 0}, 200, 900);
  const std::vector<ViewSelection> selections = {{{1}}, {{0}}, {}};
  const auto exact_errors_px = MeasureDepthDisagreement(source, selections, SIZE_MAX);
  EXPECT_LT(exact_errors_px[0].value(), 0.01);
  EXPECT_EQ(exact_errors_px[2], std::nullopt);

  for (float& depth : source.depth_maps[0].depth) depth *= 1.01F;
  // 1% of the disparity, for a baseline of 1 and a median depth of 9.3.
  EXPECT_NEAR(MeasureDepthDisagreement(source, selections, SIZE_MAX)[0].value(), 9 / 9.3, 0.05);
}

class DepthVerdict : public SyntheticRun {
 protected:
  DepthVerdict() {
    RenderImages(7, 320);
    options = {.until = Phase::kDepth, .cameras = directory / "cameras"};
    model = ReadColmapModel(ground_truth_directory);
  }

  // Reconstructs with the poses of `model`, and returns the findings of the verdict by code.
  std::map<std::string, nlohmann::json> ComputeFindings() {
    WriteColmapModel(*options.cameras, model);
    RunReconstruction();
    const auto report = nlohmann::json::parse(ReadFile(output_directory / "report.json"));
    EXPECT_TRUE(report.at("images").at(0).contains("depth_disagreement_px"));
    std::map<std::string, nlohmann::json> findings;
    for (const nlohmann::json& finding : report.at("verdict").at("findings"))
      findings[finding.at("code")] = finding;
    return findings;
  }

  static void RotateCamera(const Eigen::Vector3d& axis, double angle_deg, RegisteredImage& image) {
    const Eigen::Quaterniond rotation(Eigen::AngleAxisd(angle_deg * kRadiansPerDegree, axis));
    image.cam_from_world = Pose{rotation} * image.cam_from_world;
  }

  SparseModel model;
};

TEST_F(DepthVerdict, AcceptsTruePoses) { EXPECT_THAT(ComputeFindings(), testing::IsEmpty()); }

TEST_F(DepthVerdict, RejectsPositionErrorsOfTwoPercent) {
  const double spread = (model.images.begin()->second.cam_from_world.Center() -
                         model.images.rbegin()->second.cam_from_world.Center())
                            .norm() /
                        3;  // The RMS distance from the centroid.
  for (auto& [image_id, image] : model.images) {
    const Eigen::Vector3d direction(std::sin(2.4 * image_id), std::cos(2.4 * image_id), 0);
    image.cam_from_world.translation += 0.02 * spread * direction;
  }
  const nlohmann::json finding = ComputeFindings().at("inconsistent_depth");
  EXPECT_GT(finding.at("value"), finding.at("limit"));
}

TEST_F(DepthVerdict, NamesSingleImageWithWrongPose) {
  RegisteredImage& image = model.images.rbegin()->second;
  RotateCamera(Eigen::Vector3d::UnitY(), 1, image);
  EXPECT_THAT(ComputeFindings().at("inconsistent_image_depth").at("message").get<std::string>(),
              testing::HasSubstr(": " + image.name + "."));
}

}  // namespace
}  // namespace relievo
