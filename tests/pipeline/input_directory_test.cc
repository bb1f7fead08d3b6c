#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "pipeline/input/masks.h"
#include "relievo/io/colmap.h"
#include "relievo/io/exif.h"
#include "relievo/pipeline/check.h"
#include "tests/io/tagging.h"
#include "tests/pipeline/synthetic_run.h"
#include "tests/support/ply_file.h"

namespace relievo {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

// Returns the raster that a file with the EXIF `orientation` stores for `upright_image`.
ColorImage ToStoredRaster(const ColorImage& upright_image, int orientation) {
  const bool is_transposed = orientation > 4;
  const bool should_flip_x = std::set{2, 3, 6, 7}.contains(orientation);
  const bool should_flip_y = std::set{3, 4, 7, 8}.contains(orientation);
  const int width = upright_image.width();
  const int height = upright_image.height();
  ColorImage raster(is_transposed ? height : width, is_transposed ? width : height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const int u = should_flip_x ? width - 1 - x : x;
      const int v = should_flip_y ? height - 1 - y : y;
      (is_transposed ? raster(v, u) : raster(u, v)) = upright_image(x, y);
    }
  }
  return raster;
}

class InputDirectory : public SyntheticRun {
 protected:
  InputDirectory() { options.cameras.reset(); }

  void RenderArc(int image_count) {
    RenderImages({.image_count = image_count, .width = 400, .height = 300, .angular_step_deg = 6});
  }

  void StoreWithOrientation(int index, int orientation) const {
    const Path path = GetImagePath(index);
    const ImageTags tags = ReadTags(path, {400, 300});
    const ColorImage raster = ToStoredRaster(ReadColorImage(path), orientation);
    WriteJpeg(path, raster, 97);
    WriteTags(path, {raster.width(), raster.height()}, tags);
    AddTags(path, {{"Exif.Image.Orientation", std::to_string(orientation)}});
  }

  void RenderAllExifOrientations() {
    RenderArc(8);
    for (int index = 0; index < 8; ++index) StoreWithOrientation(index, index + 1);
  }

  // Writes four usable images (with invalid GNSS tags, a corrupt maker note, or a repeated file
  // name), a truncated image, and files that are not images.
  void CreateDirectoryWithInvalidFiles() {
    RenderArc(5);
    resize_file(GetImagePath(4), file_size(GetImagePath(4)) * 2 / 3);
    AddTags(GetImagePath(1), {{"Exif.GPSInfo.GPSLatitude", "0/1 0/1 0/1"},
                              {"Exif.GPSInfo.GPSLongitude", "0/1 0/1 0/1"}});
    AddTags(GetImagePath(2),
            {{"Exif.Image.Make", "NIKON"},
             {"Exif.Photo.MakerNote",
              "78 105 107 111 110 0 2 16 0 0 77 77 0 42 255 255 255 255 9 9 9 9"}});
    create_directory(image_directory / "subdirectory");
    rename(GetImagePath(3), image_directory / "subdirectory/0000.jpg");
    for (const char* name : {"._0000.jpg", "Thumbs.db", "clip.MOV"})
      WriteTextFile(image_directory / name, "x");
  }

  // Checks the keypoints of `image` against its file, whose raster may be mirrored.
  void ExpectConsistentWithStoredRaster(const SparseModel& model,
                                        const RegisteredImage& image) const {
    Camera camera = model.cameras.at(image.camera_id);
    const double focal_length_sign = std::copysign(1, camera.parameters[0]);
    camera.parameters[0] *= focal_length_sign;
    CameraIntrinsics intrinsics = GetIntrinsics(camera);
    intrinsics.focal_length_px.x() *= focal_length_sign;
    const ColorImage raster = ReadColorImage(image_directory / image.name);
    double reprojection_error_sum_px = 0;
    double color_error_sum = 0;
    for (const Keypoint& keypoint : image.keypoints) {
      const SparsePoint& point = model.points.at(keypoint.point_id);
      const Eigen::Vector3d point_in_cam = image.cam_from_world * point.position;
      reprojection_error_sum_px +=
          (intrinsics.Project(point_in_cam.hnormalized()) - keypoint.pixel).norm();
      color_error_sum +=
          std::abs(raster(keypoint.pixel.x(), keypoint.pixel.y()).g - point.color[1]);
    }
    EXPECT_LT(reprojection_error_sum_px / image.keypoints.size(), 0.5) << image.name;
    EXPECT_LT(color_error_sum / image.keypoints.size(), 22) << image.name;
  }
};

TEST_F(InputDirectory, ReconstructsAllExifOrientationsAsOneUprightModel) {
  RenderAllExifOrientations();
  options.until = Phase::kCloud;
  ASSERT_EQ(RunReconstruction().registered_image_count, 8);

  const SparseModel model = ReadColmapModel(output_directory);
  std::set<double> focal_lengths_px;
  for (const auto& [image_id, image] : model.images) {
    // A negative focal length encodes a mirrored raster.
    const double focal_length_px = model.cameras.at(image.camera_id).parameters[0];
    EXPECT_EQ(focal_length_px < 0, (std::set{1, 3, 4, 6}.contains(std::stoi(image.name))));
    focal_lengths_px.insert(std::round(std::abs(focal_length_px)));
    ExpectConsistentWithStoredRaster(model, image);
  }
  EXPECT_EQ(focal_lengths_px.size(), 1);

  const PlyFile cloud(output_directory / "cloud.ply");
  double mean_normal_z = 0;
  for (const double normal_z : cloud.properties.at("nz")) mean_normal_z += normal_z / cloud.size();
  EXPECT_GT(mean_normal_z, 0.4);
}

TEST_F(InputDirectory, AcceptsOwnMirroredCamerasAsKnownPoses) {
  RenderAllExifOrientations();
  options.until = Phase::kCloud;
  const size_t point_count = RunReconstruction().points;
  options.cameras = output_directory;
  EXPECT_NEAR(RunReconstructionInto(directory / "known-poses").points, point_count,
              0.01 * point_count);
}

TEST_F(InputDirectory, MasksTransparentPixels) {
  RenderArc(3);
  for (int index = 0; index < 3; ++index) {
    MultibandImage image = ReadMultibandImage(GetImagePath(index));
    GrayImage& alpha = image.bands.emplace_back(400, 300, 255);
    std::fill_n(alpha.begin(), 400 * 150, 0);
    // A fourth channel that is not binary, such as NIR, must not be used as a mask.
    if (index == 2) alpha = image.bands[0];
    remove(GetImagePath(index));
    WriteTiff(GetImagePath(index).replace_extension(".tif"), image);
  }
  options.until = Phase::kSparse;
  RunReconstruction();
  for (const auto& [image_id, image] : ReadColmapModel(output_directory).images) {
    EXPECT_GT(image.keypoints.size(), 50);
    for (const Keypoint& keypoint : image.keypoints)
      ASSERT_GT(keypoint.pixel.y(), image.name == "0002.tif" ? 0 : 149);
  }
}

TEST_F(InputDirectory, PreflightCheckReportsInvalidFiles) {
  CreateDirectoryWithInvalidFiles();
  const PreflightReport report = RunPreflightCheck(image_directory, options);
  EXPECT_EQ(report.image_count, 4);
  EXPECT_THAT(FormatPreflightLines(report),
              Contains(HasSubstr("Relievo synthetic, 400x300, focal length 380 px")));
  EXPECT_THAT(report.problems,
              Contains(Field(&PreflightProblem::message, HasSubstr("0004.jpg is truncated"))));
  EXPECT_THAT(report.problems, Contains(Field(&PreflightProblem::message, HasSubstr("0001.jpg"))));
  EXPECT_THAT(report.notes, Contains(HasSubstr("clip.MOV")));
}

TEST_F(InputDirectory, SkipsInvalidFiles) {
  CreateDirectoryWithInvalidFiles();
  options.until = Phase::kSparse;
  EXPECT_EQ(RunReconstruction().registered_image_count, 4);
}

TEST_F(InputDirectory, EstimatesDiskUsageWithinFactorOfTwo) {
  CreateDirectoryWithInvalidFiles();
  const double estimated_bytes = RunPreflightCheck(image_directory, options).estimate.disk_bytes;
  RunReconstruction();
  double actual_bytes = 0;
  for (const auto& entry : fs::recursive_directory_iterator(output_directory))
    actual_bytes += entry.is_regular_file() ? entry.file_size() : 0;
  EXPECT_NEAR(std::log2(estimated_bytes / actual_bytes), 0, 1);
}

TEST_F(InputDirectory, LogsResourceEstimate) {
  CreateDirectoryWithInvalidFiles();
  options.until = Phase::kSparse;
  RunReconstruction();
  EXPECT_THAT(progress.info_messages, Contains(HasSubstr("images; expect about")));
}

TEST_F(InputDirectory, RejectsMissingDirectory) {
  EXPECT_THAT(GetRunError(), HasSubstr("is not a directory"));
  EXPECT_FALSE(exists(output_directory));
}

TEST_F(InputDirectory, RejectsEmptyDirectory) {
  create_directories(image_directory);
  EXPECT_THAT(GetRunError(), HasSubstr("contains no images"));
  EXPECT_FALSE(exists(output_directory));
}

TEST_F(InputDirectory, RejectsSingleImage) {
  WriteTextFile(image_directory / "a.jpg", "not an image");
  EXPECT_THAT(GetRunError(), HasSubstr("at least two"));
  EXPECT_FALSE(exists(output_directory));
}

TEST_F(InputDirectory, RejectsDirectoryWithoutReadableImages) {
  WriteTextFile(image_directory / "a.jpg", "not an image");
  WriteTextFile(image_directory / "b.png", "");
  EXPECT_THAT(GetRunError(), HasSubstr("only 0 of the 2"));
  EXPECT_THAT(progress.warnings, AllOf(Contains(HasSubstr("a.jpg")), Contains(HasSubstr("b.png"))));
  EXPECT_FALSE(exists(output_directory));
}

TEST_F(InputDirectory, RejectsMaskDirectoryWithoutMasks) {
  RenderImages(2, 80);
  options.masks = directory / "scene";
  EXPECT_THAT(GetRunError(), HasSubstr("contains no mask"));
}

TEST_F(InputDirectory, RejectsMaskOfDifferentSize) {
  RenderImages(2, 80);
  options.masks = image_directory;
  WritePng(image_directory / "0001.mask.png", ColorImage(40, 30, {}));
  EXPECT_THAT(GetRunError(), HasSubstr("0001.mask.png is 40x30"));
}

TEST(Masks, DecodesSixteenBitMaskOfZerosAndOnes) {
  const TempDirectory directory;
  MultibandImage mask{{GrayImage(4, 2, 1)}, 16};
  mask.bands[0](3, 1) = 0;
  WriteTiff(directory / "mask.tif", mask);
  const Image<uint8_t> binary_mask =
      BinarizeMask(DecodeMask({.size = {4, 2}, .mask_path = directory / "mask.tif"}, {4, 2}));
  EXPECT_THAT(std::vector(binary_mask.begin(), binary_mask.end()),
              ElementsAre(1, 1, 1, 1, 1, 1, 1, 0));
}

}  // namespace
}  // namespace relievo
