#include <format>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/input/survey_inputs.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Follows the reference systems from tags and survey files to the output CRS, without any images.
class ReferenceSystems : public testing::Test {
 protected:
  struct MessageLog final : Progress {
    void LogWarning(std::string_view message) override { notes.emplace_back(message); }
    void ReportFinding(const Finding& finding) override { findings.push_back(finding); }

    std::vector<std::string> notes;
    std::vector<Finding> findings;
  };

  static constexpr double kRtkStddevM = 0.02;

  void SetGnss(double longitude_deg, double latitude_deg, double stddev_m = 0,
               HeightDatum datum = HeightDatum::kGeoid) {
    tags.gnss = {{longitude_deg, latitude_deg, 100}, stddev_m, stddev_m};
    tags.height_datum = datum;
  }

  void SetGcp(const std::string& crs_text, const Eigen::Vector3d& position,
              const std::string& label = "GCP") {
    options.georeference.gcp_path = directory / "gcp.txt";
    WriteTextFile(*options.georeference.gcp_path,
                  std::format("{}\n{:.9f} {:.9f} {} 1 1 a.jpg {}\n{:.9f} {:.9f} {} 1 1 b.jpg\n",
                              crs_text, position.x(), position.y(), position.z(), label,
                              position.x(), position.y(), position.z()));
  }

  SurveyInputs ReadInputs() {
    log.notes.clear();
    log.findings.clear();
    std::vector<InputImage> images(2);
    for (InputImage& image : images) {
      image.name = &image == images.data() ? "a.jpg" : "b.jpg";
      image.size = {10, 10};
      image.tags.acquisition = tags;
    }
    return ReadSurveyInputs(images, nullptr, options, log);
  }
  std::string GetInputError() {
    return GetErrorMessage([&] { ReadInputs(); });
  }

  // Selects the output frame for a model that fits the survey exactly, and returns the output
  // coordinates of the GCP or, without one, of the first image.
  Eigen::Vector3d ComputeOutputPosition(const std::optional<std::string>& crs_text) {
    options.georeference.crs = crs_text;
    const SurveyInputs inputs = ReadInputs();
    georeference = {.survey = {.markers = inputs.markers}};
    Survey& survey = georeference.survey;
    survey.images[1].gnss_position = inputs.acquisition_tags.at("a.jpg").gnss;
    const SurveyFrame frame =
        TransformSurveyToTangentPlane(inputs.reference_systems, survey, log).value();
    const bool has_gcp = !survey.markers.empty();
    georeference.summary.source = has_gcp ? GeoreferenceSource::kGcps : GeoreferenceSource::kGnss;
    const Eigen::Vector3d position =
        has_gcp ? survey.markers[0].position : survey.images[1].gnss_position.value().position;
    if (has_gcp) georeference.triangulated_markers.push_back({position});
    SelectOutputCrs(inputs.reference_systems, frame, {}, georeference, log);
    const MapFrame& map_frame = georeference.frame.map_frame.value();
    return map_frame.MapToCrs(map_frame.map_from_model(position));
  }

  void ExpectFinding(std::string_view code, VerdictLevel level,
                     const testing::Matcher<std::string>& message) const {
    ASSERT_EQ(log.findings.size(), 1);
    EXPECT_EQ(log.findings[0].code, code);
    EXPECT_EQ(log.findings[0].level, level);
    EXPECT_THAT(log.findings[0].message, message);
  }

  void ExpectNoMessages() const {
    EXPECT_EQ(log.findings.size(), 0);
    EXPECT_THAT(log.notes, IsEmpty());
  }

  TempDirectory directory;
  AcquisitionTags tags;
  ReconstructOptions options;
  Georeference georeference;
  MessageLog log;
};

TEST_F(ReferenceSystems, MissingGridIsFindingForRtk) {
  SetGnss(-0.12, 51.49, kRtkStddevM, HeightDatum::kEllipsoid);
  ComputeOutputPosition("EPSG:27700");
  EXPECT_EQ(georeference.horizontal_transformation.value().accuracy_m, 2);
  ExpectFinding(
      "inaccurate_datum_transformation", VerdictLevel::kDoubtful,
      AllOf(HasSubstr("OSGB36 to WGS 84 (6)"), HasSubstr("projsync --file uk_os_OSTN15")));
}

TEST_F(ReferenceSystems, MissingGridIsNoteForConsumerReceiver) {
  SetGnss(-0.12, 51.49);
  ComputeOutputPosition("EPSG:27700");
  EXPECT_EQ(log.findings.size(), 0);
  EXPECT_THAT(log.notes, ElementsAre(HasSubstr("OSTN15")));
}

TEST_F(ReferenceSystems, ReportsInstalledGridAsUsed) {
  SetGnss(9, 50);
  ComputeOutputPosition("EPSG:31467");  // Debian's PROJ has the German BETA2007 grid.
  const DatumTransformation& transformation = georeference.horizontal_transformation.value();
  EXPECT_THAT(transformation.name, HasSubstr("DHDN to WGS 84 (4)"));
  EXPECT_THAT(transformation.missing_grid_names, IsEmpty());
}

TEST_F(ReferenceSystems, NullShiftFromRtkPositionsIsNote) {
  SetGnss(15, 52, kRtkStddevM, HeightDatum::kEllipsoid);
  ComputeOutputPosition("EPSG:25833");
  EXPECT_EQ(log.findings.size(), 0);
  EXPECT_THAT(log.notes, ElementsAre(HasSubstr("accurate to 1 m")));
}

TEST_F(ReferenceSystems, OmittedShiftOfRegionalDatumIsPoor) {
  SetGnss(15, 45);
  ComputeOutputPosition("+proj=utm +zone=33 +ellps=bessel");
  ExpectFinding("inaccurate_datum_transformation", VerdictLevel::kPoor, HasSubstr("omits"));
}

TEST_F(ReferenceSystems, ControlInOutputDatumNeedsNoTransformation) {
  SetGnss(-0.12, 51.49, kRtkStddevM, HeightDatum::kEllipsoid);
  const Eigen::Vector3d position(530'612.3, 178'456.7, 20);
  SetGcp("EPSG:27700+5701", position);
  EXPECT_LT((ComputeOutputPosition(std::nullopt) - position).norm(), 2e-3);
  EXPECT_FALSE(georeference.horizontal_transformation || georeference.vertical_transformation);
  ExpectNoMessages();
}

TEST_F(ReferenceSystems, ControlInAnotherDatumIsFinding) {
  SetGcp("EPSG:27700", {530'612.3, 178'456.7, 20});
  ComputeOutputPosition("EPSG:25830");
  ExpectFinding("inaccurate_datum_transformation", VerdictLevel::kDoubtful, HasSubstr("OSTN15"));
}

TEST_F(ReferenceSystems, TransformsStatedHorizontalCrs) {
  // In Tokyo, the Tokyo datum is 11.6" south and 11.6" east of WGS 84.
  SetGnss(139.74, 35.66);
  tags.horizontal_crs = "EPSG:4301";
  const Eigen::Vector3d shift_arcsec =
      3600 * (ComputeOutputPosition("WGS84") - tags.gnss->position);
  EXPECT_NEAR(shift_arcsec.x(), -11.6, 0.3);
  EXPECT_NEAR(shift_arcsec.y(), 11.6, 0.3);
}

TEST_F(ReferenceSystems, StatedHorizontalCrsAvoidsTransformation) {
  SetGnss(-83, 41, kRtkStddevM, HeightDatum::kGeoid);
  tags.horizontal_crs = "EPSG:6318";
  tags.vertical_crs = "EPSG:5703";
  EXPECT_NEAR(ComputeOutputPosition("EPSG:6549+6360").z(), 100 * 3937 / 1200.0, 1e-3);
  EXPECT_FALSE(georeference.horizontal_transformation || georeference.vertical_transformation);
  ExpectNoMessages();
}

TEST_F(ReferenceSystems, ReportsUnusableCrsTags) {
  SetGnss(15, 45);
  tags.horizontal_crs = "EPSG:1";
  tags.vertical_crs = "EPSG:4326";
  EXPECT_EQ(ReadInputs().reference_systems.gnss_height_reference.datum, HeightDatum::kUnknown);
  ExpectFinding("unknown_image_crs", VerdictLevel::kDoubtful, HasSubstr("EPSG:1"));
  EXPECT_THAT(log.notes, ElementsAre(HasSubstr("not a vertical CRS")));
}

TEST_F(ReferenceSystems, ConvertsEllipsoidalRtkHeights) {
  SetGnss(-83.3, 41, kRtkStddevM, HeightDatum::kEllipsoid);
  // The geoid undulation in northern Ohio is about -35.5 m.
  EXPECT_NEAR(ComputeOutputPosition("EPSG:32617+5773").z(), 135.5, 1);
  EXPECT_THAT(georeference.vertical_transformation.value().name, HasSubstr("EGM96"));
  ExpectNoMessages();
}

TEST_F(ReferenceSystems, AssumesEgm96OnlyForConsumerReceiver) {
  SetGnss(15, 45, 3);
  ComputeOutputPosition("EPSG:32633+5773");
  EXPECT_EQ(georeference.height_datum, HeightDatum::kGeoid);
  ExpectNoMessages();

  options.georeference.gnss_stddev_m = {kRtkStddevM, kRtkStddevM};
  EXPECT_EQ(ReadInputs().reference_systems.gnss_height_reference.datum, HeightDatum::kUnknown);

  options.georeference.gnss_stddev_m.reset();
  SetGnss(15, 45, kRtkStddevM);
  EXPECT_NEAR(ComputeOutputPosition("EPSG:32633+5773").z(), 100, 1e-3);
  EXPECT_EQ(georeference.height_datum, HeightDatum::kUnknown);
  EXPECT_EQ(georeference.crs.value().code, "EPSG:32633");
  ExpectFinding("unconverted_heights", VerdictLevel::kDoubtful, HasSubstr("is unknown"));
}

TEST_F(ReferenceSystems, NamesMissingGeoidGrid) {
  SetGnss(15, 45, kRtkStddevM, HeightDatum::kEllipsoid);
  ComputeOutputPosition("EPSG:32633+3855");
  ExpectFinding("unconverted_heights", VerdictLevel::kDoubtful, HasSubstr("us_nga_egm08_25.tif"));
}

TEST_F(ReferenceSystems, RejectsCrsOutsideAreaOfUse) {
  SetGcp("EPSG:32633", {500'000, 5'000'000, 0});
  options.georeference.crs = "EPSG:32610";
  EXPECT_THAT(GetInputError(), AllOf(HasSubstr("--crs: "), HasSubstr("such as EPSG:32633")));
  SetGcp("EPSG:27700", {500'000, 5'000'000, 0});
  EXPECT_THAT(GetInputError(), AllOf(HasSubstr("gcp.txt, line 1"), HasSubstr("area of use")));
}

TEST_F(ReferenceSystems, RejectsKnownPosesOutsideAreaOfUse) {
  SparseModel model;
  model.images[1];
  const auto get_error = [&](const char* crs_text) {
    return GetErrorMessage(
        [&] { CheckCrsOfKnownPoses(ParseCrsCandidates(crs_text)[0], model, log); });
  };
  EXPECT_THAT(get_error("EPSG:2251"), HasSubstr("CRS of the camera poses"));
  EXPECT_THAT(get_error("EPSG:4326"), HasSubstr("same linear unit"));
  EXPECT_EQ(get_error("LOCAL ft"), "no error");
}

TEST_F(ReferenceSystems, NamesCauseOfDistantControl) {
  SetGnss(-83.3, 41);
  const auto get_message = [&](const char* true_crs, const char* declared_crs) {
    Eigen::Vector3d position = tags.gnss->position;
    ReprojectPoints(GetWgs84Crs(), ParseCrsCandidates(true_crs)[0], {&position, 1});
    SetGcp(declared_crs, position);
    const std::string error = GetInputError();
    return log.findings.empty() ? error : log.findings[0].message;
  };
  // At latitude 41, adjacent zones are 6 degrees or 503 km apart.
  EXPECT_THAT(get_message("EPSG:32617", "EPSG:32616"),
              AllOf(HasSubstr("503 km"), HasSubstr("in EPSG:32617")));
  EXPECT_EQ(log.findings.at(0).level, VerdictLevel::kPoor);
  EXPECT_THAT(get_message("EPSG:3734", "EPSG:32122"), HasSubstr("positions in feet"));
  EXPECT_THAT(get_message("EPSG:32122", "EPSG:3734"), HasSubstr("positions in meters"));
  EXPECT_THAT(get_message("EPSG:3734", "EPSG:3735"), HasSubstr("NAD83 / Ohio North (ftUS)"));
  EXPECT_THAT(get_message("EPSG:32617", "EPSG:4326"), HasSubstr("in EPSG:32617"));
  SetGcp("WGS84", {83.3, 41, 0});
  EXPECT_FALSE(ReadInputs().acquisition_tags.at("a.jpg").gnss);
  ExpectFinding("control_far_from_gnss", VerdictLevel::kPoor, HasSubstr("sign"));
  SetGcp("EPSG:32617", {1000, 2000, 50});
  ReadInputs();
  ExpectFinding("control_far_from_gnss", VerdictLevel::kPoor, HasSubstr("LOCAL"));
}

TEST_F(ReferenceSystems, ReportsDistantGeolocationFile) {
  SetGnss(15, 45);
  options.georeference.geolocation_path = directory / "geo.txt";
  WriteTextFile(*options.georeference.geolocation_path, "WGS84\na.jpg 15 46\nb.jpg 15 46");
  ReadInputs();
  ExpectFinding("control_far_from_gnss", VerdictLevel::kDoubtful, HasSubstr("111 km"));
  WriteTextFile(*options.georeference.geolocation_path, "LOCAL\na.jpg 15 46\nb.jpg 15 46");
  EXPECT_THAT(GetInputError(), HasSubstr("line 1: image positions cannot be in a site grid"));
}

TEST_F(ReferenceSystems, ReadsUnitOfSiteGrid) {
  const Eigen::Vector3d position(1003.5, 2'000'004.25, 52);
  SetGnss(15, 45);
  for (const auto& [crs_text, unit_m] : std::vector<std::pair<std::string, double>>{
           {"LOCAL", 1},
           {"Local Coordinates (m)", 1},
           {"EPSG:5817", 1},
           {"local feet", 0.3048},
           {"LOCAL us-ft", 1200.0 / 3937},
           {"LOCAL US survey foot", 1200.0 / 3937},
           {R"(LOCAL_CS["Mine",UNIT["foot",0.3048]])", 0.3048},
           {R"(ENGCRS["Plant",EDATUM["P1"],CS[Cartesian,3],AXIS["x",east],AXIS["y",north],)"
            R"(AXIS["z",up],LENGTHUNIT["foot",0.3048]])",
            0.3048}}) {
    SCOPED_TRACE(crs_text);
    SetGcp(crs_text, position);
    EXPECT_LT((ComputeOutputPosition(std::nullopt) - position).norm(), 1e-6);
    const Survey& survey = georeference.survey;
    EXPECT_TRUE(survey.has_local_gcp_frame);
    EXPECT_TRUE(survey.markers[0].position.isApprox(unit_m * Eigen::Vector3d(3.5, 4.25, 2)));
    EXPECT_LT(survey.images.at(1).gnss_position.value().position.norm(), 10);
    EXPECT_TRUE(ParseCrsCandidates(georeference.frame.crs_code)[0].is_local);
    EXPECT_LT((ComputeOutputPosition("LOCAL m") - unit_m * position).norm(), 1e-5);
    ExpectNoMessages();
  }
}

TEST_F(ReferenceSystems, RejectsUnrelatedSiteGrid) {
  SetGnss(15, 45);
  options.georeference.crs = "LOCAL";
  EXPECT_THAT(GetInputError(), HasSubstr("--crs: a site grid needs GCPs"));
  options.georeference.crs = "EPSG:32633";
  SetGcp("LOCAL", {1, 2, 3});
  EXPECT_THAT(GetInputError(), HasSubstr("--crs: the GCPs are in a site grid"));
  options.georeference.crs.reset();
  SetGcp("LOCAL", {1, 2, 3}, "CHK");
  EXPECT_THAT(GetInputError(), HasSubstr("all points are checkpoints"));
  SetGcp("LOCAL cubits", {1, 2, 3});
  EXPECT_THAT(GetInputError(), HasSubstr("line 1: 'LOCAL CUBITS' has an unknown unit"));

  SetGcp("LOCAL", {1, 2, 3});
  options.maps.boundary_path = directory / "area.json";
  WriteTextFile(*options.maps.boundary_path,
                R"({"type": "Polygon", "coordinates": [[[15,45],[15.01,45],[15,45.01],[15,45]]]})");
  EXPECT_THAT(GetInputError(), HasSubstr("must be in the coordinates of the site grid"));
}

TEST_F(ReferenceSystems, UsesAccuracyStatedInControlList) {
  options.georeference.gcp_path = directory / "gcp.csv";
  WriteTextFile(*options.georeference.gcp_path, "Name,Lat,Lon,Alt,HRMS,VRMS\nA,45,15,9,2,4");
  EXPECT_EQ(ReadInputs().gcp_stddev_m, Eigen::Vector2d(2, 4));
}

TEST_F(ReferenceSystems, QuotesUnknownHeader) {
  SetGcp("GRID1992", {1, 2, 3});
  EXPECT_THAT(GetInputError(), HasSubstr("line 1: 'GRID1992' is not a coordinate system"));
}

}  // namespace
}  // namespace relievo
