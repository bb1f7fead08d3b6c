#include "relievo/io/survey_files.h"

#include <array>
#include <cmath>
#include <format>

#include "relievo/io/control_list.h"
#include "relievo/synth/random.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

using testing::HasSubstr;

class SurveyFiles : public testing::Test {
 protected:
  ControlList ParseGcpFile(std::string_view text) {
    WriteTextFile(path_, text);
    return ReadControlList(path_, image_sizes_, progress_);
  }
  GeolocationFile ParseGeolocationFile(std::string_view text) {
    WriteTextFile(path_, text);
    return ReadGeolocationFile(path_, image_sizes_, progress_);
  }
  std::vector<ScaleBar> ParseScaleBars(std::string_view text, std::vector<Marker>& markers) {
    WriteTextFile(path_, text);
    return ReadScaleBars(path_, image_sizes_, markers, progress_);
  }
  std::string GetGcpError(std::string_view text) {
    return GetErrorMessage([&] { ParseGcpFile(text); });
  }

  const TempDirectory directory_;
  const Path path_ = directory_ / "list.txt";
  const ImageSizeMap image_sizes_ = {{"a.JPG", {400, 300}},
                                     {"day 2/b 1.jpg", {400, 300}},
                                     {"x/c.jpg", {400, 300}},
                                     {"y/c.jpg", {400, 300}}};
  RecordingProgress progress_;
};

TEST_F(SurveyFiles, AcceptsGcpFormattingVariants) {
  for (const char* text :
       {"EPSG:32633\n500000.5 5000000 NaN 10.5 20 a.JPG CHK-1\n500000.5 5000000 NaN 30 40 day 2/b "
        "1.jpg CHK-1",
        "\xEF\xBB\xBFSite 4\r\n\"EPSG:32633\"\t\r\n\r\n# "
        "note\r\n500000.5\t5000000\tnan\t10.5\t20\tA.jpg\tchk-1\textra\r\n"
        "500000.50\t5000000\tnan\t30\t40\tb 1.JPG\r\n",
        "EPSG:32633,,,,\nX,Y,Z,px,py,image,label\n500000.5,5000000,,10.5,20,a.JPG,CHK-1\n,,,,\n"
        "500000.5, 5000000, , 30, 40, \"C:\\images\\Day 2\\b 1.jpg\", CHK-1\n",
        "EPSG:32633;;\n500000,5;5000000;NaN;10,5;20;a;CHK-1\n500000,5;5000000;NaN;30;40;b "
        "1.jpg;CHK-1\n"}) {
    SCOPED_TRACE(text);
    const ControlList file = ParseGcpFile(text);
    EXPECT_EQ(file.declaration.crs.value().text, "EPSG:32633");
    ASSERT_EQ(file.markers.size(), 1);
    const Marker& marker = file.markers[0];
    EXPECT_EQ(marker.role, Marker::Role::kCheckpoint);
    EXPECT_EQ(marker.position.head<2>(), Eigen::Vector2d(500000.5, 5000000));
    EXPECT_TRUE(std::isnan(marker.position.z()));
    ASSERT_EQ(marker.observations.size(), 2);
    EXPECT_EQ(marker.observations[0].pixel, Eigen::Vector2d(11, 20.5));
    EXPECT_EQ(marker.observations[1].image_name, "day 2/b 1.jpg");
  }
  EXPECT_THAT(progress_.warnings, testing::IsEmpty());
}

TEST_F(SurveyFiles, ReadsLabelsWithSpaces) {
  for (const char* row : {"1 2 3 4 5 a.JPG GCP 1", "1 2 3 4 5 a.JPG GCP 1 # on the road",
                          "1\t2\t3\t4\t5\ta.JPG\tGCP 1\textra", "1,2,3,4,5,a.JPG,GCP 1,extra",
                          "1,5;2;3;4;5;a.JPG;GCP 1;extra", "1 2 3 4 5 b 1.jpg \"GCP 1\" extra"}) {
    EXPECT_EQ(ParseGcpFile(std::string("WGS84\n") + row).markers.at(0).label, "GCP 1") << row;
  }
  EXPECT_EQ(ParseGcpFile("WGS84\n1,2,3,4,5,a.JPG,,extra").markers.at(0).label, "point 1");
}

TEST_F(SurveyFiles, ReadsGcpColumnsInOrderOfHeader) {
  constexpr std::array kNames = {"Easting (m)", "Northing", "Height", "px", "py", "Image", "Label"};
  constexpr std::array kValues = {"500000.5", "5000000", "-7", "10", "20", "b 1.jpg", "CHK 1"};
  std::array<int, 7> order = {0, 1, 2, 3, 4, 5, 6};
  SeededRandom random(1);
  for (int trial = 0; trial < 100; ++trial) {
    std::swap(order[random.SampleInt(0, 6)], order[random.SampleInt(0, 6)]);
    const char delimiter = ",;\t"[trial % 3];
    std::string header, row;
    for (const int index : order) {
      header.append(kNames[index]).push_back(delimiter);
      row.append(kValues[index]).push_back(delimiter);
    }
    SCOPED_TRACE(header);
    const Marker marker =
        ParseGcpFile(std::format("EPSG:32633\n{}\n{}", header, row)).markers.at(0);
    EXPECT_EQ(marker.position, Eigen::Vector3d(500000.5, 5000000, -7));
    EXPECT_EQ(marker.observations.at(0).pixel, Eigen::Vector2d(10.5, 20.5));
    EXPECT_EQ(marker.observations.at(0).image_name, "day 2/b 1.jpg");
    EXPECT_EQ(marker.label, "CHK 1");
  }
}

TEST_F(SurveyFiles, ReadsGeolocationColumnsInOrderOfHeader) {
  for (const std::string rows :
       {"image lat lon alt\na.JPG 45 15 100", "Label,Time,Lat,Lon,Alt\na.JPG,12:30,45,15,100",
        "Image;Lat;Lon;Hoehe\na.JPG;45;15;100", "image name X Y Z\na.JPG 15 45 100"}) {
    EXPECT_EQ(ParseGeolocationFile("WGS84\n" + rows).rows.at("a.JPG").gnss.position,
              Eigen::Vector3d(15, 45, 100))
        << rows;
  }
}

TEST_F(SurveyFiles, ReadsDefaultOrderBelowLinesThatResembleHeader) {
  for (const std::string lines :
       {"+proj=tmerc +lat_0=0 +lon_0=15", "WGS84\n# X Y Z px py name", "WGS84\nX,Y,Z,col,row,Bild",
        "WGS84\nX Y Z Spalte Zeile Bild", "WGS84\nX Y Z px py image label note",
        "WGS84\n# X is the easting, Y the northing"}) {
    const ControlList file = ParseGcpFile(lines + "\n1 2 3 4 5 a.JPG GCP 1\n1 2 3 6 7 x/c.jpg");
    EXPECT_TRUE(file.declaration.crs) << lines;
    EXPECT_EQ(file.markers.at(0).observations.size(), 2) << lines;
    EXPECT_EQ(file.markers[0].label, "GCP 1") << lines;
  }
}

TEST_F(SurveyFiles, ReadsUnknownFirstColumnAsLabel) {
  EXPECT_EQ(ParseGcpFile("WGS84\nPunkt,X,Y,Z,px,py,Image\nCHK1,1,2,3,4,5,a.JPG").markers.at(0).role,
            Marker::Role::kCheckpoint);
}

TEST_F(SurveyFiles, ReadsGeolocationColumnsWithUnknownNamesInDefaultOrder) {
  const GeolocationFile file = ParseGeolocationFile(
      "WGS84\nimage,x,y,z,heading,pitch,roll,q1,q2\na.JPG,15,45,100,90,0,0,0.02,0.05\n");
  const GeolocationFile::Row& row = file.rows.at("a.JPG");
  EXPECT_TRUE(row.world_from_cam);
  EXPECT_EQ(row.gnss.horizontal_stddev_m, 0.02);
  EXPECT_EQ(row.gnss.vertical_stddev_m, 0.05);
}

TEST_F(SurveyFiles, DoesNotReadProjParametersAsColumnNames) {
  const std::string crs_text = "+proj=tmerc +datum=WGS84 +lon_0=15.5 +lat_0=45.5";
  const GeolocationFile file = ParseGeolocationFile(crs_text + "\na.JPG 1.5 2.5 100\n");
  EXPECT_EQ(file.declaration.crs.value().text, crs_text);
  EXPECT_EQ(file.rows.at("a.JPG").gnss.position, Eigen::Vector3d(1.5, 2.5, 100));
}

TEST_F(SurveyFiles, ReadsGeolocationsOfPpkExport) {
  const GeolocationFile file = ParseGeolocationFile(
      "name,time,lat,lon,Ellipsoidal height,omega,phi,kappa,north_acc,east_acc,up_acc\n"
      "a.JPG,2024-03-18 03:17:21,45.1,15.2,98.7,1,2,3,0.01,0.02,0.03\nb 1.jpg,,,,,,,,,,\n");
  EXPECT_EQ(file.declaration.crs.value().text, "EPSG:4979");
  ASSERT_EQ(file.rows.size(), 1);
  const GeolocationFile::Row& row = file.rows.at("a.JPG");
  EXPECT_EQ(row.gnss.position, Eigen::Vector3d(15.2, 45.1, 98.7));
  EXPECT_EQ(row.gnss.horizontal_stddev_m, 0.02);
  EXPECT_EQ(row.gnss.vertical_stddev_m, 0.03);
  EXPECT_FALSE(row.world_from_cam);
}

TEST_F(SurveyFiles, ReadsScaleBarColumnsInOrderOfHeader) {
  std::vector<Marker> markers;
  ParseScaleBars(
      "Label,Image,px,py\nA,a.JPG,1,2\nA,x/c.jpg,3,4\nB,a.JPG,5,6\nB,x/c.jpg,7,8\nbar A B 1",
      markers);
  EXPECT_EQ(markers.at(1).observations.at(1).pixel, Eigen::Vector2d(7.5, 8.5));
}

TEST_F(SurveyFiles, ParsesTypographicNumbers) {
  for (const std::string row : {"a.JPG;500 012,31;5 000 120,77;-3,5",
                                "a.JPG 500\u00A0012.31 5\u202F000\u202F120.77 \u22123.5",
                                "a.JPG 500'012.31 5'000'120.77 -\uFF13.5"}) {
    EXPECT_EQ(ParseGeolocationFile("EPSG:32633\n" + row).rows.at("a.JPG").gnss.position,
              Eigen::Vector3d(500012.31, 5000120.77, -3.5))
        << row;
  }
}

TEST_F(SurveyFiles, MatchesDecomposedAccentsInImageNames) {
  WriteTextFile(path_, "WGS84\nSu\u0308d.jpg 15 45");
  EXPECT_TRUE(ReadGeolocationFile(path_, {{"S\u00FCd.jpg", {4, 3}}}, progress_)
                  .rows.contains("S\u00FCd.jpg"));
}

TEST_F(SurveyFiles, MatchesScaleBarLabelsWithSpaces) {
  std::vector<Marker> markers;
  const std::vector<ScaleBar> scale_bars = ParseScaleBars(
      "bar Target 2 target 1 3 0.5\n1 2 a.JPG Target 1\n3 4 x/c.jpg Target 1\n5 6 a.JPG Target "
      "2\n7 8 x/c.jpg Target 2\n",
      markers);
  ASSERT_EQ(markers.size(), 2);
  EXPECT_EQ(scale_bars.at(0).length_m, 3);
  EXPECT_EQ(markers.at(scale_bars[0].first_marker_index).observations.at(0).pixel.x(), 5.5);
}

TEST_F(SurveyFiles, IgnoresExtraFieldsAfterScaleBarLabels) {
  std::vector<Marker> markers;
  ParseScaleBars("1 2 a.JPG A 0.9\n3 4 x/c.jpg A 0.8\n5 6 a.JPG B\n7 8 x/c.jpg B\nbar A B 1",
                 markers);
  ASSERT_EQ(markers.size(), 2);
  EXPECT_EQ(markers[0].observations.size(), 2);
}

TEST_F(SurveyFiles, ReportsLineAndCauseOfInvalidGcpRow) {
  EXPECT_THAT(GetGcpError("WGS84\n\n1 2 3 4 a.JPG"),
              HasSubstr("line 3: 'a.JPG' is not a valid pixel row"));
  EXPECT_THAT(GetGcpError("WGS84\n#REF! 2 3 4 5 a.JPG"), HasSubstr("'#REF!' is not a valid X"));
  EXPECT_THAT(GetGcpError("WGS84\n1 2 3 4 5 c.jpg"), HasSubstr("matches x/c.jpg and y/c.jpg"));
  EXPECT_THAT(GetGcpError("WGS84\n1 2 3 4 350 a.JPG"), HasSubstr("outside a.JPG"));
  EXPECT_THAT(GetGcpError("WGS84\n1.5 2 1,234 4 5 a.JPG"),
              HasSubstr("'1,234' has a different decimal separator"));
  EXPECT_THAT(GetGcpError("WGS84\n1 2 3 4 5 a.JPG P\n1 2 3 4 5 b 1.jpg CHK-P"),
              HasSubstr("only one is a checkpoint"));
  EXPECT_THAT(progress_.warnings, testing::IsEmpty());
}

TEST_F(SurveyFiles, ThrowsIfNoImageNameMatches) {
  EXPECT_THAT(GetGcpError("WGS84\n1 2 3 4 5 z.jpg"), HasSubstr("line 2: 'z.jpg' is not among"));
  EXPECT_THAT(GetGcpError("WGS84\n1 2 3 4 5 day3/b 1.jpg"), HasSubstr("is not among"));
  EXPECT_THAT(progress_.warnings, testing::IsEmpty());
}

TEST_F(SurveyFiles, ReportsUnusedGcpRowsAboveLimit) {
  const std::string rows = "WGS84\n1 2 3 4 5 a.JPG\n1 2 3 4 5 x/c.jpg\n1 2 3 4 5 y/c.jpg\n";
  ParseGcpFile(rows + "1 2 3 4 5 z.jpg");
  EXPECT_THAT(progress_.warnings, testing::ElementsAre(HasSubstr("'z.jpg' is not among")));
  ParseGcpFile(rows + "1 2 3 4 5 z.jpg\n1 2 3 4 5 w.jpg");
  EXPECT_THAT(progress_.warnings.back(), HasSubstr("2 of 5 rows"));
  ParseGcpFile(rows + "7 8 9 4 5 z.jpg");
  EXPECT_THAT(progress_.warnings.back(), HasSubstr("1 of 2 points"));
}

TEST_F(SurveyFiles, DistinguishesTitleFromSiteGrid) {
  for (const auto& [header, expected] :
       {std::pair{"Local council survey\nEPSG:32633", "EPSG:32633"},
        {"Local council survey\nLOCAL ft", "LOCAL ft"},
        {"Site 4\nLOCAL", "LOCAL"},
        {"LOCAL\nX Y Z px py image", "LOCAL"}}) {
    const ControlList file =
        ParseGcpFile(std::format("{}\n1 2 3 4 5 a.JPG\n1 2 3 4 5 x/c.jpg", header));
    EXPECT_EQ(file.declaration.crs.value().text, expected);
    ASSERT_EQ(file.markers.at(0).observations.size(), 2) << header;
  }
}

TEST_F(SurveyFiles, ReadsOptionalGeolocationColumns) {
  const GeolocationFile file = ParseGeolocationFile(
      "WGS84\na.JPG 15 45\nb 1.jpg,15.5,45,100,,,,0.02,0.04\nx/c.jpg 15 45 9 90 0 0\n"
      "y/c.jpg 15 45 9 0 0 0");
  EXPECT_TRUE(std::isnan(file.rows.at("a.JPG").gnss.position.z()));
  EXPECT_EQ(file.rows.at("day 2/b 1.jpg").gnss.vertical_stddev_m, 0.04);
  EXPECT_FALSE(file.rows.at("day 2/b 1.jpg").world_from_cam ||
               file.rows.at("y/c.jpg").world_from_cam);
  // A yaw of 90 degrees gives a nadir view whose up direction is east.
  const Eigen::Matrix3d world_from_cam = file.rows.at("x/c.jpg").world_from_cam->toRotationMatrix();
  EXPECT_TRUE(world_from_cam.isApprox(Eigen::Matrix3d{{0, -1, 0}, {-1, 0, 0}, {0, 0, -1}}));
}

TEST_F(SurveyFiles, ParsesQuotedNumbersAndThousandsSeparators) {
  for (const std::string row :
       {R"(a.JPG,"500012,31","5000120,77","201,35")", "a.JPG\t500,012.31\t5,000,120.77\t201.35",
        R"(a.JPG,"500,012.31","5,000,120.77",201.35)", "a.JPG;500.012,31;5.000.120,77;201,35",
        "a.JPG 500012.31 5000120.77 201.35 fixed"}) {
    EXPECT_EQ(ParseGeolocationFile("EPSG:32633\n" + row).rows.at("a.JPG").gnss.position,
              Eigen::Vector3d(500012.31, 5000120.77, 201.35))
        << row;
  }
}

TEST_F(SurveyFiles, RejectsAmbiguousThousandsSeparator) {
  EXPECT_THAT(
      GetErrorMessage([&] { ParseGeolocationFile("EPSG:32633\na.JPG 500,012 5,000,120 9"); }),
      HasSubstr("line 2: '500,012' has a different decimal separator"));
}

TEST_F(SurveyFiles, MatchesScaleBarEndpointsByLabel) {
  std::vector<Marker> markers;
  const std::vector<ScaleBar> scale_bars = ParseScaleBars(
      "Bar A b 0.5\n101,200.5 a.JPG A\n3 4 b 1.jpg A\n0 0 0 5 6 a.JPG B\n0 0 0 7 8 x/c.jpg B\n",
      markers);
  ASSERT_EQ(scale_bars.size(), 1);
  EXPECT_EQ(scale_bars[0].length_m, 0.5);
  EXPECT_EQ(markers.at(scale_bars[0].second_marker_index).observations.at(1).pixel,
            Eigen::Vector2d(7.5, 8.5));
}

TEST_F(SurveyFiles, RejectsScaleBarEndpointWithOneObservation) {
  std::vector<Marker> markers(2);  // Existing markers are not validated.
  EXPECT_THAT(GetErrorMessage([&] { ParseScaleBars("bar A B 1\n1 2 a.JPG A", markers); }),
              HasSubstr("A must be marked in at least 2 images"));
}

TEST_F(SurveyFiles, ThrowsOrReturnsValidMarkersForCorruptGcpFile) {
  const std::string valid_text =
      "EPSG:4326\n15.5 45 3 10 20 a.JPG P1\n15.5,45,3,30,40,b 1.jpg,P1\n";
  constexpr std::string_view kReplacementCharacters = " \t,;\"\n#.-e9/";
  SeededRandom random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    std::string text = valid_text;
    for (int i = 0; i < 3; ++i)
      text[random.SampleInt(0, 60)] =
          kReplacementCharacters[random.SampleInt(0, kReplacementCharacters.size() - 1)];
    GetErrorMessage([&] {
      for (const Marker& marker : ParseGcpFile(text).markers) {
        EXPECT_TRUE(marker.position.head<2>().allFinite());
        for (const MarkerObservation& observation : marker.observations)
          EXPECT_LT(observation.pixel.x(), 401);
      }
    });
  }
}

}  // namespace
}  // namespace relievo
