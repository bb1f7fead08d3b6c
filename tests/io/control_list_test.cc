#include "relievo/io/control_list.h"

#include <cmath>
#include <format>
#include <string>
#include <vector>

#include "pipeline/input/control_accuracy.h"
#include "pipeline/input/control_crs.h"
#include "relievo/geo/crs_disambiguation.h"
#include "relievo/synth/random.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

using testing::HasSubstr;

// The first point of each list is at 500012.31, 5000120.77 in UTM zone 33N.
class ControlLists : public testing::Test {
 protected:
  ControlList ParseList(std::string_view text) {
    return ParseControlList(text, "list.csv", image_sizes_, progress_);
  }
  ControlList ResolveList(std::string_view text) {
    ControlList list = ParseList(text);
    crs_ = ResolveControlCrs(list, crs_option_, gnss_center_, progress_);
    return list;
  }
  std::string GetListError(std::string_view text) {
    return GetErrorMessage([&] { ResolveList(text); });
  }

  const Eigen::Vector3d position_{500012.31, 5000120.77, 201.35};
  const ImageSizeMap image_sizes_ = {{"a.JPG", {400, 300}}, {"day 2/b, 1.jpg", {400, 300}}};
  std::optional<std::string> crs_option_;
  std::optional<Eigen::Vector3d> gnss_center_;
  Crs crs_;
  RecordingProgress progress_;
};

TEST_F(ControlLists, ReadsTablesAndPointFiles) {
  crs_option_ = "EPSG:32633";
  for (const char* text :
       {"label,X [m],Y [m],Z [m],Accuracy Horz [m],Accuracy Vert [m]\n"
        "GCP 1,500012.31,5000120.77,201.35,0.02,0.03",
        "GCP 1,500012.31,5000120.77,201.35,0.02,0.03",
        "GCP 1,5000120.77,500012.31,201.35,\"nail, red\"",
        "GCP 1,17,5000120.77,500012.31,201.35\nTotal,17,1.5,2.5,3.5",
        "GCP 1 500012.31 5000120.77 201.35 nail in curb", "500012.31\t5000120.77\t201.35\tGCP 1",
        "Job 12, May 2024\n\nPunkt;Hochwert;Rechtswert;Höhe (m)\n\"GCP 1\";5000120,77;500 "
        "012,31;201,35;\n;;;",
        "Point,Northing,Easting,Elevation,Note\nGCP "
        "1,\"5,000,120.77\",\"500,012.31\",201.35,\"a\nb\"",
        "ID,Name,Height,Elevation,E,N\n7,GCP 1,2.0,201.35,500012.31,5000120.77",
        "P,N,E,Z,D\nGCP 1\t5000120.77\t\t500012.31\t201.35\tnail"}) {
    SCOPED_TRACE(text);
    const ControlList list = ResolveList(text);
    ASSERT_EQ(list.markers.size(), 1);
    EXPECT_EQ(list.markers[0].label, "GCP 1");
    EXPECT_EQ(list.markers[0].position, position_);
    EXPECT_THAT(list.markers[0].observations, testing::IsEmpty());
  }
  EXPECT_THAT(progress_.warnings, testing::IsEmpty());
}

TEST_F(ControlLists, ReadsUtf16) {
  const std::u16string text = u"\uFEFFName\tX\tY\tZ\r\nSüd\t500012.31\t5000120.77\t201.35\r\n";
  const Marker marker =
      ParseList({reinterpret_cast<const char*>(text.data()), 2 * text.size()}).markers.at(0);
  EXPECT_EQ(marker.label, "Süd");
  EXPECT_EQ(marker.position, position_);
}

TEST_F(ControlLists, ReadsMetashapeExport) {
  const ControlList list = ResolveList(std::format(
      "# CoordinateSystem: {}\n"
      "#Label,Enable,X/Easting,Y/Northing,Z/Altitude,Accuracy_X/Y/Z_(m),Error_(m),X_error,X_est\n"
      "target 1,1,500012.31,5000120.77,201.35,0.01/0.04,0.1,0.1,500012.4\n"
      "target 2,0,500020,5000130,202,0.005,,,\npoint 3,1,,,,0.005,,,500001\n#Total "
      "error,,,,,,0.1\n",
      ParseCrsCandidates("EPSG:32633")[0].wkt));
  EXPECT_EQ(crs_.code, "EPSG:32633");
  ASSERT_EQ(list.markers.size(), 2);
  EXPECT_EQ(list.markers[0].position, position_);
  EXPECT_EQ(list.markers[0].role, Marker::Role::kGcp);
  EXPECT_EQ(list.markers[1].role, Marker::Role::kCheckpoint);
  EXPECT_EQ(list.stddevs[0], Eigen::Vector2d(0.01, 0.04));
  EXPECT_THAT(progress_.warnings,
              testing::ElementsAre(HasSubstr("without coordinates, in line 5")));
}

TEST_F(ControlLists, ReadsEmlidExport) {
  const Eigen::Vector3d wgs84 = ToWgs84(ParseCrsCandidates("EPSG:32633")[0], position_);
  const auto resolve = [&](std::string_view grid_cells, std::string_view crs_name) {
    return ResolveList(std::format(
        "Name,Code,Easting,Northing,Elevation,Description,Longitude,Latitude,Ellipsoidal height,"
        "Easting RMS,Northing RMS,Elevation RMS,Lateral RMS,Antenna height,Base latitude,CS name\n"
        "1,,{},checkerboard,{:.9f},{:.9f},246.5,0.011,0.012,0.02,0.016,1.934,45.2,{}\n",
        grid_cells, wgs84.x(), wgs84.y(), crs_name));
  };
  constexpr std::string_view kGridCells = "500012.31,5000120.77,201.35";
  const ControlList list = resolve(kGridCells, "ETRS89 / UTM zone 33N + EGM96 height");
  EXPECT_EQ(crs_.name, "ETRS89 / UTM zone 33N + EGM96 height");
  EXPECT_EQ(list.markers.at(0).position, position_);
  EXPECT_EQ(list.markers[0].role, Marker::Role::kGcp);
  EXPECT_EQ(list.stddevs[0], Eigen::Vector2d(0.012, 0.02));

  EXPECT_EQ(resolve(",,", "Global CS").markers.at(0).position.z(), 246.5);
  EXPECT_EQ(crs_.code, "EPSG:4979");

  crs_option_ = "EPSG:3765";  // The geographic columns show that this is only the output CRS.
  resolve(kGridCells, "");
  EXPECT_EQ(crs_.code, "EPSG:32633");
}

TEST_F(ControlLists, ConvertsFeet) {
  const ControlList list = ResolveList(
      "Name,Easting,Northing,Elevation,Easting RMS,CS name\nA,3114000.1,10070000.2,500,0.1,"
      "NAD83(2011) / Texas Central (ftUS) + NAVD88(GEOID18) height (ftUS)");
  EXPECT_EQ(crs_.height_datum, HeightDatum::kGeoid);
  EXPECT_EQ(list.markers.at(0).position.z(), 500);
  EXPECT_NEAR(list.stddevs[0].x(), 0.03048, 1e-6);
  EXPECT_DOUBLE_EQ(ResolveList("Name,Lat,Lon,Alt (ft)\nA,45,15,100").markers.at(0).position.z(),
                   30.48);
  EXPECT_THAT(GetListError("LOCAL\nName,X (ft),Y (ft)\nA,1,2"), HasSubstr("unit of 0.3048 m"));
}

TEST_F(ControlLists, ReadsSexagesimalAngles) {
  const Eigen::Vector3d position =
      ResolveList("point name,latitude,longitude\nA,34°24'36\"N,W 119 52 48,")
          .markers.at(0)
          .position;
  EXPECT_NEAR(position.x(), -119.88, 1e-12);
  EXPECT_NEAR(position.y(), 34.41, 1e-12);
  EXPECT_TRUE(std::isnan(position.z()));
}

TEST_F(ControlLists, ResolvesAxisOrderByEvidence) {
  constexpr std::string_view kPix4dList = "A,45.154,15.001,201.35\nB,45.155,15.002,202";
  EXPECT_THAT(GetListError(kPix4dList), HasSubstr("does not declare a coordinate system"));
  crs_option_ = "EPSG:4326";
  EXPECT_THAT(GetListError(kPix4dList), HasSubstr("axis order is ambiguous"));
  EXPECT_EQ(ResolveList("A -119.88 34.41 0").markers.at(0).position.x(), -119.88);
  EXPECT_THAT(GetListError("LOCAL\n1,100.5,200.5,10.5,nail"), HasSubstr("axis order is ambiguous"));

  gnss_center_ = {15, 45.15, 300};
  crs_option_ = "EPSG:32633";
  EXPECT_EQ(ResolveList(kPix4dList).markers.at(0).position.x(), 15.001);
  EXPECT_EQ(crs_.code, "EPSG:4326");
  crs_option_.reset();
  EXPECT_THAT(GetListError("1,5000120.77,500012.31,201.35"),
              HasSubstr("match the images in EPSG:32633"));
  EXPECT_THAT(progress_.warnings, testing::IsEmpty());
}

TEST_F(ControlLists, ReadsRolesAndOptionalMarks) {
  const ControlList list = ParseList(
      "Name,Type,X,Y,Z,Image,x,y\nA,GCP,1,2,3,a.JPG,10,20\nA,GCP,1,2,3,\"b, 1.jpg\",30,40\n"
      "B,CP,4,5,6,,,\nB,GCP,7,8,9,,,");
  ASSERT_EQ(list.markers.size(), 3);
  EXPECT_EQ(list.markers[0].observations.at(1).pixel, Eigen::Vector2d(30.5, 40.5));
  EXPECT_EQ(list.markers[1].role, Marker::Role::kCheckpoint);
  EXPECT_NE(list.markers[1].label, list.markers[2].label);
  EXPECT_EQ(ParseList("1,100.5,200.5,10.5,CP").markers.at(0).role, Marker::Role::kGcp);
}

TEST_F(ControlLists, ReportsLineAndCauseOfInvalidRow) {
  EXPECT_THAT(GetListError("Name,X,Y,Z\nA,1,2,3\nB,4,five,6"),
              HasSubstr("line 3: 'five' is not a valid Y"));
  EXPECT_THAT(GetListError("Name,X,Y,Z\nA,1,5,2,5,3,5"),
              HasSubstr("line 2: the field count differs"));
  EXPECT_THAT(GetListError("Name,X,Y,Role\nA,1,2,spare"), HasSubstr("'spare' is not a role"));
  EXPECT_THAT(GetListError("Name,X,Y\nB,1,2\n\"A,1,2"), HasSubstr("line 3: a quote is not closed"));
  EXPECT_THAT(GetListError("Name,X,Y,EPSG\nA,1,2,32633\nB,3,4,32632"),
              HasSubstr("line 3: the coordinate system"));
  EXPECT_THAT(GetListError("Name,X,Y,Z\n"), HasSubstr("has no data rows"));
}

TEST_F(ControlLists, AppliesStatedAccuracy) {
  const std::string rows =
      "LOCAL\nName,X,Y,HRMS,VRMS\nA,1,1,0.04,0.1\nB,2,1,0.04,0.1\nC,3,2,0.01,0.01\n";
  ControlList list = ResolveList(rows + "D,4,5,0.9,1.5\nE,5,6,0.04,0.1");
  EXPECT_EQ(ApplyStatedAccuracy(0.02, list, progress_), Eigen::Vector2d(0.04, 0.1));
  EXPECT_EQ(list.markers.size(), 4);
  EXPECT_THAT(progress_.warnings, testing::ElementsAre(testing::EndsWith(": D")));
  EXPECT_EQ(ApplyStatedAccuracy(1, list, progress_), Eigen::Vector2d(1, 1.5));
}

TEST_F(ControlLists, WrittenFilesRoundTrip) {
  const std::vector<std::string> labels = {"GCP 1", "chk", "a,b\t\"c\"\n", "# 7",
                                           "12",    "Süd", "bar"};
  SeededRandom random(3);
  std::vector<Marker> markers;
  for (int i = 0; i < 40; ++i) {
    const Eigen::Vector2d pixel(random.SampleInt(0, 3000) / 8.0, random.SampleInt(0, 2000) / 8.0);
    markers.push_back(
        {std::format("{}{}", labels[i % labels.size()], i),
         random.SampleBernoulli(0.5) ? Marker::Role::kGcp : Marker::Role::kCheckpoint,
         {random.SampleUniform(-1e6, 1e6), random.SampleUniform(0, 1e7), i % 5 == 0 ? NAN : i},
         {{"a.JPG", pixel}, {"day 2/b, 1.jpg", pixel}}});
  }
  const ControlList list = ParseList(FormatGcpFile("EPSG:32633", markers));
  EXPECT_EQ(list.declaration.crs.value().text, "EPSG:32633");
  ASSERT_EQ(list.markers.size(), markers.size());
  for (size_t i = 0; i < markers.size(); ++i) {
    EXPECT_EQ(list.markers[i].label, GetGcpFileLabel(markers[i]));
    EXPECT_EQ(list.markers[i].role, markers[i].role);
    EXPECT_EQ(list.markers[i].position.head<2>(), markers[i].position.head<2>());
    EXPECT_EQ(list.markers[i].observations.at(1).pixel, markers[i].observations[1].pixel);
  }

  const TempDirectory directory;
  const std::vector<ScaleBar> bars = {{0, 2, 0.5, 0.002}, {4, 6, 2, 0.001}};
  WriteTextFile(directory / "bars.txt", FormatScaleBarFile(markers, bars));
  std::vector<Marker> endpoints;
  const std::vector<ScaleBar> read_bars =
      ReadScaleBars(directory / "bars.txt", image_sizes_, endpoints, progress_);
  ASSERT_EQ(read_bars.size(), 2);
  EXPECT_EQ(read_bars[0].stddev_m, 0.002);
  EXPECT_EQ(endpoints.at(read_bars[0].second_marker_index).observations.at(0).pixel,
            markers[2].observations[0].pixel);
}

TEST_F(ControlLists, ThrowsOrReturnsFinitePointsForCorruptTable) {
  constexpr std::string_view kReplacementCharacters = " \t,;\"\n#.-e9/(";
  SeededRandom random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    std::string text = std::string(trial % 2 == 0 ? "Name,X,Y,Z,Accuracy,Code\n" : "") +
                       "A,15.5,45.1,3,0.1/0.2,CHK\n\"B 2\",15.6,45.2,4,0.1,\n";
    for (int i = 0; i < 4; ++i) {
      text[random.SampleInt(0, text.size() - 1)] =
          kReplacementCharacters[random.SampleInt(0, kReplacementCharacters.size() - 1)];
    }
    GetErrorMessage([&] {
      const ControlList list = ParseList(text);
      EXPECT_EQ(list.markers.size(), list.stddevs.size());
      for (const Marker& marker : list.markers) EXPECT_TRUE(marker.position.head<2>().allFinite());
    });
  }
}

}  // namespace
}  // namespace relievo
