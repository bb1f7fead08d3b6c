#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <format>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/report/local_paths.h"
#include "relievo/core/text.h"
#include "relievo/geo/crs.h"
#include "relievo/io/maps.h"
#include "relievo/io/photo.h"
#include "relievo/pipeline/check.h"
#include "relievo/pipeline/demo.h"
#include "relievo/pipeline/reconstruct.h"
#include "tests/support/files.h"
#include "tests/support/input_cache.h"

namespace relievo {
namespace {

// Returns each part of `text` between `opening` and the next `closing`.
std::vector<std::string> ExtractDelimitedParts(std::string_view text, std::string_view opening,
                                               std::string_view closing) {
  std::vector<std::string> parts;
  for (size_t offset = 0; (offset = text.find(opening, offset)) != std::string_view::npos;) {
    offset += opening.size();
    parts.emplace_back(text.substr(offset, text.find(closing, offset) - offset));
  }
  return parts;
}

// Opens report.html in Chromium with `output_flag`, which saves a screenshot or a PDF file. Returns
// the DOM up to the end of its main element.
std::string RenderReportPage(const Path& output_directory, const std::string& output_flag) {
  const std::string dom = GetCommandOutput(
      {"chromium", "--headless", "--no-sandbox", "--disable-background-networking",
       "--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--virtual-time-budget=3000",
       "--window-size=1000,1300",
       "--user-data-dir=" + (output_directory.parent_path() / "profile").string(), output_flag,
       "--dump-dom", "file://" + (output_directory / "report.html").string()});
  return dom.substr(0, dom.find("</main>"));
}

// Reconstructs 4 synthetic images, an unreadable file and a featureless image. The names of the
// last two contain HTML markup and invalid UTF-8.
class Report : public testing::Test {
 protected:
  Report() {
    WriteSyntheticDataset(directory / "scene", {.seed = 11},
                          {.image_count = 4, .width = 280, .height = 210}, progress);
    WriteTextFile(image_directory / "</script>.jpg", "not an image");
    WriteJpeg(image_directory / "<img src=x onerror=document.title='taken'><!--<script> \xff.jpg",
              ColorImage(280, 210, {90, 90, 90}), 90);
  }

  nlohmann::json ReconstructUntil(Phase phase) {
    summary = Reconstruct(image_directory, output_directory, {.until = phase}, progress);
    return nlohmann::json::parse(ReadFile(output_directory / "report.json"));
  }

  std::string RenderPage() const {
    return RenderReportPage(output_directory, "--screenshot=" + screenshot_path.string());
  }

  TempDirectory directory;
  Path image_directory = directory / "scene/images";
  Path output_directory = directory / "output";
  Path screenshot_path = directory / "page.png";
  RecordingProgress progress;
  Summary summary;
};

TEST_F(Report, RatesUnregisteredImagesAsDoubtful) {
  const nlohmann::json verdict = ReconstructUntil(Phase::kSparse).at("verdict");
  EXPECT_EQ(verdict.at("level"), "doubtful");
  const nlohmann::json& finding = verdict.at("findings").at(0);
  EXPECT_EQ(finding.at("code"), "unregistered_images");
  EXPECT_EQ(finding.at("level"), "doubtful");
  EXPECT_NEAR(finding.at("value").get<double>(), 2.0 / 6, 1e-4);
  EXPECT_EQ(finding.at("limit"), 0.05);
}

TEST_F(Report, StatesWhyAnImageIsUnregistered) {
  const nlohmann::json image = ReconstructUntil(Phase::kSparse).at("images").at(5);
  EXPECT_EQ(image.at("registered"), false);
  EXPECT_THAT(image.at("skip_reason").get<std::string>(), testing::HasSubstr("too few features"));
}

TEST_F(Report, RecordsRunStatistics) {
  const nlohmann::json report = ReconstructUntil(Phase::kMaps);
  EXPECT_EQ(report.at("point_count"), summary.points);
  EXPECT_EQ(report.at("registered_image_count"), 4);
  EXPECT_GE(report.at("stages").back().at("peak_memory_bytes"), 11'000'000);
}

TEST_F(Report, OmitsLocalDirectories) {
  ReconstructUntil(Phase::kSparse);
  for (const char* name : {"report.json", "report.html"})
    EXPECT_FALSE(ReadFile(output_directory / name).contains(directory.path().string())) << name;
}

TEST_F(Report, PageShowsFileNamesAsText) {
  if (!IsProgramInstalled("chromium")) GTEST_SKIP() << "chromium is not installed";
  ReconstructUntil(Phase::kSparse);
  const std::string dom = RenderPage();
  for (const char* expected : {"<title>Relievo report<", "&lt;img src=x", "&lt;/script&gt;.jpg"})
    EXPECT_TRUE(dom.contains(expected)) << expected;
}

TEST_F(Report, PageRendersSectionsAndModel) {
  if (!IsProgramInstalled("chromium")) GTEST_SKIP() << "chromium is not installed";
  ReconstructUntil(Phase::kMaps);
  const std::string dom = RenderPage();
  for (const char* expected : {"<h2>Check this result</h2>Registered 4 of 6 images", "<canvas",
                               "Time and memory", "OPENCV"})
    EXPECT_TRUE(dom.contains(expected)) << expected;

  constexpr Color kViewerBackground{0x1c, 0x22, 0x2b};
  constexpr int kRegionWidth = 300, kRegionPixelCount = kRegionWidth * 200;
  const ColorImage screenshot = ReadColorImage(screenshot_path);
  int viewer_top = 0, foreground_pixel_count = 0;
  while (viewer_top < screenshot.height() &&
         (ComputeColorDistance(screenshot(50, viewer_top), kViewerBackground) >= 3 ||
          ComputeColorDistance(screenshot(930, viewer_top), kViewerBackground) >= 3))
    ++viewer_top;
  ASSERT_LT(viewer_top + 350, screenshot.height());
  for (int i = 0; i < kRegionPixelCount; ++i) {
    const Color color = screenshot(350 + i % kRegionWidth, viewer_top + 150 + i / kRegionWidth);
    if (ComputeColorDistance(color, kViewerBackground) > 20) ++foreground_pixel_count;
  }
  EXPECT_GT(foreground_pixel_count, kRegionPixelCount / 4);
}

// Expects the reference part of docs/report-schema.md to name every key in `document`.
void ExpectKeysAreDocumented(const nlohmann::json& document) {
  std::string reference = ReadFile(Path(RELIEVO_SOURCE) / "docs/report-schema.md");
  reference.erase(reference.find("\n## Upgrading"));
  [&](this const auto& check_value, const nlohmann::json& value) -> void {
    if (!value.is_structured()) return;
    for (const auto& [key, child] : value.items()) {
      EXPECT_TRUE(value.is_array() || reference.contains("`" + key + "`")) << key;
      check_value(child);
    }
  }(document);
}

// A survey with GCPs, checkpoints and an orthophoto, in feet. The central meridian of its polar
// projection is 30 degrees west of the site, where the scale is true.
class SurveyReport : public testing::Test {
 protected:
  static constexpr SurveySceneOptions kScene{.strip_count = 2, .images_per_strip = 4, .width = 400};
  static constexpr const char* kCrs =
      "+proj=stere +lat_0=90 +lon_0=-15 +lat_ts=45.15 +datum=WGS84 +units=ft";
  static constexpr double kFootM = 0.3048;
  static constexpr std::string_view kDataTag = R"(<script id="data" type="application/json">)";

  SurveyReport() {
    CopyGeneratedInput("report-survey", directory.path(), [&](const Path& root) {
      WriteSyntheticSurvey(root / "scene", kScene, progress);
      ReconstructSurvey(root, {});
    });
    report = nlohmann::json::parse(ReadFile(output_directory / "report.json"));
  }

  void ReconstructSurvey(const Path& root, const ReportOptions& report_options) {
    std::array plane = {kScene.ToUtm({0, 0, 0}), kScene.ToUtm({9, 9, 0}), kScene.ToUtm({0, 9, 0})};
    ReprojectPoints(ParseCrsCandidates("EPSG:32633")[0], ParseCrsCandidates(kCrs)[0], plane);
    ReconstructOptions options;
    options.georeference = {.gcp_path = root / "scene/gcp_list.txt", .crs = kCrs};
    options.depth.quality = Quality::kDraft;
    options.report = report_options;
    options.maps.plane_points.emplace();
    for (int i = 0; i < 9; ++i) (*options.maps.plane_points)[i] = plane[i / 3][i % 3];
    Reconstruct(root / "scene/images", root / "output", options, progress);
  }

  std::string ReadPageData() const {
    return ExtractDelimitedParts(ReadFile(page_path), kDataTag, "</script>").at(0);
  }

  double MeasureRasterWidth(const char* name) const {
    const MapGrid grid = ReadGeoTiffGrid(output_directory / name);
    return grid.width * grid.cell_size.x();
  }

  TempDirectory directory;
  Path output_directory = directory / "output";
  Path page_path = output_directory / "report.html";
  Progress progress;
  nlohmann::json report;
};

TEST_F(SurveyReport, DocumentsEveryKey) {
  EXPECT_EQ(report.at("schema_version"), 2);
  for (const char* key : {"gnss_residuals", "markers", "maps"})
    ASSERT_TRUE(report.at("georeference").contains(key)) << key;
  ExpectKeysAreDocumented(report);
}

TEST_F(SurveyReport, StatesCheckpointRmseInMetersAndGsd) {
  const nlohmann::json& georeference = report.at("georeference");
  const double gsd_m = georeference.at("gsd_m");
  EXPECT_NEAR(gsd_m, 60 / (0.95 * kScene.width), 0.05 * gsd_m);
  Eigen::Array3d square_sums_m2 = Eigen::Array3d::Zero();
  int checkpoint_count = 0;
  for (const nlohmann::json& marker : georeference.at("markers")) {
    if (marker.at("role") != "checkpoint") continue;
    ++checkpoint_count;
    for (int axis = 0; axis < 3; ++axis)
      square_sums_m2[axis] += std::pow(marker.at("residual_m").at(axis).get<double>(), 2);
  }
  const double horizontal_m = std::sqrt(square_sums_m2.head<2>().sum() / checkpoint_count);
  const double vertical_m = std::sqrt(square_sums_m2.z() / checkpoint_count);
  const nlohmann::json& rmse = georeference.at("checkpoint_rmse");
  EXPECT_EQ(rmse.at("count"), checkpoint_count);
  EXPECT_NEAR(rmse.at("horizontal_m").get<double>(), horizontal_m, 2e-4);
  EXPECT_NEAR(rmse.at("vertical_m").get<double>(), vertical_m, 2e-4);
  EXPECT_NEAR(rmse.at("horizontal_gsd").get<double>(), horizontal_m / gsd_m, 2e-3);
  EXPECT_NEAR(rmse.at("vertical_gsd").get<double>(), vertical_m / gsd_m, 2e-3);
}

TEST_F(SurveyReport, EmbedsSourceImagesOnlyOnRequest) {
  const auto count_jpegs = [&] {
    return ExtractDelimitedParts(ReadPageData(), "data:image/jpeg", ",").size();
  };
  // The four maps, the orthophoto, the textures and the depth maps.
  constexpr size_t kImageCount = 8;
  const size_t result_count =
      5 + nlohmann::json::parse(ReadPageData())["scene_preview"]["geometries"].size() + kImageCount;
  EXPECT_EQ(count_jpegs(), result_count);

  const auto list_write_times = [&] {
    std::vector<std::filesystem::file_time_type> write_times;
    for (const char* name : {"cloud.ply", "model.glb", "dsm.tif", "orthophoto.tif"})
      write_times.push_back(last_write_time(output_directory / name));
    return write_times;
  };
  ReconstructSurvey(directory.path(), {});  // Copying the directory changed the timestamps.
  const auto write_times = list_write_times();
  ReconstructSurvey(directory.path(), {.include_source_images = true});
  size_t crop_count = 0;
  for (const nlohmann::json& marker : report.at("georeference").at("markers"))
    crop_count += std::min<size_t>(6, marker.at("observations").size());
  EXPECT_EQ(count_jpegs(), result_count + kImageCount + crop_count);
  EXPECT_EQ(list_write_times(), write_times);
  EXPECT_FALSE(exists(output_directory / "previous"));
}

// Returns the text of `html` without whitespace, since line breaks depend on the layout.
std::string RemoveTagsAndWhitespace(std::string html) {
  for (const std::string& tag : ExtractDelimitedParts(html, "<", ">"))
    html = ReplaceFirst(html, std::format("<{}>", tag), "");
  std::erase_if(html, [](char character) { return std::string_view(" \n\f").contains(character); });
  return html;
}

TEST_F(SurveyReport, PrintsWholeTablesAndScaledMaps) {
  if (!IsProgramInstalled("chromium") || !IsProgramInstalled("pdftotext"))
    GTEST_SKIP() << "chromium or poppler-utils is not installed";
  // Extends the table of images over several pages, with names that are wider than a page.
  nlohmann::json page_data = nlohmann::json::parse(ReadPageData());
  for (int i = 0; i < 120; ++i) {
    nlohmann::json image = report.at("images").at(0);
    image["name"] = std::format("{}{}.jpg", std::string(i < 119 ? 1 : 200, 'W'), i);
    page_data["report"]["images"].push_back(image);
  }
  WriteTextFile(page_path, ReplaceFirst(ReadFile(page_path), ReadPageData(), page_data.dump()));
  const Path pdf_path = directory / "report.pdf";
  const std::string dom = RenderReportPage(output_directory, "--print-to-pdf=" + pdf_path.string());
  const std::string text =
      RemoveTagsAndWhitespace(GetCommandOutput({"pdftotext", "-raw", pdf_path.string(), "-"}));

  const std::vector<std::string> table_bodies = ExtractDelimitedParts(dom, "<tbody>", "</tbody>");
  EXPECT_GE(table_bodies.size(), 8);
  for (const std::string& body : table_bodies) {
    const std::string last_row = RemoveTagsAndWhitespace(body.substr(body.rfind("<tr>")));
    EXPECT_TRUE(text.contains(last_row)) << last_row;
  }
  EXPECT_GE(ExtractDelimitedParts(text, "ImageCameraTiepoints", "(").size(), 3);  // Its header.
  const nlohmann::json& rmse = report.at("georeference").at("checkpoint_rmse");
  const nlohmann::json& camera = report.at("cameras").at(0);
  for (const std::string& expected :
       {std::format("Checkpoints{}{:.3f}{:.3f}", rmse.at("count").get<int>(),
                    rmse.at("horizontal_m").get<double>() / kFootM,
                    rmse.at("vertical_m").get<double>() / kFootM),
        std::format("Principalpointcy{:.2f}{}px", camera.at("parameters").at(3).get<double>(),
                    camera.at("stddevs").at("principal_point_px").at(1).get<double>()),
        std::string("HorizontalRMSE(ft)VerticalRMSE(ft)"), std::string("Height(ft)"),
        std::string("Captured2027-01-15")})
    EXPECT_TRUE(text.contains(expected)) << expected;
  EXPECT_FALSE(text.contains(directory.path().filename().string()));

  // Each of the four maps has an arrow, but the orthophoto, which comes last, has none.
  const std::vector<std::string> figures =
      ExtractDelimitedParts(dom, R"(<figure class="map-figure">)", "</figure>");
  ASSERT_EQ(figures.size(), 5);
  for (size_t i = 0; i < figures.size(); ++i) {
    const bool is_map = i < 4;
    const auto arrows = ExtractDelimitedParts(figures[i], R"(class="north-arrow")", "deg)");
    ASSERT_EQ(arrows.size(), is_map ? 1 : 0);
    if (is_map) {
      EXPECT_NEAR(std::stod(arrows[0].substr(arrows[0].rfind('(') + 1)), -30, 0.01);
    }
    const std::string bar = ExtractDelimitedParts(figures[i], R"(class="scale-bar")", " ft<").at(0);
    const double width_percent = std::stod(ExtractDelimitedParts(bar, " width: ", "%").at(0));
    const double length_ft = std::stod(bar.substr(bar.rfind('>') + 1));
    const double width_ft =
        is_map ? MeasureRasterWidth("dsm.tif") : MeasureRasterWidth("orthophoto.tif") / kFootM;
    EXPECT_NEAR(width_ft * width_percent / 100, length_ft, 0.002 * length_ft);
  }
}

TEST(ReportPaths, AreReducedToFileNames) {
  const TempDirectory directory;
  const Path home = directory / "Jane Doe";
  create_directories(home / "other");
  const std::vector<Path> private_directories = ListPrivateDirectories(
      home / "images", "out", {.depth = {.weights_path = "../jane/weights.onnx"}});
  const std::vector<std::array<std::string, 2>> messages_and_expected = {
      {(home / "images/day 1/a.jpg").string() + " is corrupt", "day 1/a.jpg is corrupt"},
      {"cannot read '" + (home / "other/a.mp4").string() + "' at 5 m/s",
       "cannot read 'a.mp4' at 5 m/s"},
      {"cannot read ../jane/weights.onnx", "cannot read weights.onnx"},
      {"unknown images /Users/jane/a.jpg, C:\\Users\\Jane Doe\\b.jpg",
       "unknown images a.jpg, b.jpg"},
      {"+nadgrids=@/absent/jane/grid.tif +units=m", "+nadgrids=@grid.tif +units=m"},
      {"WGS 84 / UTM, https://cdn.proj.org/a.tif", "WGS 84 / UTM, https://cdn.proj.org/a.tif"}};
  for (const auto& [message, expected] : messages_and_expected)
    EXPECT_EQ(RemoveLocalDirectories(message, private_directories), expected);

  OrderedJson document = {{"images", {{{"name", "/absent/jane/a.jpg"}}}}, {"label", "/a/b"}};
  RemoveDirectoriesFromNames(document);
  EXPECT_EQ(document.dump(), R"({"images":[{"name":"a.jpg"}],"label":"/a/b"})");
}

TEST(ReportSchema, DocumentsEveryKeyOfPreflightReport) {
  const PreflightReport report{.cameras = {{"Make Model", 500, 640, 480, 2}},
                               .videos = {{"video.mp4", {640, 480}, 10}},
                               .bands = {{"Red", 668}},
                               .problems = {{"warning", "message"}}};
  const nlohmann::json document = nlohmann::json::parse(FormatPreflightJson(report));
  EXPECT_EQ(document.at("schema_version"), 2);
  ExpectKeysAreDocumented(document);
}

}  // namespace
}  // namespace relievo
