#include <nlohmann/json.hpp>

#include "relievo/io/colmap.h"
#include "tests/pipeline/synthetic_run.h"

namespace relievo {
namespace {

class UpDirection : public SyntheticRun {
 protected:
  nlohmann::json ReadGravitySection() const {
    return nlohmann::json::parse(ReadFile(output_directory / "report.json")).at("gravity");
  }

  // Returns the true up direction in the frame of sparse/0.
  Eigen::Vector3d ComputeTrueUpInOutput() const {
    const SparseModel model = ReadColmapModel(output_directory / "sparse/0");
    const SparseModel truth = ReadColmapModel(ground_truth_directory);
    const RegisteredImage& image = model.images.begin()->second;
    const Pose& true_pose =
        truth.images.at(truth.GetImageIdsByName().at(image.name)).cam_from_world;
    return image.cam_from_world.rotation.conjugate() *
           (true_pose.rotation * Eigen::Vector3d::UnitZ());
  }

  // Returns the rotation of the node of model.glb, whose JSON chunk starts at byte 20.
  Eigen::Quaterniond ReadGlbRotation() const {
    std::istringstream stream(ReadFile(output_directory / "model.glb").substr(20));
    nlohmann::json gltf;
    stream >> gltf;
    return Eigen::Quaterniond(
        gltf.at("nodes").at(0).value("rotation", std::array{0.0, 0.0, 0.0, 1.0}).data());
  }
};

TEST_F(UpDirection, OptionRotatesEstimatedModelAndReusesDepthMaps) {
  RenderImages(5, 320);
  options = {.until = Phase::kDepth, .depth = {.quality = Quality::kDraft}};
  RunReconstruction();
  const Eigen::Vector3d true_up = ComputeTrueUpInOutput();
  EXPECT_GT(true_up.z(), std::cos(3 * kRadiansPerDegree));
  const nlohmann::json section = ReadGravitySection();
  EXPECT_EQ(section.at("source"), section.at("cues").at(0).at("name"));

  options.georeference.up_axis = UpAxis::kNegativeY;
  RunReconstruction();
  EXPECT_TRUE(ComputeTrueUpInOutput().isApprox(
      Eigen::Vector3d(true_up.x(), true_up.z(), -true_up.y()), 1e-9));
  EXPECT_EQ(ReadGravitySection().at("source"), "option");
  for (const char* label : {"features", "matching", "gravity", "depth"})
    EXPECT_EQ(progress.computed_task_counts[label], 0) << label;

  // `--rotate` follows `--up`.
  options.georeference.rotation_deg = {0, 0, 90};
  RunReconstruction();
  EXPECT_TRUE(ComputeTrueUpInOutput().isApprox(
      Eigen::Vector3d(-true_up.z(), true_up.x(), -true_up.y()), 1e-9));
  EXPECT_EQ(progress.computed_task_counts["depth"], 0);
}

TEST_F(UpDirection, OptionNamesAxisOfKnownPosesAndKeepsTheirFrame) {
  RenderImages(4, 200);
  RunReconstruction();
  EXPECT_TRUE(ReadGravitySection().is_null());

  options.georeference.up_axis = UpAxis::kNegativeX;
  RunReconstruction();
  EXPECT_TRUE(ComputeTrueUpInOutput().isApprox(Eigen::Vector3d::UnitZ(), 1e-9));
  EXPECT_TRUE((ReadGlbRotation() * -Eigen::Vector3d::UnitX()).isApprox(Eigen::Vector3d::UnitY()));

  options = {.until = Phase::kSparse, .cameras = output_directory / "sparse/0"};
  RunReconstruction();
  EXPECT_EQ(ReadGravitySection().at("up_axis"), "-x");
}

TEST(UpOption, ConflictsWithControlPoints) {
  EXPECT_THAT(GetErrorMessage([] {
                CheckOptions({.georeference = {.gcp_path = "gcp_list.txt", .up_axis = UpAxis::kY}});
              }),
              testing::HasSubstr("--up y cannot be combined with --gcp"));
}

}  // namespace
}  // namespace relievo
