#include "relievo/sfm/view_graph.h"

#include "relievo/sfm/model_selection.h"
#include "relievo/sfm/registration_diagnostics.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

// Returns a view graph of `images` with 200 placeholder keypoints each.
ViewGraph CreatePlaceholderViewGraph(const std::vector<ImageMetadata>& images) {
  return CreateViewGraph(images, [](int) { return std::vector<FeatureKeypoint>(200); });
}

std::vector<std::optional<double>> GetFocalLengthPriors(const ViewGraph& view_graph) {
  return {std::from_range,
          view_graph.cameras | std::views::transform(&CameraPrior::focal_length_px)};
}

TEST(ViewGraph, SharesCalibrationByCameraFocalLengthAndSize) {
  const ViewGraph view_graph =
      CreatePlaceholderViewGraph({{"landscape", {4000, 3000}, "camera 1", {3600}},
                                  {"portrait", {3000, 4000}, "camera 1", {3600}},
                                  {"zoomed", {4000, 3000}, "camera 1", {7200}},
                                  {"no_exif", {4000, 3000}, "camera 2"}});
  const auto has_index = [](int index) { return Field(&ViewGraphImage::camera_index, index); };
  EXPECT_THAT(view_graph.images,
              ElementsAre(has_index(0), has_index(0), has_index(1), has_index(2)));
  // Focal lengths refer to the feature extraction resolution, which is half the full one here.
  EXPECT_THAT(GetFocalLengthPriors(view_graph), ElementsAre(1800.0, 3600.0, std::nullopt));
}

TEST(ViewGraph, AppliesDigitalZoomOnlyWhereFocalLengthTagsExcludeIt) {
  const ViewGraph view_graph =
      CreatePlaceholderViewGraph({{"a", {800, 600}, "excludes zoom", {700}, 1},
                                  {"b", {800, 600}, "excludes zoom", {700}, 2},
                                  {"c", {800, 600}, "includes zoom", {700}, 1},
                                  {"d", {800, 600}, "includes zoom", {1400}, 2}});
  EXPECT_THAT(GetFocalLengthPriors(view_graph), ElementsAre(700.0, 1400.0, 700.0, 1400.0));
}

TEST(RegistrationDiagnostics, ReportsDuplicateImage) {
  ViewGraph view_graph = CreatePlaceholderViewGraph({{"a.jpg", {800, 600}}, {"b.jpg", {800, 600}}});
  AddTwoViewGeometry({0, 1}, {.stationary_match_count = 190}, view_graph);
  EXPECT_THAT(DiagnoseMappingFailure(view_graph, {}),
              HasSubstr("a.jpg: it duplicates another image"));
}

TEST(ModelSelection, RunsFallbackWithoutModelOnlyIfPairsExist) {
  ViewGraph view_graph = CreatePlaceholderViewGraph({{"a.jpg", {800, 600}}, {"b.jpg", {800, 600}}});
  EXPECT_FALSE(ShouldRunFallbackMapper(view_graph, {}));
  AddTwoViewGeometry({0, 1}, {.inlier_matches = std::vector<FeatureMatch>(20)}, view_graph);
  EXPECT_TRUE(ShouldRunFallbackMapper(view_graph, {}));
}

}  // namespace
}  // namespace relievo
