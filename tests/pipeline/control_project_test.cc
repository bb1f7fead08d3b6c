#include "pipeline/control/control_project.h"

#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

#include "pipeline/control/control_files.h"
#include "pipeline/control/control_json.h"
#include "relievo/io/control_list.h"
#include "tests/support/files.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

ControlProject CreateMarkedProject() {
  using enum Marker::Role;
  const std::vector<MarkerObservation> marks = {{"a.jpg", {10.25, 20.5}}, {"b c.jpg", {0.5, 99}}};
  const Eigen::Vector3d unknown = Marker().position;
  return {.crs_code = "EPSG:32633",
          .markers = {{"P1", kGcp, {500'001.125, 5'000'002.5, 200}, marks},
                      {"A", kScaleBarEnd, unknown, marks},
                      {"P2", kCheckpoint, {500'011, 5'000'012, NAN}, {marks[0]}},
                      {"B", kScaleBarEnd, unknown, marks},
                      {"C", kScaleBarEnd, unknown, {marks[0]}},
                      {"P3", kGcp, {500'021, 5'000'022, 202}}},
          .proposals = {{}, {}, {}, {}, {}, marks},
          .scale_bars = {{1, 3, 0.5, 0.001}, {3, 4, 0.25, 0.002}}};
}

std::vector<std::string> ListProjectLabels(const ControlProject& project) {
  std::vector<std::string> labels;
  labels.reserve(project.markers.size());
  for (const Marker& marker : project.markers) labels.push_back(marker.label);
  return labels;
}

TEST(ControlProject, ListInSameCrsUpdatesPointsAndKeepsMarks) {
  ControlProject project = CreateMarkedProject();
  RecordingProgress progress;
  const std::vector<Marker> list = {{"P4", {}, {1, 2, 3}},
                                    {"P1", {}, {4, 5, 6}},
                                    {"CHK-P2", {}, {7, 8, 9}},
                                    {"renamed", {}, project.markers[5].position}};
  MergeControlPoints("EPSG:32633", list, project, progress);
  EXPECT_THAT(ListProjectLabels(project), ElementsAre("P1", "A", "P2", "B", "C", "P3", "P4"));
  EXPECT_EQ(project.markers[0].position, list[1].position);
  EXPECT_EQ(project.markers[0].observations.size(), 2);
  EXPECT_EQ(project.markers[2].position, list[2].position);
  EXPECT_EQ(project.markers[2].role, Marker::Role::kCheckpoint);
  EXPECT_THAT(progress.warnings, ElementsAre());
}

TEST(ControlProject, ListInOtherCrsReplacesPointsButKeepsMarksByLabel) {
  ControlProject project = CreateMarkedProject();
  RecordingProgress progress;
  MergeControlPoints("LOCAL", std::vector<Marker>{{"P2", {}, {1, 2, 3}}}, project, progress);
  EXPECT_THAT(ListProjectLabels(project), ElementsAre("A", "P2", "B", "C"));
  EXPECT_EQ(project.markers[1].observations.size(), 1);
  EXPECT_EQ(project.markers[project.scale_bars[0].second_marker_index].label, "B");
  EXPECT_THAT(progress.warnings, ElementsAre(HasSubstr("replaces P1, P3")));
}

TEST(ControlProject, JsonRoundTripIsLosslessAndValidated) {
  const std::string text = SerializeJson(SerializeControlProject(CreateMarkedProject()));
  const OrderedJson json = OrderedJson::parse(text);
  EXPECT_EQ(SerializeJson(SerializeControlProject(ParseControlProject(json))), text);
  const auto get_error = [&](const char* pointer, const OrderedJson& value) {
    OrderedJson changed = json;
    changed[OrderedJson::json_pointer(pointer)] = value;
    return GetErrorMessage([&] { ParseControlProject(changed); });
  };
  EXPECT_THAT(get_error("/points/2/label", "P1"), HasSubstr("'P1' is empty or not unique"));
  EXPECT_THAT(get_error("/points/0/position/1", nullptr), HasSubstr("P1 needs X, Y and a CRS"));
  EXPECT_THAT(get_error("/points/0/role", "base"), HasSubstr("'base' is not the role"));
  EXPECT_THAT(get_error("/scale_bars/0/to_label", "P1"), HasSubstr("two different endpoints"));
  EXPECT_THAT(get_error("/scale_bars/0/length_m", 0), HasSubstr("must be positive"));
}

TEST(ControlProject, SavedFilesHaveOnlyAcceptedMarksAndCompleteScaleBars) {
  const ControlProject project = CreateMarkedProject();
  RecordingProgress progress;
  const ControlFileContents contents = FormatControlFiles(project, progress);
  EXPECT_THAT(progress.warnings,
              ElementsAre(testing::EndsWith("P2"), testing::EndsWith("P3"), HasSubstr("B to C")));
  const ImageSizeMap image_sizes = {{"a.jpg", {100, 100}}, {"b c.jpg", {100, 100}}};
  const ControlList list = ParseControlList(contents.gcp_list.value(), "", image_sizes, progress);
  ASSERT_EQ(list.markers.size(), 2);
  EXPECT_EQ(list.markers[0].position, project.markers[0].position);
  EXPECT_EQ(list.markers[0].observations.at(1).pixel, Eigen::Vector2d(0.5, 99));
  EXPECT_EQ(list.markers[1].role, Marker::Role::kCheckpoint);

  const TempDirectory directory;
  WriteFile(directory / "bars.txt", contents.scale_bars.value());
  std::vector<Marker> endpoints;
  const auto bars = ReadScaleBars(directory / "bars.txt", image_sizes, endpoints, progress);
  ControlProject resumed = project;
  resumed.gcp_stddev_m = 0.5;
  ReplaceScaleBars(endpoints, bars, resumed);
  EXPECT_EQ(resumed.gcp_stddev_m, 0.5);
  EXPECT_THAT(ListProjectLabels(resumed), ElementsAre("P1", "P2", "P3", "A", "B"));
  EXPECT_THAT(resumed.scale_bars, ElementsAre(testing::FieldsAre(3, 4, 0.5, 0.001)));
}

}  // namespace
}  // namespace relievo
