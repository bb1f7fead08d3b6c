#include <algorithm>
#include <format>
#include <set>

#include "relievo/core/mirrored_cameras.h"
#include "relievo/io/colmap.h"
#include "relievo/io/exif.h"
#include "tests/io/tagging.h"
#include "tests/pipeline/synthetic_run.h"

namespace relievo {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class MirroredImages : public SyntheticRun {
 protected:
  static constexpr ImageSize kSize{400, 300};
  static constexpr int kImageCount = 5;

  MirroredImages() {
    options.cameras.reset();
    options.until = Phase::kSparse;
    RenderImages({.image_count = kImageCount,
                  .width = kSize.width,
                  .height = kSize.height,
                  .angular_step_deg = 6});
  }

  void FlipStoredRaster(int index, bool is_vertical = false) const {
    const ImageTags tags = ReadTags(GetImagePath(index), kSize);
    ColorImage raster = ReadColorImage(GetImagePath(index));
    FlipHorizontally(raster);
    if (is_vertical) std::ranges::reverse(raster);
    WriteJpeg(GetImagePath(index), raster, 97);
    WriteTags(GetImagePath(index), kSize, tags);
  }

  std::set<std::string> ReadMirroredNames() const {
    SparseModel model = ReadColmapModel(output_directory);
    return DecodeMirroredCameras(model);
  }

  // Returns the RMS error of the camera centers, relative to their spread.
  double MeasurePositionError() const {
    const SparseModel model = ReadColmapModel(output_directory),
                      truth = ReadColmapModel(ground_truth_directory);
    Eigen::Matrix3Xd centers(3, kImageCount), true_centers(3, kImageCount);
    for (int column = 0; const auto& [name, image_id] : truth.GetImageIdsByName()) {
      true_centers.col(column) = truth.images.at(image_id).cam_from_world.Center();
      centers.col(column++) =
          model.images.at(model.GetImageIdsByName().at(name)).cam_from_world.Center();
    }
    const Eigen::Affine3d truth_from_model(Eigen::umeyama(centers, true_centers));
    return (truth_from_model * centers - true_centers).norm() /
           (true_centers.colwise() - true_centers.rowwise().mean()).norm();
  }
};

TEST_F(MirroredImages, RegistersUntaggedFlipsAtTruePositions) {
  FlipStoredRaster(0);
  FlipStoredRaster(3, /*is_vertical=*/true);
  ASSERT_EQ(RunReconstruction().registered_image_count, kImageCount);
  EXPECT_THAT(ReadMirroredNames(), ElementsAre("0000.jpg", "0003.jpg"));
  EXPECT_LT(MeasurePositionError(), 0.01);
  EXPECT_THAT(progress.info_messages, Contains(HasSubstr("others: 0000.jpg, 0003.jpg")));
  EXPECT_THAT(progress.warnings, testing::Not(Contains(HasSubstr("0000.jpg"))));
}

TEST_F(MirroredImages, IgnoresMirrorTagOnUnmodifiedPixels) {
  AddTags(GetImagePath(1), {{"Exif.Image.Orientation", "2"}});
  AddTags(GetImagePath(2), {{"Exif.Image.Orientation", "4"}});
  ASSERT_EQ(RunReconstruction().registered_image_count, kImageCount);
  EXPECT_THAT(ReadMirroredNames(), IsEmpty());
  EXPECT_LT(MeasurePositionError(), 0.01);
}

TEST_F(MirroredImages, ResumeKeepsParityAndCachedMatches) {
  FlipStoredRaster(2);
  RunReconstruction();
  remove_all(output_directory / "sparse");
  RunReconstruction();
  EXPECT_THAT(progress.computed_task_counts, ElementsAre(testing::Key("read")));
  EXPECT_THAT(ReadMirroredNames(), ElementsAre("0002.jpg"));
  options.mapping.mapper = MapperChoice::kGlobal;
  RunReconstruction();
  EXPECT_EQ(progress.computed_task_counts["matching"], 0);
}

TEST_F(MirroredImages, ShardsAgreeOnParity) {
  FlipStoredRaster(2);
  for (const char* shard : {"features:1/1", "matching:1/2", "matching:2/2", "matching:1/2",
                            "matching:2/2", "cameras:1/1"}) {
    options.shard = Shard::Parse(shard);
    RunReconstruction();
  }
  options.shard.reset();
  RunReconstruction();
  EXPECT_EQ(progress.computed_task_counts["matching"], 0);
  EXPECT_THAT(ReadMirroredNames(), ElementsAre("0002.jpg"));
}

TEST_F(MirroredImages, MarkerObservationsReferToStoredRaster) {
  // The scale bar joins two points that are 1 m apart, and only two images observe them.
  const SparseModel truth = ReadColmapModel(ground_truth_directory);
  const auto get_image = [](const SparseModel& model, const char* name) {
    return model.images.at(model.GetImageIdsByName().at(name));
  };
  std::string text;
  for (const auto& [label, x] : {std::pair{"A", 0}, {"B", 1}}) {
    const Eigen::Vector3d point =
        get_image(truth, "0002.jpg").cam_from_world.Inverse() * Eigen::Vector3d(x, 0, 5);
    for (const char* name : {"0000.jpg", "0004.jpg"}) {
      const RegisteredImage image = get_image(truth, name);
      const Eigen::Vector2d pixel = GetIntrinsics(truth.cameras.at(image.camera_id))
                                        .ProjectPoint(image.cam_from_world * point);
      text += std::format("{} {} {} {}\n",
                          image.name == "0004.jpg" ? kSize.width - pixel.x() : pixel.x(), pixel.y(),
                          name, label);
    }
  }
  options.georeference.scale_bars_path = directory / "bars.txt";
  WriteTextFile(directory / "bars.txt", text + "bar A B 1\n");
  FlipStoredRaster(4);
  RunReconstruction();
  const auto measure_baseline = [&](const SparseModel& model) {
    return (get_image(model, "0000.jpg").cam_from_world.Center() -
            get_image(model, "0004.jpg").cam_from_world.Center())
        .norm();
  };
  EXPECT_NEAR(measure_baseline(ReadColmapModel(output_directory)) / measure_baseline(truth), 1,
              0.02);
}

}  // namespace
}  // namespace relievo
