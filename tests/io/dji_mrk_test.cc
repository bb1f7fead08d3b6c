#include "relievo/io/dji_mrk.h"

#include <format>
#include <map>
#include <string>

#include "tests/support/files.h"

namespace relievo {
namespace {

// Exposures are 33 m apart along a meridian, and each flight has its own longitude.
class DjiMrk : public testing::Test {
 protected:
  static Eigen::Vector3d GetExposurePosition(int flight_index, int number) {
    return {15 + flight_index / 256.0, 45 + number * 0.0003, 100};
  }
  static std::string FormatMrkRow(int flight_index, int number, int flag = 50) {
    const Eigen::Vector3d position = GetExposurePosition(flight_index, number);
    return std::format(
        "{}\t271041.743178\t[2097]\t    -4,N\t   -15,E\t   194,V\t{},Lat\t{},Lon\t{},Ellh\t"
        "0.012, 0.010, 0.025\t{},Q\r\n",
        number, position.y(), position.x(), position.z(), flag);
  }
  void WriteFlightLog(const Path& relative_path, int flight_index) {
    std::string text;
    for (int number = 1; number <= 5; ++number) text += FormatMrkRow(flight_index, number);
    WriteTextFile(directory_ / relative_path, text);
  }
  void AddTaggedImage(const std::string& name, int flight_index, int number) {
    images_[name].gnss = {GetExposurePosition(flight_index, number)};
  }
  GeolocationFile ReadLogs(const Path& relative_path) {
    return ReadDjiMrkFiles(directory_ / relative_path, images_, progress_);
  }

  const TempDirectory directory_;
  std::map<std::string, AcquisitionTags> images_;
  RecordingProgress progress_;
};

TEST_F(DjiMrk, ReadsCameraPositionsAndAccuraciesByFlag) {
  WriteTextFile(directory_ / "a.MRK", FormatMrkRow(0, 1) + FormatMrkRow(0, 2, 16) +
                                          FormatMrkRow(0, 3, 0) + FormatMrkRow(0, 4));
  images_ = {
      {"DJI_20240501120000_0001_V.JPG", {}}, {"100_0007_0002.JPG", {}}, {"DJI_0003.JPG", {}}};
  const GeolocationFile file = ReadLogs("a.MRK");
  EXPECT_EQ(file.declaration.crs.value().text, "EPSG:4979");
  ASSERT_EQ(file.rows.size(), 2);
  const GnssPosition& fixed = file.rows.at("DJI_20240501120000_0001_V.JPG").gnss;
  EXPECT_EQ(fixed.position, GetExposurePosition(0, 1));
  EXPECT_EQ(fixed.horizontal_stddev_m, 0.024);
  EXPECT_EQ(fixed.vertical_stddev_m, 0.05);
  EXPECT_EQ(file.rows.at("100_0007_0002.JPG").gnss.horizontal_stddev_m, 0);
  EXPECT_THAT(progress_.warnings, testing::ElementsAre(testing::EndsWith("for DJI_0003.JPG")));
}

TEST_F(DjiMrk, TellsFlightsApartByNameDirectoryOrPosition) {
  WriteFlightLog("100_0001_Timestamp.MRK", 0);
  WriteFlightLog("second/DJI_2024_Timestamp.MRK", 1);
  images_ = {{"100_0001_0002.JPG", {}}, {"second/DJI_0003.JPG", {}}};
  AddTaggedImage("merged_0004.JPG", 1, 4);
  const GeolocationFile file = ReadLogs("");
  EXPECT_EQ(file.rows.at("100_0001_0002.JPG").gnss.position, GetExposurePosition(0, 2));
  EXPECT_EQ(file.rows.at("second/DJI_0003.JPG").gnss.position, GetExposurePosition(1, 3));
  EXPECT_EQ(file.rows.at("merged_0004.JPG").gnss.position, GetExposurePosition(1, 4));
  images_["merged_0005.JPG"] = {};
  EXPECT_THAT(GetErrorMessage([&] { ReadLogs(""); }), testing::HasSubstr("matches a row of both"));
}

TEST_F(DjiMrk, SkipsImagesOfAnotherFlight) {
  WriteFlightLog("a.mrk", 0);
  AddTaggedImage("x/DJI_0001.JPG", 0, 1);
  AddTaggedImage("y/DJI_0001.JPG", 1, 1);
  EXPECT_THAT(ReadLogs("a.mrk").rows, testing::ElementsAre(testing::Key("x/DJI_0001.JPG")));
}

TEST_F(DjiMrk, AssignsRowsToRenamedImagesInCaptureOrder) {
  WriteFlightLog("a.MRK", 0);
  for (int i = 0; i < 5; ++i) AddTaggedImage(std::format("{:04}.jpg", i), 0, i + 1);
  EXPECT_EQ(ReadLogs("a.MRK").rows.at("0001.jpg").gnss.position, GetExposurePosition(0, 2));
}

TEST_F(DjiMrk, RejectsLogOfOtherImagesAndTruncatedRow) {
  WriteFlightLog("a.MRK", 0);
  for (int number = 1; number <= 3; ++number)
    AddTaggedImage(std::format("DJI_{:04}.JPG", number), number, number);
  EXPECT_THAT(GetErrorMessage([&] { ReadLogs("a.MRK"); }), testing::HasSubstr("another flight"));
  WriteTextFile(directory_ / "a.MRK", FormatMrkRow(0, 1) + FormatMrkRow(0, 2).substr(0, 30));
  EXPECT_THAT(GetErrorMessage([&] { ReadLogs("a.MRK"); }),
              testing::HasSubstr("line 2: missing field: latitude"));
}

}  // namespace
}  // namespace relievo
