#include <nlohmann/json.hpp>

#include "relievo/io/colmap.h"
#include "tests/pipeline/synthetic_run.h"

namespace relievo {
namespace {

class CameraOptions : public SyntheticRun {
 protected:
  CameraOptions() { options = {.until = Phase::kSparse}; }

  void RenderStereoWalk() {
    WriteSyntheticWalk(directory / "scene",
                       {.is_indoor = true,
                        .frame_count = 4,
                        .angular_step_deg = 5,
                        .heading_deg = 60,
                        .width = 400,
                        .rig_layout = RigLayout::kStereo},
                       /*has_camera_tags=*/true, progress);
  }
  nlohmann::json ReadReport() const {
    return nlohmann::json::parse(ReadFile(output_directory / "report.json"));
  }
};

TEST_F(CameraOptions, RigWithBaselineGivesFramesAndMetricScale) {
  RenderStereoWalk();
  options.mapping.rig_path = directory / "scene/rig_with_poses.json";
  RunReconstruction();
  const auto measure_path_length = [](const SparseModel& model) {
    const auto image_ids = model.GetImageIdsByName();
    return (model.images.at(image_ids.at("cam0/0000.jpg")).cam_from_world.Center() -
            model.images.at(image_ids.at("cam1/0003.jpg")).cam_from_world.Center())
        .norm();
  };
  const SparseModel model = ReadColmapModel(output_directory);
  EXPECT_EQ(model.rigs.size(), 1);
  EXPECT_EQ(model.frames.size(), 4);
  EXPECT_NEAR(
      measure_path_length(model) / measure_path_length(ReadColmapModel(ground_truth_directory)), 1,
      0.02);
}

TEST_F(CameraOptions, RigErrorsNameThePrefix) {
  RenderStereoWalk();
  options.mapping.rig_path = directory / "rig.json";
  const auto get_error = [&](std::string_view second_prefix) {
    WriteTextFile(
        *options.mapping.rig_path,
        std::format(
            R"([{{"cameras": [{{"image_prefix": "cam0/", "ref_sensor": true}}, {{"image_prefix": "{}"}}]}}])",
            second_prefix));
    return GetRunError();
  };
  EXPECT_THAT(get_error("right/"),
              testing::HasSubstr("no image name starts with the image_prefix 'right/'"));
  EXPECT_THAT(get_error("cam1"), testing::HasSubstr("same name after their image_prefix"));
}

TEST_F(CameraOptions, FocalLengthIsHeldConstantAndHasNoStddev) {
  RenderImages(5, 400);
  RunReconstruction();
  EXPECT_GT(ReadReport()["cameras"][0]["stddevs"]["focal_length_px"], 0);
  options.mapping.focal_length_px = 383;
  RunReconstruction();
  const nlohmann::json camera = ReadReport()["cameras"][0];
  EXPECT_EQ(camera["parameters"][0], 383);
  EXPECT_EQ(camera["stddevs"]["focal_length_px"], 0);
}

TEST_F(CameraOptions, CameraModelOverridesTheSelection) {
  RenderImages(5, 400);
  options.mapping.camera_model = CameraModelChoice::kFisheye;
  RunReconstruction();
  EXPECT_EQ(ReadReport()["cameras"][0]["model"], "OPENCV_FISHEYE");
}

TEST_F(CameraOptions, FixedReadoutTimeIsStoredAndNeedsTimestamps) {
  options.mapping.rolling_shutter_ms = 20;
  RenderImages(3, 200);
  EXPECT_THAT(GetRunError(), testing::HasSubstr("has no capture time"));

  WriteSyntheticSurvey(directory / "survey",
                       {.strip_count = 2, .images_per_strip = 3, .width = 320}, progress);
  image_directory = directory / "survey/images";
  RunReconstruction();
  for (const auto& [image_id, image] : ReadColmapModel(output_directory).images) {
    ASSERT_TRUE(image.shutter_motion) << image.name;
    EXPECT_DOUBLE_EQ(image.shutter_motion->readout_time_s, 0.02);
  }
}

TEST_F(CameraOptions, KnownCamerasExcludeThem) {
  RenderImages(2, 200);
  options.cameras = ground_truth_directory;
  options.mapping.focal_length_px = 200;
  EXPECT_THAT(GetRunError(),
              testing::HasSubstr("cannot be combined with --camera-model, --focal-length"));
}

}  // namespace
}  // namespace relievo
