#include "relievo/io/calibration.h"

#include <array>

#include "tests/support/files.h"

namespace relievo {
namespace {

using testing::HasSubstr;

StereoCalibration ParseCalibration(std::string_view text) {
  const TempDirectory directory;
  WriteTextFile(directory / "calib.txt", text);
  return ReadStereoCalibration(directory / "calib.txt");
}

std::string GetCalibrationError(std::string_view text) {
  return GetErrorMessage([&] { ParseCalibration(text); });
}

TEST(StereoCalibration, AcceptsFormattingVariants) {
  for (const char* text :
       {"cam0=[1500 0 199; 0 1500 187; 0 0 1]\ndoffs=52\nbaseline=80\nndisp=64\n",
        "\xEF\xBB\xBFMy rig\r\n\r\nBaseline = 80.0\r\nCAM1=[1500 0 251;0 1500 187;0 0 1]\r\n"
        "cam0\t[1.5e3 0 199 ; 0 1500 187 ; 0 0 1]"}) {
    const StereoCalibration calibration = ParseCalibration(text);
    EXPECT_THAT((std::array{calibration.focal_length_px, calibration.cx, calibration.cy,
                            calibration.disparity_offset_px, calibration.baseline}),
                testing::ElementsAre(1500, 199, 187, 52, 80));
  }
}

TEST(StereoCalibration, ReportsCauseOfInvalidInput) {
  EXPECT_THAT(GetCalibrationError("doffs=0\nbaseline=80,5\n"),
              HasSubstr("calib.txt, line 2: '80,5'"));
  EXPECT_THAT(GetCalibrationError("baseline=1 200\n"), HasSubstr("too many fields"));
  EXPECT_THAT(GetCalibrationError("baseline=0\n"), HasSubstr("positive"));
  EXPECT_THAT(GetCalibrationError("doffs=0\nbaseline=80\n"), HasSubstr("must have lines for cam0"));
}

}  // namespace
}  // namespace relievo
