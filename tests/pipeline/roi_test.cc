#include <nlohmann/json.hpp>

#include "relievo/core/text.h"
#include "relievo/io/ply.h"
#include "tests/pipeline/synthetic_run.h"
#include "tests/support/ply_file.h"
#include "tests/support/raster.h"

namespace relievo {
namespace {

OptionDescription DescribeRoiOption(MeshStageOptions& options) {
  const std::vector<OptionDescription> descriptions = DescribeOptions(options);
  return *std::ranges::find(descriptions, "roi", &OptionDescription::name);
}

TEST(RoiOption, RoundTripsAndRejectsInvalidValues) {
  MeshStageOptions options;
  const OptionDescription option = DescribeRoiOption(options);
  EXPECT_EQ(option.format(), "auto");
  for (const char* text : {"-1.5,2,3,4,5600000.25,6", "none", "auto"}) {
    option.parse(text);
    EXPECT_EQ(option.format(), text);
  }
  const auto get_error = [&](const char* text) {
    return GetErrorMessage([&] { option.parse(text); });
  };
  EXPECT_THAT(get_error("all"), testing::HasSubstr("--roi: 'all' is not auto, none or 6 numbers"));
  EXPECT_THAT(get_error("0,0,0,1,nan,1"), testing::HasSubstr("--roi: 'nan' is not a number"));
  EXPECT_THAT(get_error("0,2,0,1,2,1"),
              testing::HasSubstr("--roi: Y0 = 2 must be less than Y1 = 2"));
}

class RoiRun : public SyntheticRun {
 protected:
  // Returns the number of vertices of `file_name` that are inside `box`, and the number outside.
  // The box is rotated about z through its center.
  std::pair<size_t, size_t> CountVertices(const char* file_name, const Eigen::AlignedBox3d& box,
                                          double rotation_deg = 0) {
    const Eigen::AngleAxisd box_from_file(-rotation_deg * kRadiansPerDegree,
                                          Eigen::Vector3d::UnitZ());
    const PlyFile file(output_directory / file_name);
    size_t inside_count = 0;
    for (size_t i = 0; i < file.size(); ++i) {
      const Eigen::Vector3d position =
          box_from_file * (file.GetVector(i) - box.center()) + box.center();
      inside_count += box.exteriorDistance(position) < 1e-6 * (1 + position.norm()) ? 1 : 0;
    }
    return {inside_count, file.size() - inside_count};
  }
  nlohmann::json ReadReportedRoi() const {
    return nlohmann::json::parse(ReadFile(output_directory / "report.json")).at("roi");
  }
};

TEST_F(RoiRun, BoxCropsCloudAndMeshWithoutMatchingAgain) {
  RenderImages(3, 200);
  options.until = Phase::kMesh;
  RunReconstruction();
  EXPECT_EQ(ReadReportedRoi().at("type"), "scene");
  const Eigen::AlignedBox3d box(Eigen::Vector3d(-1, -9, -9), Eigen::Vector3d(1.5, 9, 9));
  const auto [inside_count, outside_count] = CountVertices("cloud.ply", box);
  ASSERT_GT(outside_count, 1000);

  options.mesh.roi = {.is_automatic = false, .box = {{-1, -9, -9, 1.5, 9, 9}}};
  EXPECT_EQ(RunReconstruction().points, inside_count);
  EXPECT_EQ(progress.computed_task_counts["depth"], 0);
  EXPECT_THAT(CountVertices("cloud.ply", box), testing::Pair(inside_count, 0));
  EXPECT_THAT(CountVertices("mesh.ply", box), testing::Pair(testing::Gt(500), 0));
  EXPECT_EQ(ReadReportedRoi().at("type"), "box");
  EXPECT_EQ(ReadReportedRoi().at("box"), nlohmann::json(*options.mesh.roi.box));

  options.mesh.roi.box = {100, 100, 100, 101, 101, 101};
  EXPECT_THAT(GetRunError(), testing::HasSubstr("the box of --roi contains none of the"));
}

TEST_F(RoiRun, RotatesModelAndBoxWithoutMatchingAgain) {
  RenderImages(3, 200);
  options.until = Phase::kCloud;
  RunReconstruction();
  const PlyFile cloud(output_directory / "cloud.ply");

  options.georeference.rotation_deg = {90, 0, 30};
  RunReconstruction();
  EXPECT_EQ(progress.computed_task_counts["depth"], 0);
  const PlyFile rotated_cloud(output_directory / "cloud.ply");
  ASSERT_EQ(rotated_cloud.size(), cloud.size());
  for (size_t i = 0; i < cloud.size(); i += 50) {
    const Eigen::Vector3d point = cloud.GetVector(i);
    const double cosine = std::sqrt(0.75);
    ASSERT_TRUE(rotated_cloud.GetVector(i).isApprox(
        Eigen::Vector3d(cosine * point.x() + point.z() / 2, point.x() / 2 - cosine * point.z(),
                        point.y()),
        1e-4));
  }

  const Eigen::AlignedBox3d box(Eigen::Vector3d(-1, -9, -9), Eigen::Vector3d(1.5, 9, 9));
  const size_t inside_count = CountVertices("cloud.ply", box, 40).first;
  options.until = Phase::kMesh;
  options.mesh = {.roi = {.is_automatic = false, .box = {{-1, -9, -9, 1.5, 9, 9}}},
                  .roi_rotation_deg = 40};
  RunReconstruction();
  EXPECT_THAT(CountVertices("cloud.ply", box, 40), testing::Pair(inside_count, 0));
  EXPECT_THAT(CountVertices("mesh.ply", box, 40), testing::Pair(testing::Gt(500), 0));
  EXPECT_EQ(ReadReportedRoi().at("rotation_deg"), 40);

  options.cameras = output_directory / "sparse/0";
  EXPECT_THAT(GetRunError(), testing::HasSubstr("--rotate would have to rewrite the model"));
}

TEST_F(RoiRun, RotatedBoxCropsGeoreferencedResults) {
  const SurveySceneOptions scene{
      .strip_count = 2, .images_per_strip = 4, .width = 240, .gnss_stddev_m = 0.05};
  WriteSyntheticSurvey(directory / "scene", scene, progress);
  const auto to_utm = [&](double x, double y) -> Eigen::Vector3d {
    return scene.ToUtm({0, 0, 0}) + Eigen::Vector3d(x, y, 0);
  };
  const Eigen::Vector3d min = to_utm(-15, -4), max = to_utm(15, 4);
  // The plane's coordinates are the easting and northing relative to the box's center.
  const Eigen::Vector3d center = to_utm(0, 0);
  options = {
      .mesh = {.roi = {.is_automatic = false,
                       .box = {{min.x(), min.y(), 0, max.x(), max.y(), 999}}},
               .roi_rotation_deg = 45},
      .maps = {.plane_points = {{center.x(), center.y(), center.z(), center.x() + 1, center.y(),
                                 center.z(), center.x(), center.y() + 1, center.z()}}}};
  RunReconstruction();
  const Eigen::AlignedBox3d file_box =
      Eigen::AlignedBox3d(min - Eigen::Vector3d(0.001, 0.001, 999),
                          max + Eigen::Vector3d(0.001, 0.001, 999))
          .translated(-PlyReader(output_directory / "cloud.ply").placement().offset);
  for (const char* name : {"cloud.ply", "mesh.ply"})
    EXPECT_THAT(CountVertices(name, file_box, 45), testing::Pair(testing::Gt(200), 0)) << name;
  const Raster dsm(output_directory / "dsm.tif"), orthomosaic(output_directory / "orthomosaic.tif");
  EXPECT_GT(dsm.GetValueAt(to_utm(8, 8)), 0);
  EXPECT_EQ(orthomosaic.GetValueAt(to_utm(8, 8), 3), 255);
  EXPECT_EQ(dsm.GetValueAt(to_utm(8, -8)), -9999);
  EXPECT_EQ(orthomosaic.GetValueAt(to_utm(8, -8), 3), 0);
  // The box spans (30 + 8) / sqrt(2) = 27 m, and the raster is rounded to coarse cells.
  const Raster orthophoto(output_directory / "orthophoto.tif");
  EXPECT_NEAR(orthophoto.bands[0].width() * orthophoto.geo_transform[1], 29, 4);

  // An editor discards the offset of mesh.ply.
  const std::string mesh_bytes = ReadFile(output_directory / "mesh.ply");
  const size_t face_count = PlyFile(output_directory / "mesh.ply").faces.size();
  options.until = Phase::kMesh;
  options.maps = {};
  options.mesh.edited_mesh_path = directory / "edited.ply";
  WriteFile(directory / "edited.ply", ReplaceFirst(mesh_bytes, "comment offset", "comment none"));
  EXPECT_NEAR(RunReconstruction().face_count, face_count, 0.01 * face_count);
  EXPECT_THAT(CountVertices("mesh.ply", file_box, 45), testing::Pair(testing::Gt(200), 0));

  options.georeference.rotation_deg = {0, 0, 10};
  EXPECT_THAT(GetRunError(),
              testing::HasSubstr("--rotate does not apply to a georeferenced model"));
}

TEST(RotationOptions, RejectsConflictingOptions) {
  const auto get_error = [](const ReconstructOptions& options) {
    return GetErrorMessage([&] { CheckOptions(options); });
  };
  EXPECT_THAT(
      get_error({.georeference = {.gcp_path = "gcp_list.txt", .rotation_deg = {{0, 0, 1}}}}),
      testing::HasSubstr("--rotate cannot be combined with --gcp"));
  EXPECT_THAT(get_error({.mesh = {.roi_rotation_deg = 1}}),
              testing::HasSubstr("--roi-rotation needs a box"));
}

}  // namespace
}  // namespace relievo
