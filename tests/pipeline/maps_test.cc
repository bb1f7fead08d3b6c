#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <format>
#include <nlohmann/json.hpp>
#include <print>
#include <sstream>
#include <string>
#include <vector>

#include "relievo/core/statistics.h"
#include "relievo/core/text.h"
#include "relievo/geo/crs.h"
#include "relievo/io/colmap.h"
#include "relievo/io/ply.h"
#include "relievo/pipeline/demo.h"
#include "relievo/pipeline/reconstruct.h"
#include "relievo/synth/town.h"
#include "tests/support/files.h"
#include "tests/support/raster.h"

namespace relievo {
namespace {

using Eigen::Vector2d, Eigen::Vector3d;
using testing::HasSubstr;

constexpr double kMetersPerSurveyFoot = 1200.0 / 3937;
constexpr float kNoDataValue = -9999;

// For benchmarks, RELIEVO_SURVEY="SEED WIDTH" overrides the seed and the image width.
SurveySceneOptions GetDefaultSurveyScene() {
  SurveySceneOptions scene{.strip_count = 3, .images_per_strip = 6, .width = 560};
  if (const char* text = std::getenv("RELIEVO_SURVEY"))
    std::istringstream(text) >> scene.seed >> scene.width;
  return scene;
}

// Returns the signed horizontal distance to the nearest building; negative inside one.
double ComputeBuildingDistance(const Town& town, const Vector2d& position) {
  double distance_m = INFINITY;
  for (const Town::Building& building : town.buildings)
    distance_m = std::min(distance_m, building.ComputeSignedDistance(position));
  return distance_m;
}

// Errors of the rasters against the ground truth. Lengths are in units of the GSD.
struct RasterMetrics {
  double median_dsm_error;
  double median_dtm_error, dtm_error_p95;  // Under buildings.
  // Fractions of orthomosaic pixels that confuse roof and ground, at 2 to 3 GSD from a roof edge
  // and anywhere beyond 2 GSD.
  double edge_mismatch_fraction, mismatch_fraction;
  double covered_fraction;
};

class Maps : public testing::Test {
 protected:
  void WriteSurvey() {
    WriteSyntheticSurvey(directory / "scene", scene, progress);
    gsd_m = 60 / (0.95 * scene.width);
  }

  // Returns the "georeference" object of the report.
  nlohmann::json RunReconstruction(const Path& output_name = "output") {
    Reconstruct(directory / "scene/images", directory / output_name, options, progress);
    return nlohmann::json::parse(ReadFile(directory / output_name / "report.json"))
        .at("georeference");
  }

  // Adds `translation` to the coordinates in each row of the GCP file that contains `label`.
  void TranslateMarkers(const std::string& label, const Vector3d& translation) {
    std::istringstream lines(ReadFile(gcp_path));
    std::string text, line;
    for (std::getline(lines, text); std::getline(lines, line);) {
      std::istringstream fields(line);
      Vector3d position;
      std::string remaining_fields;
      std::getline(fields >> position.x() >> position.y() >> position.z(), remaining_fields);
      if (remaining_fields.contains(label)) position += translation;
      text += std::format("\n{:.4f} {:.4f} {:.4f}{}", position.x(), position.y(), position.z(),
                          remaining_fields);
    }
    WriteTextFile(gcp_path, text);
  }

  // Replaces the CRS of the GCP file with `crs_text`, and relabels all GCPs as checkpoints.
  void ConvertGcpsToCheckpoints(const std::string& crs_text) {
    std::istringstream lines(ReadFile(gcp_path));
    std::string text = crs_text, line;
    for (std::getline(lines, line); std::getline(lines, line);)
      text += "\n" + ReplaceFirst(line, "GCP", "CHK");
    WriteTextFile(gcp_path, text);
  }

  // Writes a GeoJSON triangle with `vertices` in UTM zone 33N, and sets it as the boundary.
  void SetTriangularBoundary(std::array<Vector3d, 3> vertices) {
    ReprojectPoints(ParseCrsCandidates("EPSG:32633")[0], GetWgs84Crs(), vertices);
    nlohmann::json ring;
    for (const int i : {0, 1, 2, 0}) ring.push_back({vertices[i].x(), vertices[i].y()});
    const nlohmann::json polygon = {{"type", "Polygon"},
                                    {"coordinates", nlohmann::json::array({ring})}};
    options.maps.boundary_path = directory / "boundary.json";
    WriteTextFile(*options.maps.boundary_path, polygon.dump());
  }

  // Returns scene positions, one GSD apart, that cover the square spanned by the GCPs.
  std::vector<Vector2d> GetSamplePositions() const {
    const int radius_px = static_cast<int>(0.4 * scene.GetSceneOptions().town_size_m / gsd_m);
    std::vector<Vector2d> positions;
    for (int y = -radius_px; y <= radius_px; ++y) {
      for (int x = -radius_px; x <= radius_px; ++x)
        positions.emplace_back(gsd_m * Vector2d(x + 0.3, y + 0.4));
    }
    return positions;
  }

  Vector3d ToUtm(const Vector2d& position, double height_m = 0) const {
    return scene.ToUtm({position.x(), position.y(), height_m});
  }

  Town CreateTown() const { return Town(scene.seed, scene.GetSceneOptions().town_size_m); }

  RasterMetrics EvaluateRasters() const {
    const Town town = CreateTown();
    const SyntheticScene ground_truth(scene.GetSceneOptions());
    const Raster dsm(output_directory / "dsm.tif"), dtm(output_directory / "dtm.tif"),
        ortho(output_directory / "orthomosaic.tif");
    const std::vector<Vector2d> positions = GetSamplePositions();
    std::vector<double> dsm_errors, dtm_errors;
    double edge_count = 0, edge_mismatch_count = 0, mismatch_count = 0, covered_count = 0;
    for (const Vector2d& position : positions) {
      const double depth_m =
          ground_truth.CastRay({position.x(), position.y(), 99}, {0, 0, -1}).value();
      const Vector3d point = ToUtm(position, 99 - depth_m);
      dsm_errors.push_back(std::abs(dsm.GetValueAt(point) - point.z()) / gsd_m);
      const double distance_px = ComputeBuildingDistance(town, position) / gsd_m;
      const bool is_roof = distance_px < 0;
      if (is_roof) {
        const double ground_height_m = ToUtm(position, town.GetGroundHeight(position)).z();
        dtm_errors.push_back(std::abs(dtm.GetValueAt(point) - ground_height_m) / gsd_m);
      }
      const bool has_roof_color = ortho.GetValueAt(point, 0) > 1.5 * ortho.GetValueAt(point, 1) + 5;
      const bool is_mismatch = std::abs(distance_px) > 2 && has_roof_color != is_roof;
      const bool is_near_edge = std::abs(distance_px) > 2 && std::abs(distance_px) < 3;
      covered_count += ortho.GetValueAt(point, 3) / 255;
      mismatch_count += is_mismatch ? 1 : 0;
      edge_count += is_near_edge ? 1 : 0;
      edge_mismatch_count += is_near_edge && is_mismatch ? 1 : 0;
    }
    const auto sample_count = static_cast<double>(positions.size());
    return {.median_dsm_error = ComputeMedian(dsm_errors),
            .median_dtm_error = ComputeMedian(dtm_errors),
            .dtm_error_p95 = ComputeQuantile(dtm_errors, 0.95),
            .edge_mismatch_fraction = edge_mismatch_count / edge_count,
            .mismatch_fraction = mismatch_count / sample_count,
            .covered_fraction = covered_count / sample_count};
  }

  void ExpectGdalReadsOutputsInFeet() const {
    for (const char* name : {"dsm.tif", "dtm.tif", "orthomosaic.tif"}) {
      EXPECT_THAT(GetCommandOutput({"gdalinfo", output_directory / name}),
                  testing::AllOf(HasSubstr("LAYOUT=COG"), HasSubstr("US survey foot")));
      GetCommandOutput({"/usr/bin/python3", "-m",
                        "osgeo_utils.samples.validate_cloud_optimized_geotiff",
                        output_directory / name});
    }
    EXPECT_THAT(GetCommandOutput({"ogrinfo", "-al", output_directory / "contours.gpkg"}),
                testing::ContainsRegex("elevation .Real. = 65[0-9]"));
  }

  void ExpectLaspyReadsClippedCloudInFeet(const Path& python_path) const {
    std::istringstream output(GetCommandOutput(
        {python_path, "-c",
         "import laspy, sys; las = laspy.read(sys.argv[1]); is_ground = las.classification == 2; "
         "print(las.header.version, 'foot' in las.header.vlrs[0].string, "
         "las.header.x_max - max(las.x), min(las.x), las.z[is_ground].max(), is_ground.mean(), "
         "las.green.mean())",
         output_directory / "cloud.las"}));
    std::string version, has_crs_in_feet;
    double max_x_error_ft = 1, min_x_ft = 0, max_ground_height_ft = 0;
    double ground_fraction = 0, mean_green = 0;
    output >> version >> has_crs_in_feet >> max_x_error_ft >> min_x_ft >> max_ground_height_ft >>
        ground_fraction >> mean_green;
    EXPECT_EQ(version, "1.4");
    EXPECT_EQ(has_crs_in_feet, "True");
    EXPECT_NEAR(max_x_error_ft, 0, 1e-6);
    EXPECT_NEAR(min_x_ft * kMetersPerSurveyFoot, 499'985, 0.6);
    EXPECT_NEAR(max_ground_height_ft * kMetersPerSurveyFoot, 201, 2.5);
    EXPECT_GT(ground_fraction, 0.5);
    EXPECT_GT(mean_green, 15'000);
  }

  TempDirectory directory;
  SurveySceneOptions scene = GetDefaultSurveyScene();
  Path gcp_path = directory / "scene/gcp_list.txt", output_directory = directory / "output";
  ReconstructOptions options;
  RecordingProgress progress;
  double gsd_m = 0;
};

TEST_F(Maps, CheckpointRmseBelowTwoGsdWithFiveGcps) {
  WriteSurvey();
  options.georeference.gcp_path = gcp_path;
  const nlohmann::json georeference = RunReconstruction();
  const nlohmann::json& rmse = georeference.at("checkpoint_rmse");
  const double horizontal_rmse_px = rmse.at("horizontal_m").get<double>() / gsd_m;
  const double vertical_rmse_px = rmse.at("vertical_m").get<double>() / gsd_m;
  const RasterMetrics metrics = EvaluateRasters();
  std::println(
      "errors in GSD: checkpoint RMSE {:.2f} horizontal, {:.2f} vertical; DSM {:.2f}; DTM {:.2f} "
      "(95%: {:.2f}). Orthomosaic mismatches: {:.2f}% near roof edges, {:.4f}% overall",
      horizontal_rmse_px, vertical_rmse_px, metrics.median_dsm_error, metrics.median_dtm_error,
      metrics.dtm_error_p95, 100 * metrics.edge_mismatch_fraction, 100 * metrics.mismatch_fraction);
  EXPECT_EQ(rmse.at("count"), 4);
  EXPECT_LT(horizontal_rmse_px, 1);
  EXPECT_LT(vertical_rmse_px, 2);
  EXPECT_LT(metrics.median_dsm_error, 1.5);
  EXPECT_LT(metrics.dtm_error_p95, 5);
  EXPECT_LT(metrics.edge_mismatch_fraction, 0.02);
  EXPECT_LT(metrics.mismatch_fraction, 3e-4);
  EXPECT_GT(metrics.covered_fraction, 0.999);
  EXPECT_EQ(Raster(output_directory / "dsm.tif").bands[0](0, 0), kNoDataValue);
  EXPECT_THAT(progress.warnings, testing::IsEmpty());
}

TEST_F(Maps, CloudMatchesDsm) {
  scene = {.strip_count = 2, .images_per_strip = 4, .width = 400};
  WriteSurvey();
  options.georeference.gcp_path = gcp_path;
  RunReconstruction();
  const Raster dsm(output_directory / "dsm.tif");
  PlyReader cloud(output_directory / "cloud.ply");
  EXPECT_EQ(cloud.placement().crs, "EPSG:32633");
  std::vector<double> height_differences_m;
  cloud.ForEachPoint([&](const CloudPoint& point) {
    const Vector3d position =
        cloud.placement().offset + Eigen::Vector3f(point.position.data()).cast<double>();
    height_differences_m.push_back(std::abs(position.z() - dsm.GetValueAt(position)));
  });
  EXPECT_LT(ComputeMedian(height_differences_m), gsd_m / 2);
}

TEST_F(Maps, CheckpointAffectsOnlyItsResidual) {
  scene = {.strip_count = 2, .images_per_strip = 4, .width = 400};
  WriteSurvey();
  options.georeference.gcp_path = gcp_path;
  const nlohmann::json georeference = RunReconstruction();
  const std::string dsm_bytes = ReadFile(output_directory / "dsm.tif");
  TranslateMarkers("CHK-6", {1, 0, 0});
  const nlohmann::json rerun_georeference = RunReconstruction();
  EXPECT_TRUE(ReadFile(output_directory / "dsm.tif") == dsm_bytes);
  const nlohmann::json &markers = georeference.at("markers"),
                       &rerun_markers = rerun_georeference.at("markers");
  for (size_t i = 0; i < markers.size(); ++i) {
    const double residual_change_m = markers[i].at("residual_m")[0].get<double>() -
                                     rerun_markers[i].at("residual_m")[0].get<double>();
    EXPECT_NEAR(residual_change_m, markers[i].at("label") == "CHK-6" ? 1 : 0, 1e-3);
  }
}

TEST_F(Maps, ResultIsInvariantToNorthing) {
  scene = {.strip_count = 2,
           .images_per_strip = 4,
           .width = 400,
           .gnss_stddev_m = 0,
           .origin_northing_m = 1'000'000};
  const Vector3d translation(0, 5'000'000, 0);
  WriteSurvey();
  options.georeference.gcp_path = gcp_path;
  RunReconstruction("south");
  TranslateMarkers("", translation);
  RunReconstruction("north");
  const Raster south_dsm(directory / "south/dsm.tif"), north_dsm(directory / "north/dsm.tif");
  std::vector<double> differences_m;
  for (const Vector2d& position : GetSamplePositions()) {
    differences_m.push_back(std::abs(south_dsm.GetValueAt(ToUtm(position)) -
                                     north_dsm.GetValueAt(ToUtm(position) + translation)));
  }
  std::println("DSM height differences in mm: median {:.4f}, 99% {:.4f}",
               1e3 * ComputeMedian(differences_m), 1e3 * ComputeQuantile(differences_m, 0.99));
  EXPECT_LT(ComputeMedian(differences_m), 1e-3);
  const SparseModel north_model = ReadColmapModel(directory / "north");
  for (const auto& [image_id, image] : ReadColmapModel(directory / "south").images) {
    const Vector3d north_center = north_model.images.at(image_id).cam_from_world.Center();
    EXPECT_LT((image.cam_from_world.Center() - north_center).norm(), 1e-3);
  }
}

TEST_F(Maps, WritesValidClippedOutputsInFeetFromGnss) {
  scene = {.strip_count = 3, .images_per_strip = 5, .width = 320, .gnss_stddev_m = 0.2};
  WriteSurvey();
  SetTriangularBoundary({ToUtm({-15, -15}), ToUtm({15, -15}), ToUtm({-15, 15})});
  options.georeference.crs = "+proj=utm +zone=33 +datum=WGS84 +units=us-ft";
  options.maps.gsd_m = 0.1;
  EXPECT_EQ(RunReconstruction()["height_datum"], "unknown");
  const Raster dtm(output_directory / "dtm.tif"), ortho(output_directory / "orthomosaic.tif");
  const Vector3d inside_point_ft = ToUtm({-5, -5}) / kMetersPerSurveyFoot;
  const Vector3d outside_point_ft = ToUtm({5, 5}) / kMetersPerSurveyFoot;
  EXPECT_NEAR(ortho.geo_transform[1] * kMetersPerSurveyFoot, 0.1, 1e-9);
  EXPECT_NEAR(dtm.GetValueAt(inside_point_ft) * kMetersPerSurveyFoot,
              200 + CreateTown().GetGroundHeight({-5, -5}), 1.5);
  EXPECT_EQ(dtm.GetValueAt(outside_point_ft), kNoDataValue);
  EXPECT_EQ(ortho.GetValueAt(outside_point_ft, 3), 0);

  if (!IsProgramInstalled("gdalinfo")) GTEST_SKIP() << "gdal-bin is not installed";
  ExpectGdalReadsOutputsInFeet();
  const Path python_path = Path(RELIEVO_SOURCE) / "build/venv/bin/python";
  if (!exists(python_path)) GTEST_SKIP() << python_path << " does not exist";
  ExpectLaspyReadsClippedCloudInFeet(python_path);
}

TEST_F(Maps, ProjectsOrthophotoOntoGivenPlane) {
  scene = {.strip_count = 3, .images_per_strip = 5, .width = 240};
  WriteSurvey();
  options.cameras = directory / "scene/truth";
  // The plane's x axis is the scene's y axis, and its normal points away from the cameras.
  options.maps.plane_points = {3, 2, 0, 3, 7, 0, 9, 4, 0};
  EXPECT_TRUE(RunReconstruction().is_null());
  EXPECT_FALSE(exists(output_directory / "dsm.tif"));
  const Raster ortho(output_directory / "orthophoto.tif");
  const Town town = CreateTown();
  int roof_sample_count = 0;
  for (const Vector2d& position : GetSamplePositions()) {
    if (ComputeBuildingDistance(town, position) > -1) continue;
    ++roof_sample_count;
    const Vector3d point_in_plane(2 - position.y(), position.x() - 3, 0);
    ASSERT_GT(ortho.GetValueAt(point_in_plane, 0), 1.5 * ortho.GetValueAt(point_in_plane, 1));
  }
  EXPECT_GT(roof_sample_count, 100);
}

// A survey with accurate GNSS positions, and checkpoints in a different height datum.
class GnssCheckpoints : public Maps {
 protected:
  void SetUp() override {
    scene = {.strip_count = 3,
             .images_per_strip = 5,
             .width = 400,
             .gnss_stddev_m = 0.02,
             .has_gimbal_tags = false};
    WriteSurvey();
    // The GNSS altitudes are orthometric, so express the checkpoints in ellipsoidal heights.
    const char* ellipsoidal_crs = "+proj=utm +zone=33 +datum=WGS84 +units=m +vunits=m";
    Vector3d origin = ToUtm({0, 0});
    ASSERT_TRUE(ReprojectPointsWithHeights(ParseCrsCandidates("EPSG:32633+5773")[0],
                                           ParseCrsCandidates(ellipsoidal_crs)[0], {&origin, 1}));
    ASSERT_GT(origin.z(), scene.origin_height_m + 40);
    TranslateMarkers("", origin - ToUtm({0, 0}));
    ConvertGcpsToCheckpoints(ellipsoidal_crs);
    options.until = Phase::kSparse;
    options.georeference.gcp_path = gcp_path;
  }
};

TEST_F(GnssCheckpoints, AreEvaluatedInGnssHeightDatum) {
  EXPECT_LT(RunReconstruction().at("checkpoint_rmse").at("vertical_m"), 3);
}

TEST_F(GnssCheckpoints, LargeResidualIsReportedInVerdict) {
  TranslateMarkers("", {5, 0, 0});
  RunReconstruction();
  EXPECT_THAT(ReadFile(output_directory / "report.json"), HasSubstr("high_checkpoint_error"));
}

TEST_F(Maps, CoarseOrthomosaicIsAreaAverageOfFine) {
  constexpr double kCoarsePixelSizeM = 1.25;
  scene = {.strip_count = 2, .images_per_strip = 4, .width = 400};
  WriteSurvey();
  options.cameras = directory / "scene/truth";
  options.georeference.crs = "EPSG:32633";
  RunReconstruction("fine");
  options.maps.gsd_m = kCoarsePixelSizeM;
  RunReconstruction("coarse");
  const Raster fine_ortho(directory / "fine/orthomosaic.tif"),
      coarse_ortho(directory / "coarse/orthomosaic.tif");
  std::vector<double> errors;
  for (int pixel_index = 0; pixel_index < 400; ++pixel_index) {
    const Vector3d center = kCoarsePixelSizeM * Vector3d(pixel_index % 20 - 9.5,
                                                         std::floor(pixel_index / 20.0) - 9.5, 0);
    double mean_green = 0;
    for (int i = 0; i < 64; ++i) {
      const Vector3d offset =
          kCoarsePixelSizeM / 8 * Vector3d(i % 8 - 3.5, std::floor(i / 8.0) - 3.5, 0);
      mean_green += fine_ortho.GetValueAt(center + offset, 1) / 64;
    }
    errors.push_back(std::abs(coarse_ortho.GetValueAt(center, 1) - mean_green));
  }
  EXPECT_LT(ComputeMedian(errors), 5);  // In gray levels; point sampling gives 6.6.
}

TEST_F(Maps, RejectsUnknownGcpCrsBeforeProcessing) {
  scene = {.strip_count = 1, .images_per_strip = 3, .width = 64};
  WriteSurvey();
  options.georeference.gcp_path = gcp_path;
  WriteTextFile(gcp_path, "EPSG:99999\n1 2 3 4 5 0000.jpg");
  EXPECT_THAT(GetErrorMessage([&] { RunReconstruction(); }),
              HasSubstr("gcp_list.txt, line 1: 'EPSG:99999' is not"));
  EXPECT_FALSE(exists(output_directory));
}

TEST_F(Maps, RejectsBoundaryWithoutPolygonBeforeProcessing) {
  scene = {.strip_count = 1, .images_per_strip = 3, .width = 64};
  WriteSurvey();
  options.maps.boundary_path = directory / "boundary.json";
  WriteTextFile(*options.maps.boundary_path, R"({"type": "Point", "coordinates": [1, 2]})");
  EXPECT_THAT(GetErrorMessage([&] { RunReconstruction(); }), HasSubstr("contains no polygon"));
  EXPECT_FALSE(exists(output_directory));
}

}  // namespace
}  // namespace relievo
