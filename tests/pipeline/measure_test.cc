#include "relievo/pipeline/measure.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>
#include <string>
#include <vector>

#include "relievo/geo/crs.h"
#include "relievo/io/maps.h"
#include "relievo/io/ply.h"
#include "relievo/pipeline/demo.h"
#include "relievo/pipeline/reconstruct.h"
#include "relievo/synth/random.h"
#include "relievo/synth/town.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

using testing::HasSubstr;

// A cone of radius 8 m and height 5 m stands on a slope at the origin of a survey scene.
class Measurements : public testing::Test {
 protected:
  static constexpr double kPileVolumeM3 = std::numbers::pi * 8 * 8 * 5 / 3;

  static double GetSiteHeightM(const Eigen::Vector2d& position, double pile_fraction) {
    return 0.1 * position.x() + pile_fraction * std::max(0.0, 5 - position.norm() * 5 / 8);
  }

  // Transforms `points` from the scene to `crs`.
  void TransformToCrs(const Crs& crs, std::span<Eigen::Vector3d> points) const {
    for (Eigen::Vector3d& point : points)
      point = crs.is_local ? Eigen::Vector3d(point / crs.meters_per_unit) : scene.ToUtm(point);
    if (!crs.is_local) ReprojectPoints(ParseCrsCandidates("EPSG:32633")[0], crs, points);
  }

  void WriteElevationModel(const Path& path, const std::string& crs_text, double pile_fraction = 1,
                           int size_cells = 256, const std::string& height_datum = "unknown") {
    const Crs crs = ParseCrsCandidates(crs_text)[0];
    std::vector<Eigen::Vector3d> points = {{0, 0, 0}, {20, 0, 0}, {0, 20, 0}};
    TransformToCrs(crs, points);
    Eigen::Matrix2d map_from_scene;
    map_from_scene << (points[1] - points[0]).head<2>() / 20,
        (points[2] - points[0]).head<2>() / 20;
    const Eigen::Matrix2d scene_from_map = map_from_scene.inverse();
    const Eigen::Vector2d extent =
        40 * map_from_scene.diagonal().cwiseProduct(Eigen::Vector2d(1, -1));
    const MapGrid grid{points[0].head<2>() - extent / 2, extent / size_cells, size_cells,
                       size_cells};
    create_directories(path.parent_path());
    WriteFloatGeoTiff(
        path, {grid, crs.wkt, 1024, {{"HEIGHT_DATUM", height_datum}}, crs.height_unit},
        [&](const TileWindow& window, int /*band*/) {
          const MapGrid tile = grid.Crop(window.bounds);
          Image<float> heights(tile.width, tile.height);
          for (int y = 0; y < tile.height; ++y) {
            for (int x = 0; x < tile.width; ++x) {
              const Eigen::Vector2d position =
                  scene_from_map *
                  (tile.CellToMapPosition({x + 0.5, y + 0.5}) - points[0].head<2>());
              heights(x, y) = points[0].z() +
                              GetSiteHeightM(position, pile_fraction) / crs.meters_per_height_unit;
            }
          }
          return heights;
        });
  }

  // Returns the coordinates of a square in `crs_text`, with heights.
  nlohmann::json CreateSquare(const std::string& crs_text, double radius_m, double x_m = 0) const {
    std::vector<Eigen::Vector3d> points;
    for (const auto& [x, y] : {std::pair(-1, -1), {1, -1}, {1, 1}, {-1, 1}, {-1, -1}})
      points.emplace_back(x_m + radius_m * x, radius_m * y, 0);
    TransformToCrs(ParseCrsCandidates(crs_text)[0], points);
    nlohmann::json ring;
    for (const Eigen::Vector3d& point : points) ring.push_back({point.x(), point.y(), point.z()});
    return ring;
  }
  static nlohmann::json CreatePolygon(const std::vector<nlohmann::json>& rings) {
    return {{"type", "Polygon"}, {"coordinates", rings}};
  }
  nlohmann::json CreatePilePolygon(const std::string& crs_text = "EPSG:4326") const {
    return CreatePolygon({CreateSquare(crs_text, 10)});
  }

  nlohmann::json RunMeasure(const nlohmann::json& geometry, const MeasureOptions& options = {},
                            MeasurementKind kind = MeasurementKind::kVolume) {
    return nlohmann::json::parse(
        Measure(output_directory, kind, {geometry.dump(), "shapes.geojson"}, options, progress));
  }
  double MeasureNetVolumeM3(const nlohmann::json& geometry, const MeasureOptions& options = {}) {
    return RunMeasure(geometry, options).at(0).at("volume_m3");
  }

  // Reconstructs the first pile of a rendered survey from the nearest images, with known poses.
  void ExpectRenderedPileWithinTwoPercent(double slope_deg) {
    constexpr size_t kImageCount = 6;
    scene = {.seed = 1, .strip_count = 3, .images_per_strip = 6, .width = 560};
    scene.additions.stockpile_count = 2;
    scene.additions.ground_slope_deg = slope_deg;
    const Town town(scene.seed, scene.GetSceneOptions().town_size_m, scene.additions);
    const Town::Stockpile& pile = town.stockpiles.at(0);
    SparseModel model = GenerateTrajectory(scene.GetTrajectoryOptions());
    while (model.images.size() > kImageCount) {
      model.images.erase(std::ranges::max_element(model.images, {}, [&](const auto& entry) {
        const Eigen::Vector3d center = entry.second.cam_from_world.Center();
        return (center.head<2>() - pile.center).norm();
      }));
    }
    WriteRenderedModel(directory / "scene", scene.GetSceneOptions(), model, true, progress);
    ReconstructOptions options{.cameras = directory / "scene/truth"};
    options.skip = SkippedSurface::kMesh;
    options.georeference.crs = "LOCAL";
    Reconstruct(directory / "scene/images", output_directory, options, progress);
    nlohmann::json ring;
    for (const Eigen::Vector2d& vertex : town.ComputeFootprint(pile))
      ring.push_back({vertex.x(), vertex.y()});
    const double expected_m3 = town.ComputeVolume(pile);
    // Without the DSM, the cloud is measured.
    for (const char* name : {"dsm.tif", "cloud.ply"}) {
      const nlohmann::json result = RunMeasure(CreatePolygon({ring})).at(0);
      const double error_m3 = std::abs(result.at("volume_m3").get<double>() - expected_m3);
      EXPECT_LT(error_m3, 0.02 * expected_m3) << name;
      EXPECT_LT(error_m3, 2 * result.at("volume_stddev_m3").get<double>()) << name;
      EXPECT_TRUE(remove(output_directory / name));
    }
  }

  SurveySceneOptions scene;
  TempDirectory directory;
  Path output_directory = directory / "out";
  RecordingProgress progress;
};

TEST_F(Measurements, RenderedStockpileOnLevelGround) { ExpectRenderedPileWithinTwoPercent(0); }

TEST_F(Measurements, RenderedStockpileOnSlopingGround) { ExpectRenderedPileWithinTwoPercent(10); }

TEST_F(Measurements, VolumeIsIndependentOfCrs) {
  for (const char* crs_text : {"EPSG:32633", "EPSG:3857", "EPSG:4326", "LOCAL us-ft",
                               "+proj=tmerc +lon_0=13 +datum=WGS84 +units=ft"}) {
    SCOPED_TRACE(crs_text);
    WriteElevationModel(output_directory / "dsm.tif", crs_text);
    const nlohmann::json result = RunMeasure(CreatePilePolygon(crs_text)).at(0);
    EXPECT_NEAR(result.at("volume_m3"), kPileVolumeM3, 3e-4 * kPileVolumeM3);
    EXPECT_NEAR(result.at("area_m2"), 400, 0.02);
  }
  EXPECT_THAT(progress.warnings, testing::IsEmpty());
}

TEST_F(Measurements, ReportsEachPolygonOfFile) {
  WriteElevationModel(output_directory / "dsm.tif", "EPSG:32633");
  const auto create_square = [&](double radius_m, double x_m = 0) {
    return CreateSquare("EPSG:25832", radius_m, x_m);
  };
  nlohmann::json parts = {{"type", "MultiPolygon"}};
  parts["coordinates"][0][0] = create_square(2, 14);
  parts["coordinates"][1][0] = create_square(2, 500);
  const nlohmann::json results = RunMeasure(
      {{"type", "FeatureCollection"},
       {"crs", {{"type", "name"}, {"properties", {{"name", "urn:ogc:def:crs:EPSG::25832"}}}}},
       {"features",
        {{{"type", "Feature"},
          {"properties", {{"Name", "Sand, \"fine\""}}},
          {"geometry", CreatePolygon({create_square(10), create_square(0.5, 9)})}},
         {{"type", "Feature"}, {"geometry", parts}}}}});
  ASSERT_EQ(results.size(), 3);
  EXPECT_EQ(results[0].at("name"), "Sand, \"fine\"");
  EXPECT_NEAR(results[0].at("area_m2"), 399, 0.02);
  EXPECT_NEAR(results[0].at("volume_m3"), kPileVolumeM3, 0.2);
  EXPECT_EQ(results[1].at("name"), "2 (part 1)");
  EXPECT_NEAR(results[1].at("volume_m3"), 0, 0.01);
  EXPECT_TRUE(results[2].at("volume_m3").is_null());
  EXPECT_THAT(progress.warnings, testing::ElementsAre(HasSubstr("'2 (part 2)': it is outside")));
  EXPECT_THAT(FormatMeasurements(MeasurementKind::kVolume, results.dump()), HasSubstr("  335.1  "));
}

TEST_F(Measurements, SupportsEachBase) {
  WriteElevationModel(output_directory / "dsm.tif", "EPSG:32633");
  WriteElevationModel(output_directory / "dtm.tif", "EPSG:32633", 0.75);
  const nlohmann::json polygon = CreatePilePolygon();
  EXPECT_NEAR(MeasureNetVolumeM3(polygon, {"lowest"}), kPileVolumeM3 + 400, 0.2);
  EXPECT_NEAR(MeasureNetVolumeM3(polygon, {"202"}), kPileVolumeM3 - 800, 0.2);
  EXPECT_NEAR(MeasureNetVolumeM3(polygon, {"dtm"}), kPileVolumeM3 / 4, 0.2);
  EXPECT_THAT(progress.warnings, testing::ElementsAre(HasSubstr("the DTM keeps stockpiles")));
  EXPECT_THAT(GetErrorMessage([&] { RunMeasure(polygon, {"plain"}); }),
              HasSubstr("'plain' is not plane"));
}

TEST_F(Measurements, SubtractsSecondSurveyOnAnotherGridAndCrs) {
  WriteElevationModel(output_directory / "dsm.tif", "EPSG:32633", 1, 256, "ellipsoid");
  const Path base_directory = directory / "before";
  const Path base_path = base_directory / "dsm.tif";
  WriteElevationModel(base_path, "+proj=tmerc +lon_0=13 +datum=WGS84 +units=us-ft", 0.5, 1000);
  const nlohmann::json polygon = CreatePilePolygon();
  const nlohmann::json result = RunMeasure(polygon, {base_directory}).at(0);
  EXPECT_NEAR(result.at("volume_m3"), kPileVolumeM3 / 2, 0.2);
  EXPECT_THAT(progress.warnings, testing::IsEmpty());

  scene.origin_height_m += 1;
  WriteElevationModel(base_path, "EPSG:4326", 1, 100);
  const nlohmann::json offset_result = RunMeasure(polygon, {base_path}).at(0);
  EXPECT_NEAR(offset_result.at("volume_m3"), -400, 0.5);
  EXPECT_GT(offset_result.at("volume_stddev_m3"), 390);
  EXPECT_THAT(progress.warnings, testing::ElementsAre(HasSubstr("differ by -1.00 m")));

  const auto get_error = [&] { return GetErrorMessage([&] { RunMeasure(polygon, {base_path}); }); };
  WriteElevationModel(base_path, "EPSG:32633", 1, 64, "geoid");
  EXPECT_THAT(get_error(), HasSubstr("above the geoid"));
  WriteElevationModel(base_path, "LOCAL", 1, 64);
  EXPECT_THAT(get_error(), HasSubstr("no known relation"));
}

TEST_F(Measurements, MeasuresCloudWithoutCrs) {
  SeededRandom random(1);
  std::vector<CloudPoint> points(100'000);
  for (size_t i = 0; i < points.size(); ++i) {
    const Eigen::Vector2d position(random.SampleUniform(-14, 14), random.SampleUniform(-14, 14));
    const bool is_ceiling = i % 2 == 0;
    Eigen::Vector3f::Map(points[i].position.data()) << position.cast<float>(),
        is_ceiling ? 10 : GetSiteHeightM(position, 1) + 0.02 * random.SampleNormal();
    points[i].normal = {0, 0, is_ceiling ? -1.0F : 1.0F};
  }
  create_directories(output_directory);
  WriteCloudPly(output_directory / "cloud.ply", {}, points.size(), 1, [&](int) { return points; });
  const nlohmann::json result = RunMeasure(CreatePilePolygon("LOCAL")).at(0);
  EXPECT_NEAR(result.at("volume_m3"), kPileVolumeM3, 0.005 * kPileVolumeM3);
  EXPECT_EQ(result.at("is_metric"), false);
  WriteTextFile(output_directory / "report.json",
                R"({"georeference": {"scale_bars": [{"length_m": 2, "residual_m": 0.02}]}})");
  const nlohmann::json scaled_result = RunMeasure(CreatePilePolygon("LOCAL")).at(0);
  EXPECT_EQ(scaled_result.at("is_metric"), true);
  EXPECT_NEAR(scaled_result.at("stddev_components_m3").at("scale"), 0.03 * kPileVolumeM3, 0.2);
}

TEST_F(Measurements, ProfileHasGroundDistancesAndHeightsInVerticalUnit) {
  WriteElevationModel(output_directory / "dsm.tif", "LOCAL ft");
  const nlohmann::json results =
      RunMeasure({{"type", "LineString"}, {"coordinates", {{0, -10 / 0.3048}, {0, 10 / 0.3048}}}},
                 {.spacing_m = 2}, MeasurementKind::kProfile);
  const nlohmann::json& profile = results.at(0);
  EXPECT_NEAR(profile.at("length_m"), 20, 1e-6);
  EXPECT_NEAR(profile.at("surface_length_m"), 4 + 2 * std::hypot(8, 5), 0.1);
  EXPECT_NEAR(profile.at("samples").at(3).at("height"), 2.5 / 0.3048, 0.01);
  EXPECT_EQ(profile.at("height_unit"), "foot");
  EXPECT_EQ(profile.at("samples").size(), 11);
}

TEST_F(Measurements, RejectsUnusableGeometry) {
  WriteElevationModel(output_directory / "dsm.tif", "EPSG:32633");
  const auto get_error = [&](const nlohmann::json& geometry) {
    return GetErrorMessage([&] { RunMeasure(geometry); });
  };
  nlohmann::json swapped = CreatePilePolygon();
  for (nlohmann::json& vertex : swapped["coordinates"][0]) std::swap(vertex[0], vertex[1]);
  EXPECT_THAT(get_error(swapped), HasSubstr("longitude or easting first"));
  EXPECT_THAT(get_error({{"type", "Point"}, {"coordinates", {15, 45}}}),
              HasSubstr("contains no polygon"));
  EXPECT_THAT(get_error("text"), HasSubstr("is not a GeoJSON file"));
}

}  // namespace
}  // namespace relievo
