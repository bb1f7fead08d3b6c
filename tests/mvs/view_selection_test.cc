#include "relievo/mvs/view_selection.h"

#include <cmath>
#include <vector>

#include "relievo/mvs/depth_probe.h"
#include "tests/support/geometry.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

// Returns five cameras on an arc of radius 5 that face the origin.
std::vector<View> MakeArcViews() {
  std::vector<View> views;
  for (const double angle_deg : {0.0, 1.0, 11.0, 50.0, -12.0}) {
    const double angle_rad = angle_deg * M_PI / 180;
    views.push_back({{100, 100, 100, 100, 50, 50},
                     LookAt({5 * std::sin(angle_rad), -5 * std::cos(angle_rad), 0}, {0, 0, 0})});
  }
  return views;
}

// All views except the last observe 10 points at the origin.
std::vector<ViewSelection> SelectSourcesOnArc() {
  const std::vector<TiePoint> tie_points(10, {{0, 0, 0}, {0, 1, 2, 3}});
  return SelectSourceViews(MakeArcViews(), tie_points, 10);
}

TEST(SelectSourceViews, PrefersModerateTriangulationAngle) {
  EXPECT_THAT(SelectSourcesOnArc()[0].source_indices, testing::ElementsAre(2, 3, 1));
}

TEST(SelectSourceViews, ReportsMedianInverseDepth) {
  EXPECT_FLOAT_EQ(SelectSourcesOnArc()[0].inverse_depth_range.median, 0.2F);
}

TEST(SelectSourceViews, SelectsNothingForViewWithoutTiePoints) {
  EXPECT_THAT(SelectSourcesOnArc()[4].source_indices, testing::IsEmpty());
}

TEST(GetMatchedSourceIndices, ReturnsAtMostSixBestViews) {
  EXPECT_THAT(GetMatchedSourceIndices({{7, 6, 5, 4, 3, 2, 1}}),
              testing::ElementsAre(7, 6, 5, 4, 3, 2));
  EXPECT_THAT(GetMatchedSourceIndices({{7}}), testing::ElementsAre(7));
}

TEST(CheckViewsOverlap, ThrowsOnlyIfNoViewHasSources) {
  std::vector<ViewSelection> selections(2);
  EXPECT_THAT(GetErrorMessage([&] { CheckViewsOverlap(selections); }),
              testing::HasSubstr("do not overlap"));
  selections[1].source_indices = {0};
  EXPECT_NO_THROW(CheckViewsOverlap(selections));
}

TEST(PlanDepthProbes, ProbesViewsWithFewerThanEightTiePoints) {
  std::vector<TiePoint> tie_points(8, {{0, 0, 0}, {0, 1, 2, 3, 4}});
  tie_points[0].view_indices = {0, 1, 3, 4};
  EXPECT_THAT(PlanDepthProbes(MakeArcViews(), tie_points),
              testing::ElementsAre(testing::Field(&DepthProbe::view_index, 2)));
}

TEST(PlanDepthProbes, LimitsLongSideTo400Pixels) {
  std::vector<View> views = MakeArcViews();
  views[0].camera.width = 400;
  views[1].camera.width = 800;
  views[2].camera.height = 801;
  const std::vector<DepthProbe> probes = PlanDepthProbes(views, {});
  ASSERT_EQ(probes.size(), views.size());
  EXPECT_EQ(probes[0].pyramid_level, 0);
  EXPECT_EQ(probes[1].pyramid_level, 1);
  EXPECT_EQ(probes[2].pyramid_level, 2);
}

}  // namespace
}  // namespace relievo
