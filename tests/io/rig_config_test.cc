#include "relievo/io/rig_config.h"

#include <array>
#include <random>

#include "relievo/core/text.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

using testing::HasSubstr;

constexpr const char* kTwoRigsJson = R"([
  {"cameras": [
    {"image_prefix": "left/",
     "cam_from_rig_rotation": [0.7071, 0, 0.7071, 0],
     "cam_from_rig_translation": [0.5, 0, -2],
     "camera_model_name": "PINHOLE",
     "camera_params": [500, 510, 320, 240]},
    {"image_prefix": "front/", "ref_sensor": true},
    {"image_prefix": "right/", "ref_sensor": false}]},
  {"cameras": [{"image_prefix": "other/", "ref_sensor": true}]}
])";

std::vector<RigConfig> ParseRigConfigs(std::string_view text) {
  const TempDirectory directory;
  WriteTextFile(directory / "rig.json", text);
  return ReadRigConfigs(directory / "rig.json");
}

TEST(RigConfig, ReadsPosesAndCalibrationsWithReferenceFirst) {
  const std::vector<RigConfig> rigs = ParseRigConfigs(kTwoRigsJson);
  ASSERT_EQ(rigs.size(), 2);
  const std::vector<RigCameraConfig>& cameras = rigs[0].cameras;
  ASSERT_EQ(cameras.size(), 3);
  EXPECT_EQ(cameras[0].image_prefix, "front/");
  EXPECT_EQ(cameras[0].cam_from_rig.value() * Eigen::Vector3d(1, 2, 3), Eigen::Vector3d(1, 2, 3));
  // A rotation of 90 degrees about y maps z to x.
  EXPECT_TRUE((cameras[1].cam_from_rig.value() * Eigen::Vector3d(0, 0, 1))
                  .isApprox(Eigen::Vector3d(1.5, 0, -2)));
  EXPECT_EQ(cameras[1].camera, (Camera{CameraModel::kPinhole, 0, 0, {500, 510, 320, 240}}));
  EXPECT_EQ(cameras[2].image_prefix, "right/");
  EXPECT_FALSE(cameras[2].cam_from_rig || cameras[2].camera);
}

TEST(RigConfig, AcceptsByteOrderMarkAndCrlf) {
  EXPECT_EQ(
      ParseRigConfigs("\xEF\xBB\xBF" + JoinValues(SplitFields(kTwoRigsJson, "\n"), "\r\n")).size(),
      2);
}

TEST(RigConfig, ErrorsNameFileLocationAndCause) {
  // The text to replace, its replacement, and the expected message.
  const std::vector<std::array<const char*, 3>> cases = {
      {"-2],", "-2]", "rig.json is not valid JSON: parse error at line 6"},
      {"-2]", "1e999]", "rig.json is not valid JSON: number overflow"},
      {"\"cameras\"", "\"sensors\"", "rig.json, rig 1: expected an object with the array"},
      {"true", "false", "rig 1: 0 cameras have \"ref_sensor\": true"},
      {"false", "true", "rig 1: 2 cameras have \"ref_sensor\": true"},
      {"false", "0", "camera 3: ref_sensor must be true or false"},
      {"other/", "left/", "rig 2, camera 1: image_prefix 'left/' is used twice"},
      {"image_prefix", "prefix", "rig 1, camera 1: image_prefix is missing"},
      {"0.7071, 0, ", "", "cam_from_rig_rotation must be an array of 4 numbers (w, x, y, z)"},
      {"0.7071, 0, 0.7071", "0, 0, 90", "cam_from_rig_rotation has the norm 90"},
      {"_translation", "_position", "cam_from_rig_rotation requires cam_from_rig_translation"},
      {"\"left/\",", "\"left/\", \"ref_sensor\": true,", "cam_from_rig must be the identity"},
      {"PINHOLE", "BROWN", "camera_model_name 'BROWN' is not a COLMAP camera model"},
      {"PINHOLE", "OPENCV", "camera_params must be an array of 8 numbers"},
      {"510", "-510", "camera 1: a camera's focal length is -510 px"}};
  for (const auto& [pattern, replacement, expected_message] : cases) {
    const std::string text = ReplaceFirst(kTwoRigsJson, pattern, replacement);
    EXPECT_THAT(GetErrorMessage([&] { ParseRigConfigs(text); }), HasSubstr(expected_message));
  }
  for (const char* text : {"[]", "{}"})
    EXPECT_THAT(GetErrorMessage([&] { ParseRigConfigs(text); }), HasSubstr("at least one rig"));
}

TEST(RigConfig, CorruptFileIsReadOrNamedInError) {
  std::mt19937 random(18);  // NOLINT(*-random-generator-seed): the test must be reproducible.
  for (int trial = 0; trial < 300; ++trial) {
    std::string text = kTwoRigsJson;
    text.replace(random() % text.size(), random() % 8, 1, text[random() % text.size()]);
    EXPECT_THAT(GetErrorMessage([&] { ParseRigConfigs(text); }),
                testing::AnyOf("no error", HasSubstr("rig.json")));
  }
}

}  // namespace
}  // namespace relievo
