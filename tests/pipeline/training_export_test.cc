#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "relievo/io/colmap.h"
#include "tests/pipeline/export_fixture.h"
#include "tests/support/ply_file.h"

namespace relievo {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// Two image names collide when their directories and dots are flattened.
class SplatExport : public ExportFixture {
 protected:
  SplatExport() {
    create_directories(image_directory / "day 2");
    rename(GetImagePath(1), image_directory / "day 2/a.b.jpg");
    rename(GetImagePath(2), image_directory / "day.2.a b.JPG");
    options = {.until = Phase::kSparse, .exports = {Format::kSplats, Format::kOpenMvs}};
    RunReconstruction();
  }

  Path splat_directory = output_directory / "3dgs";
};

TEST_F(SplatExport, WritesUniqueFlatImageNames) {
  std::vector<std::string> names;
  for (const auto& [image_id, image] : ReadColmapModel(splat_directory / "sparse/0").images)
    names.push_back(image.name);
  EXPECT_THAT(names, testing::UnorderedElementsAre("0000.jpg", "0003.jpg", "day_2_a_b.jpg",
                                                   "day_2_a_b_2.jpg"));
}

TEST_F(SplatExport, WritesConsistentCenteredPinholeCameras) {
  const SparseModel model = ReadColmapModel(splat_directory / "sparse/0");
  for (const auto& [image_id, image] : model.images) {
    const Camera& camera = model.cameras.at(image.camera_id);
    ASSERT_EQ(camera.model, CameraModel::kPinhole);
    EXPECT_EQ(ReadImageSize(splat_directory / "images" / image.name),
              (ImageSize{camera.width, camera.height}));
    const CameraIntrinsics intrinsics = GetIntrinsics(camera);
    EXPECT_EQ(intrinsics.principal_point_px, Eigen::Vector2d(camera.width, camera.height) / 2);
    for (const Keypoint& keypoint : image.keypoints) {
      const Eigen::Vector3d point_in_cam =
          image.cam_from_world * model.points.at(keypoint.point_id).position;
      ASSERT_LT((intrinsics.Project(point_in_cam.hnormalized()) - keypoint.pixel).norm(), 3.5);
    }
  }
}

TEST_F(SplatExport, SeedsFromTiePointsWithoutDenseCloud) {
  EXPECT_EQ(PlyFile(splat_directory / "sparse/0/points3D.ply").size(),
            ReadColmapModel(output_directory).points.size());
}

TEST_F(SplatExport, ReplacesEarlierExportAndSeedsFromDenseCloud) {
  fs::remove(GetImagePath(3));
  const size_t point_count = RunUntil(Phase::kCloud).points;
  EXPECT_EQ(PlyFile(splat_directory / "sparse/0/points3D.ply").size(), point_count);
  EXPECT_FALSE(exists(splat_directory / "images/0003.jpg"));
}

TEST_F(SplatExport, ColmapReadsAccompanyingOpenMvsModel) {
  EXPECT_THAT(
      GetCommandOutput({"colmap", "model_analyzer", "--path", output_directory / "openmvs/sparse"}),
      HasSubstr("Registered images: 4"));
}

class NerfstudioExport : public ExportFixture {
 protected:
  NerfstudioExport() {
    AddMask("masks/0001.png", 30);
    point_count = RunUntil(Phase::kCloud).points;
    transforms =
        nlohmann::json::parse(ReadFile(ExportTo(Format::kNerfstudio, "nerf") / "transforms.json"));
  }

  Path ResolvePath(const nlohmann::json& relative_path) const {
    return directory / "nerf" / relative_path.get<std::string>();
  }

  size_t point_count = 0;
  nlohmann::json transforms;
};

TEST_F(NerfstudioExport, WritesCamerasConsistentWithImages) {
  ASSERT_EQ(transforms["frames"].size(), 4);
  for (const nlohmann::json& frame : transforms["frames"]) {
    Eigen::Matrix4d matrix;
    for (int i = 0; i < 16; ++i) matrix(i / 4, i % 4) = frame["transform_matrix"][i / 4][i % 4];
    // Converts from the OpenGL camera axes.
    const Eigen::Matrix3d rotation = matrix.topLeftCorner<3, 3>() * Eigen::Scaling(1.0, -1.0, -1.0);
    const Pose world_from_cam{Eigen::Quaterniond(rotation), matrix.topRightCorner<3, 1>()};
    const Camera camera{CameraModel::kPinhole,
                        frame["w"],
                        frame["h"],
                        {frame["fl_x"], frame["fl_y"], frame["cx"], frame["cy"]}};
    const ColorImage image = ReadColorImage(ResolvePath(frame["file_path"]));
    // Resampling changes high-frequency texture.
    EXPECT_GT(ComputeColorInlierRatio(image, camera, world_from_cam.Inverse()), 0.88);
  }
}

TEST_F(NerfstudioExport, WritesMaskForEveryImage) {
  ASSERT_EQ(transforms["frames"].size(), 4);
  for (const nlohmann::json& frame : transforms["frames"]) {
    const ColorImage mask = ReadColorImage(ResolvePath(frame["mask_path"]));
    EXPECT_EQ(mask(140, 10).g, frame["file_path"] == "images/0001.jpg" ? 0 : 255);
    // The COLMAP data parser ignores `mask_path`, and replaces the image's extension.
    const Path image_name = ResolvePath(frame["file_path"]).filename();
    EXPECT_EQ(frame["mask_path"], ("masks" / image_name).replace_extension(".png").string());
  }
}

TEST_F(NerfstudioExport, AccompanyingOpenMvsExportHasMasksWithLabelZero) {
  const Path image_path = ExportTo(Format::kOpenMvs, "mvs") / "images";
  const MultibandImage mask = ReadMultibandImage(image_path / "0001.mask.png");
  ASSERT_EQ(mask.bands.size(), 1);
  EXPECT_EQ(mask.bands[0](140, 10), 0);
  EXPECT_EQ(mask.bands[0](140, 100), 255);
  EXPECT_TRUE(exists(image_path / "0000.mask.png"));
  EXPECT_THAT(progress.info_messages, testing::Contains(HasSubstr("--ignore-mask-label 0")));
}

TEST_F(NerfstudioExport, SeedsFromDenseCloud) {
  EXPECT_EQ(PlyFile(ResolvePath(transforms["ply_file_path"])).size(), point_count);
}

}  // namespace
}  // namespace relievo
