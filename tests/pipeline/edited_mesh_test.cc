#include <algorithm>
#include <format>
#include <string>
#include <vector>

#include "tests/pipeline/synthetic_run.h"
#include "tests/support/ply_file.h"

namespace relievo {
namespace {

class EditedMeshRun : public SyntheticRun {
 protected:
  void SetUp() override {
    RenderImages(3, 200);
    options.mesh.max_face_count = 2000;
    options.until = Phase::kMesh;
    RunReconstruction();
    options = {.cameras = ground_truth_directory};
    const PlyFile file(output_directory / "mesh.ply");
    // The edit deletes the right part of the scene.
    for (const Mesh::Face& face : file.faces) {
      if (file.GetVector(face[0]).x() > 1) continue;
      for (const uint32_t vertex : face) corner_positions.push_back(file.GetVector(vertex));
    }
  }

  // Saves the edit as ASCII, without comments or shared vertices, and selects it with `--mesh`.
  void SaveEditedMesh(const Path& path,
                      const Eigen::Affine3d& transform = Eigen::Affine3d::Identity()) {
    std::string text = std::format(
        "ply\nformat ascii 1.0\nelement vertex {}\nproperty float x\nproperty float y\nproperty "
        "float z\nelement face {}\nproperty list uchar uint vertex_indices\nend_header\n",
        corner_positions.size(), corner_positions.size() / 3);
    for (const Eigen::Vector3d& corner : corner_positions) {
      const Eigen::Vector3d position = transform * corner;
      text += std::format("{} {} {}\n", position.x(), position.y(), position.z());
    }
    for (size_t i = 0; i < corner_positions.size(); i += 3)
      text += std::format("3 {} {} {}\n", i + 2, i + 1, i);
    WriteTextFile(path, text);
    options.mesh.edited_mesh_path = path;
  }

  void ExpectEditedGeometry(const Path& path) const {
    const PlyFile file(path);
    EXPECT_EQ(file.faces.size(), corner_positions.size() / 3);
    for (size_t i = 0; i < file.size(); ++i) {
      const Eigen::Vector3d position = file.GetVector(i);
      ASSERT_TRUE(std::ranges::any_of(corner_positions, [&](const Eigen::Vector3d& corner) {
        return (corner - position).squaredNorm() < 1e-10;
      }));
    }
  }

  std::vector<Eigen::Vector3d> corner_positions;
};

TEST_F(EditedMeshRun, TexturesConvertedMeshAndRejectsMovedOne) {
  SaveEditedMesh(directory / "edited.ply",
                 Eigen::Affine3d(ComputeAxisRotation(UpAxis::kZ, UpAxis::kY)));
  const Summary summary = RunReconstruction();
  EXPECT_EQ(progress.computed_task_counts["depth"], 0);
  EXPECT_THAT(progress.info_messages,
              testing::Contains(testing::HasSubstr("its x, -z, y axes are converted to x, y, z")));
  ExpectEditedGeometry(output_directory / "mesh.ply");
  EXPECT_EQ(summary.face_count, corner_positions.size() / 3);
  EXPECT_EQ(summary.textured_face_count, summary.face_count);

  const std::string model_bytes = ReadFile(output_directory / "model.glb");
  SaveEditedMesh(directory / "edited.ply", Eigen::Affine3d(Eigen::Translation3d(1, 1, 1)));
  EXPECT_THAT(GetRunError(), testing::HasSubstr("edited.ply does not fit the scene"));
  EXPECT_EQ(ReadFile(output_directory / "model.glb"), model_bytes);

  // A mesh from before `--rotate` is rotated with the model.
  SaveEditedMesh(directory / "edited.ply");
  options.georeference.rotation_deg = {0, 0, 30};
  options.until = Phase::kMesh;
  RunReconstruction();
  for (Eigen::Vector3d& position : corner_positions)
    position = Eigen::AngleAxisd(30 * kRadiansPerDegree, Eigen::Vector3d::UnitZ()) * position;
  ExpectEditedGeometry(output_directory / "mesh.ply");
}

TEST_F(EditedMeshRun, NeverChangesInputInOutputDirectory) {
  const Path mesh_path = output_directory / "mesh.ply";
  const std::string fused_bytes = ReadFile(mesh_path);
  options.until = Phase::kMesh;
  options.mesh.edited_mesh_path = mesh_path;
  RunReconstruction();
  EXPECT_EQ(ReadFile(mesh_path), fused_bytes);

  SaveEditedMesh(mesh_path);
  const std::string edited_bytes = ReadFile(mesh_path);
  options.exports = {Format::kMeshPly};
  RunReconstruction();
  ExpectEditedGeometry(output_directory / "export/mesh.ply");

  options.mesh.edited_mesh_path = output_directory / "export/mesh.ply";
  EXPECT_THAT(GetRunError(),
              testing::HasSubstr("--export mesh-ply would replace the file of --mesh"));
  options.mesh.edited_mesh_path.reset();
  EXPECT_THAT(GetRunError(), testing::HasSubstr("has been modified since"));
  EXPECT_EQ(ReadFile(mesh_path), edited_bytes);
}

TEST(EditedMeshOption, RejectsConflictingOptions) {
  const auto get_error = [](const ReconstructOptions& options) {
    return GetErrorMessage([&] { CheckOptions(options); });
  };
  EXPECT_THAT(get_error({.until = Phase::kCloud, .mesh = {.edited_mesh_path = "a.ply"}}),
              testing::HasSubstr("--mesh needs --until mesh"));
  EXPECT_THAT(get_error({.mesh = {.is_watertight = true, .edited_mesh_path = "a.ply"}}),
              testing::HasSubstr("cannot be combined with --mesh"));
}

}  // namespace
}  // namespace relievo
