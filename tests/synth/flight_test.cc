#include <sstream>

#include "relievo/io/exif.h"
#include "relievo/pipeline/demo.h"
#include "relievo/synth/town.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

SurveySceneOptions GetMovingSurveyOptions(double readout_time_s, bool is_heading_constant = false) {
  return {.seed = 3,
          .strip_count = 2,
          .images_per_strip = 4,
          .flight_motion = {.speed_m_per_s = 10,
                            .readout_time_s = readout_time_s,
                            .is_heading_constant = is_heading_constant}};
}

TEST(SyntheticFlight, PosesDoNotDependOnReadoutTime) {
  const SparseModel rolling =
      GenerateTrajectory(GetMovingSurveyOptions(0.03).GetTrajectoryOptions());
  for (const auto& [image_id, image] :
       GenerateTrajectory(GetMovingSurveyOptions(0).GetTrajectoryOptions()).images) {
    EXPECT_FALSE(image.shutter_motion);
    EXPECT_EQ(image.cam_from_world.translation,
              rolling.images.at(image_id).cam_from_world.translation);
  }
}

TEST(SyntheticFlight, ShutterMotionAndTimestampsMatchSpeed) {
  for (const bool is_heading_constant : {false, true}) {
    const SurveySceneOptions options = GetMovingSurveyOptions(0.03, is_heading_constant);
    const SparseModel model = GenerateTrajectory(options.GetTrajectoryOptions());
    const auto tags = SimulateImageTags(options, model);
    // One image of each strip, with its successor.
    for (const uint32_t image_id : {2U, 6U}) {
      const RegisteredImage& image = model.images.at(image_id);
      const Eigen::Vector3d velocity_in_cam =
          image.cam_from_world * model.images.at(image_id + 1).cam_from_world.Center() /
          (tags.at(image_id + 1).timestamp_s - tags.at(image_id).timestamp_s);
      const Eigen::Vector3d translation = image.shutter_motion.value().translation;
      EXPECT_NEAR(velocity_in_cam.norm(), 10, 1e-3);
      EXPECT_LT((translation / 0.03 - velocity_in_cam).norm(), 1.5);
      // The top of the image leads, except on the return strip with a constant heading.
      EXPECT_EQ(translation.y() > 0, is_heading_constant && image_id == 6);
    }
  }
}

TEST(SyntheticFlight, MarksFollowRollingShutter) {
  const SurveySceneOptions options = GetMovingSurveyOptions(0.1);
  const SparseModel model = GenerateTrajectory(options.GetTrajectoryOptions());
  const Town town(options.seed, options.GetSceneOptions().town_size_m);
  const Camera& camera = model.cameras.at(1);
  std::istringstream rows(SimulateGcpFile(options, model));
  std::string image_name, label;
  std::getline(rows, label);
  double coordinate = 0, max_shutter_shift_px = 0;
  Eigen::Vector2d mark;
  while (rows >> coordinate >> coordinate >> coordinate >> mark.x() >> mark.y() >> image_name >>
         label) {
    const RegisteredImage& image = model.images.at(model.GetImageIdsByName().at(image_name));
    const Eigen::Vector3d point =
        image.cam_from_world * town.marker_positions.at(label.back() - '1');
    mark.array() += 0.5;
    const Eigen::Vector3d point_in_row =
        image.shutter_motion.value().ToRowFrame(point, mark.y() / camera.height - 0.5);
    EXPECT_LT((GetIntrinsics(camera).ProjectPoint(point_in_row) - mark).norm(), 0.7);
    max_shutter_shift_px =
        std::max(max_shutter_shift_px, (GetIntrinsics(camera).ProjectPoint(point) - mark).norm());
  }
  EXPECT_GT(max_shutter_shift_px, 3);
}

TEST(SyntheticFlight, StoresFractionalTimestamps) {
  const TempDirectory directory;
  SurveySceneOptions options = GetMovingSurveyOptions(0.03);
  options.width = 16;
  Progress silent_progress;
  WriteSyntheticSurvey(directory / "survey", options, silent_progress);
  const auto tags = SimulateImageTags(options, GenerateTrajectory(options.GetTrajectoryOptions()));
  EXPECT_NEAR(
      ReadTags(directory / "survey/images/0001.jpg", {16, 12}).acquisition.timestamp_s.value(),
      tags.at(2).timestamp_s, 1e-3);
}

}  // namespace
}  // namespace relievo
