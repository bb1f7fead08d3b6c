#include <algorithm>
#include <cmath>
#include <cstdio>
#include <format>
#include <functional>
#include <nlohmann/json.hpp>

#include "relievo/core/resample.h"
#include "relievo/core/statistics.h"
#include "relievo/io/colmap.h"
#include "relievo/io/exif.h"
#include "relievo/pipeline/bands.h"
#include "relievo/pipeline/check.h"
#include "relievo/pipeline/demo.h"
#include "relievo/pipeline/reconstruct.h"
#include "tests/bands/vegetation_scene.h"
#include "tests/io/tagging.h"
#include "tests/support/files.h"
#include "tests/support/ply_file.h"
#include "tests/support/raster.h"

namespace relievo {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

// Returns the median of every third pixel that is valid and selected, or NaN if there is none.
double ComputeMaskedMedian(
    const GrayImage& image,
    const std::function<bool(int, int)>& is_selected = [](int, int) { return true; }) {
  std::vector<float> values;
  for (int i = 0; i < std::ssize(image); i += 3) {
    if (!std::isnan(image[i]) && is_selected(i % image.width(), i / image.width()))
      values.push_back(image[i]);
  }
  return values.empty() ? NAN : ComputeMedian(values);
}

class Multispectral : public testing::Test {
 protected:
  static constexpr int kImageWidth = 400;
  static constexpr std::array kBandIndices = {0, 2, 4};

  // The file suffixes are deliberately not in order of wavelength.
  void WriteCapture(const std::string& name, const VegetationScene& scene,
                    const CaptureConditions& conditions) const {
    for (const int band : kBandIndices)
      WriteMicaSenseImage(image_directory / std::format("{}_{}.tif", name, 5 - band),
                          scene.RenderReflectance(band), scene.GetCamera(band), band, name,
                          conditions);
  }

  void WritePanelCapture(const std::string& name, double time_offset_s, double irradiance,
                         double irradiance_sensor_gain) const {
    WriteCapture(name, VegetationScene(1, 3, 0, kImageWidth, true),
                 {CaptureConditions().timestamp_s + time_offset_s, irradiance,
                  irradiance_sensor_gain, R"(Camera:CalibrationPicture="2")"});
  }

  // Writes one scene capture between two panel captures, during which the gain of the irradiance
  // sensor drifts, and a panel capture from the previous day.
  void WriteFlightWithPanels() const {
    WritePanelCapture("000/IMG_0000", -300, 1, 1.2);
    WriteCapture("000/IMG 0001", crop_scene, {.irradiance = 0.7, .irradiance_sensor_gain = 1.3});
    WritePanelCapture("001/IMG_0000", 900, 0.9, 1.6);
    WritePanelCapture("old/IMG_0007", -90'000, 1, 0.3);
  }

  void WriteNextDayCapture() const {
    WriteCapture("later/IMG_0009", crop_scene,
                 {.timestamp_s = CaptureConditions().timestamp_s + 90'000});
  }

  // Capture "a" has no green image, "b" a truncated red image, and "c" no irradiance readings.
  void WriteIncompleteCaptures() const {
    WriteCapture("a", crop_scene, {});
    WriteCapture("b", crop_scene, {});
    WriteCapture("c", crop_scene, {.timestamp_s = 1e9, .irradiance_sensor_gain = 0});
    remove(image_directory / "a_5.tif");
    resize_file(image_directory / "b_3.tif", 100'000);
  }

  // Writes an aligned pair without band metadata. Returns the raw values of the NIR image.
  GrayImage WriteRgbNirPair(const Path& rgb_name, const Path& nir_name) const {
    const GrayImage visible = crop_scene.RenderReflectance(0);
    const GrayImage nir =
        TransformImage(visible, [](float value) { return std::round(60'000 * (0.3F - value)); });
    for (const Path& name : {rgb_name, nir_name})
      create_directories((image_directory / name).parent_path());
    WritePng(
        image_directory / rgb_name,
        TransformImage(ToBytes(TransformImage(visible, [](float value) { return 800 * value; })),
                       [](uint8_t gray) { return Color{gray, gray, 128}; }));
    WriteTiff(image_directory / nir_name, {{nir}, 16});
    return nir;
  }

  void RunBandsCommand(const PanelAlbedos& albedos = {}) {
    StackBands(image_directory, output_directory, {albedos}, progress);
  }

  std::string GetBandsCommandError(const PanelAlbedos& albedos = {}) {
    return GetErrorMessage([&] { RunBandsCommand(albedos); });
  }

  Raster ReadStack(const std::string& capture_name) const {
    return Raster(output_directory / (capture_name + ".tif"));
  }

  // Returns the largest error of the median soil and leaf reflectances over all bands.
  double ComputeMaxReflectanceError(const Raster& stack) const {
    double max_error = 0;
    const double focal_length_px = GetIntrinsics(crop_scene.GetCamera(0)).focal_length_px.x();
    for (size_t i = 0; i < kBandIndices.size(); ++i) {
      for (const bool is_leaf : {false, true}) {
        const double actual = ComputeMaskedMedian(stack.bands[i], [&](int x, int y) {
          const Eigen::Vector2d centered(x - stack.bands[i].width() / 2.0,
                                         y - stack.bands[i].height() / 2.0);
          return (crop_scene.CastRay(0, centered / focal_length_px).leaf_index >= 0) == is_leaf;
        });
        const double expected = (is_leaf ? VegetationScene::kLeafReflectances
                                         : VegetationScene::kSoilReflectances)[kBandIndices[i]];
        max_error = std::max(max_error, std::abs(actual - expected));
      }
    }
    return max_error;
  }

  TempDirectory directory;
  Path image_directory = directory / "images";
  const Path output_directory = directory / "output";
  RecordingProgress progress;
  const VegetationScene crop_scene{3, 40, 1, kImageWidth};
  const PanelAlbedos true_albedos = {{"", VegetationScene::kPanelAlbedo}};
};

TEST_F(Multispectral, PanelsCorrectIrradianceSensorDrift) {
  WriteFlightWithPanels();
  RunBandsCommand();
  const Raster uncorrected = ReadStack("IMG 0001");
  EXPECT_EQ(uncorrected.reflectance_source, "light sensor");
  EXPECT_THAT(progress.warnings, Contains(HasSubstr("specify it as --panel")));
  EXPECT_GT(ComputeMaxReflectanceError(uncorrected), 0.1);

  RunBandsCommand(true_albedos);
  const Raster corrected = ReadStack("IMG 0001");
  EXPECT_THAT(corrected.band_names, ElementsAre("Green", "Red", "NIR"));
  EXPECT_EQ(corrected.reflectance_source, "panel");
  const double max_error = ComputeMaxReflectanceError(corrected);
  std::printf("maximum reflectance error: %.4f\n", max_error);
  EXPECT_LT(max_error, 0.02);
}

// One test, since each run trains the descriptor for several seconds.
TEST_F(Multispectral, WritesReportsAndReusesStacksOfFlightWithPanels) {
  WriteFlightWithPanels();
  RunBandsCommand(true_albedos);
  EXPECT_THAT(progress.warnings, Contains(HasSubstr("IMG_0007 was captured more than five hours")));
  // A duplicate capture name is prefixed with its directory.
  EXPECT_TRUE(exists(output_directory / "001_IMG_0000.tif"));

  const nlohmann::json report = nlohmann::json::parse(ReadFile(output_directory / "report.json"));
  EXPECT_EQ(report["multispectral"]["reflectance_source"], "panel");
  EXPECT_EQ(report["multispectral"]["band_scale"], "common");
  EXPECT_LT(report["multispectral"].at("registration_residual_px").get<double>(), 0.5);

  progress.computed_task_counts.clear();
  RunBandsCommand(true_albedos);
  EXPECT_EQ(progress.computed_task_counts["bands"], 0);
}

TEST_F(Multispectral, UsesIrradianceSensorForCaptureWithoutRecentPanel) {
  WriteFlightWithPanels();
  WriteNextDayCapture();
  RunBandsCommand(true_albedos);
  EXPECT_EQ(ReadStack("IMG_0009").reflectance_source, "light sensor");
}

TEST_F(Multispectral, ReconstructionRejectsCaptureWithoutRecentPanel) {
  WriteFlightWithPanels();
  WriteNextDayCapture();
  EXPECT_THAT(GetErrorMessage([&] {
                Reconstruct(image_directory, output_directory, {.panel_albedos = true_albedos},
                            progress);
              }),
              HasSubstr("all bands of IMG_0009"));
}

TEST_F(Multispectral, RejectsAlbedoForUnknownBand) {
  WriteFlightWithPanels();
  EXPECT_THAT(GetBandsCommandError({{"blue", 0.5}}), HasSubstr("'blue'"));
}

TEST_F(Multispectral, RejectsIncompleteAlbedos) {
  WriteFlightWithPanels();
  EXPECT_THAT(GetBandsCommandError({{"red", 0.5}}), HasSubstr("not known for Green, NIR"));
}

TEST_F(Multispectral, RejectsAlbedoIfBandHasNoPanelImage) {
  WriteFlightWithPanels();
  for (const char* name : {"000/IMG_0000_1.tif", "001/IMG_0000_1.tif"})
    remove(image_directory / name);
  EXPECT_THAT(GetBandsCommandError(true_albedos), HasSubstr("not found in NIR"));
}

TEST_F(Multispectral, ToleratesMissingBandsAndIrradianceReadings) {
  WriteIncompleteCaptures();
  RunBandsCommand();
  const Raster without_green = ReadStack("a"), without_red = ReadStack("b");
  EXPECT_TRUE(std::isnan(ComputeMaskedMedian(without_green.bands[0])));
  EXPECT_NEAR(ComputeMaskedMedian(without_green.bands[2]), 0.3, 0.03);
  EXPECT_TRUE(std::isnan(ComputeMaskedMedian(without_red.bands[1])));
  EXPECT_THAT(progress.warnings, Contains(HasSubstr("b_3.tif")));
  EXPECT_THAT(progress.warnings, Contains(HasSubstr("a band is missing in a, b")));
  EXPECT_THAT(ReadFile(output_directory / "report.json"),
              testing::AllOf(HasSubstr("incomplete_captures"), HasSubstr("67% of the captures")));
  EXPECT_EQ(ReadStack("c").reflectance_source, "relative");
  EXPECT_EQ(ReadStack("c").band_scale, "separate");
}

TEST_F(Multispectral, PreflightCheckListsAllBandsOfIncompleteCaptures) {
  WriteIncompleteCaptures();
  EXPECT_THAT(RunPreflightCheck(image_directory, {}).bands,
              ElementsAre(FieldsAre("Green", 560), FieldsAre("Red", 668), FieldsAre("NIR", 840)));
}

TEST_F(Multispectral, MasksSaturatedPixels) {
  WriteCapture("a", crop_scene, {.irradiance = 8});
  RunBandsCommand();
  const GrayImage nir = ReadStack("a").bands[2];
  EXPECT_GT(ComputePixelFraction(nir.width(), nir.height(), 30,
                                 [&](int x, int y) { return std::isnan(nir(x, y)); }),
            0.1);
}

TEST_F(Multispectral, StacksAlignedRgbNirPairWithoutResampling) {
  const GrayImage raw_nir = WriteRgbNirPair("RGB/plot 1.png", "nir/plot 1_NIR.TIF");
  RunBandsCommand();
  const Raster stack = ReadStack("plot 1");
  EXPECT_THAT(stack.band_names, ElementsAre("Blue", "Green", "Red", "NIR"));
  EXPECT_EQ(stack.reflectance_source, "relative");
  EXPECT_NEAR(stack.bands[0](5, 5), 0.2159, 1e-4);
  EXPECT_TRUE(stack.bands[3] == TransformImage(raw_nir, [](float value) { return value / 65535; }));
}

TEST_F(Multispectral, RejectsImagesWithoutBandMetadataOrPairedNames) {
  WriteRgbNirPair("RGB/plot 1.png", "RGB/plot 2.TIF");
  EXPECT_THAT(GetBandsCommandError(), HasSubstr("no multispectral captures"));
}

TEST_F(Multispectral, SelectsRgbSensorForReconstruction) {
  for (const std::string name : {"a", "b"}) {
    WriteCapture(name, crop_scene, {});
    const Path rgb_path = image_directory / (name + "_D.JPG");
    WriteJpeg(rgb_path, ColorImage(800, 600, {}), 90);
    AddTags(rgb_path, {{"Exif.Image.Model", "Color"}}, "drone-dji:CaptureUUID=\"" + name + "\"");
  }
  const PreflightReport report = RunPreflightCheck(image_directory, {});
  ASSERT_EQ(report.cameras.size(), 1);
  const PreflightCamera& camera = report.cameras[0];
  EXPECT_EQ(camera.make_and_model, "Color");
  EXPECT_EQ(camera.image_count, 2);
  EXPECT_EQ(camera.long_side_px, 800);
  EXPECT_EQ(camera.short_side_px, 600);
  EXPECT_EQ(report.bands.size(), 3);
  EXPECT_THAT(report.problems, testing::IsEmpty());
}

void AddGnssTags(const Path& path, const Eigen::Vector3d& position) {
  const auto format_angle = [](double angle_deg) {
    return std::format("{}/40000000 0/1 0/1", std::llround(angle_deg * 4e7));
  };
  AddTags(path,
          {{"Exif.GPSInfo.GPSLongitude", format_angle(position.x())},
           {"Exif.GPSInfo.GPSLatitude", format_angle(position.y())},
           {"Exif.GPSInfo.GPSAltitude", std::format("{}/100", std::lround(100 * position.z()))}});
}

class MultispectralSurvey : public Multispectral {
 protected:
  // Red is a third of NIR everywhere, so the NDVI is 0.5. With an irradiance sensor, the irradiance
  // alternates. Returns the gray image of the second capture, of which NIR is 0.6 / 255.
  GrayImage WriteSurvey(bool has_irradiance_sensor) {
    const SurveySceneOptions survey{.strip_count = 2, .images_per_strip = 4, .width = kImageWidth};
    WriteSyntheticSurvey(directory / "scene", survey, progress);
    const SparseModel true_model = ReadColmapModel(directory / "scene/truth");
    const SyntheticScene scene(survey.GetSceneOptions());
    const Camera true_camera = true_model.cameras.at(1);
    const Camera camera =
        ToCamera(GetIntrinsics(true_camera), true_camera.width, true_camera.height);
    for (const auto& [image_id, image] : true_model.images) {
      const GrayImage gray = ToGray(scene.Render(camera, image.cam_from_world).color_image);
      const AcquisitionTags acquisition =
          ReadTags(directory / "scene/images" / image.name, {camera.width, camera.height})
              .acquisition;
      for (const int band : kBandIndices) {
        const Path path = image_directory / std::format("IMG_{:04}_{}.tif", image_id, band);
        const float max_reflectance = band == 4 ? 0.6F : 0.2F;
        WriteMicaSenseImage(
            path, TransformImage(gray, [&](float value) { return max_reflectance * value / 255; }),
            camera, band, image.name,
            {*acquisition.timestamp_s, has_irradiance_sensor && image_id % 2 == 1 ? 0.6 : 1,
             has_irradiance_sensor ? 1.0 : 0});
        AddGnssTags(path, acquisition.gnss->position);
      }
    }
    return ToGray(scene.Render(camera, true_model.images.at(2).cam_from_world).color_image);
  }
};

TEST_F(MultispectralSurvey, NamesIndexUncalibratedUntilPanelRelatesBands) {
  WriteSurvey(/*has_irradiance_sensor=*/false);
  WritePanelCapture("IMG_0000", -4 * 3600, 1, 0);
  Reconstruct(image_directory, output_directory, {}, progress);
  EXPECT_FALSE(exists(output_directory / "ndvi.tif"));
  const Raster uncalibrated(output_directory / "ndvi-uncalibrated.tif");
  EXPECT_THAT(uncalibrated.band_names, ElementsAre("Uncalibrated NDVI"));
  EXPECT_EQ(uncalibrated.band_scale, "separate");
  EXPECT_THAT(ReadFile(output_directory / "report.json"),
              testing::AllOf(HasSubstr("uncalibrated_bands"), HasSubstr("--panel")));

  Reconstruct(image_directory, output_directory, {.panel_albedos = true_albedos}, progress);
  EXPECT_FALSE(exists(output_directory / "ndvi-uncalibrated.tif"));
  EXPECT_TRUE(exists(output_directory / "previous/1/ndvi-uncalibrated.tif"));
  const Raster calibrated(output_directory / "ndvi.tif");
  EXPECT_EQ(calibrated.band_scale, "common");
  const GrayImage& ndvi = calibrated.bands[0];
  EXPECT_NEAR(ComputeMaskedMedian(ndvi, [&](int x, int y) { return ndvi(x, y) > -1; }), 0.5, 0.02);
}

TEST_F(MultispectralSurvey, PreservesReflectanceInMapsAndCloud) {
  const GrayImage gray = WriteSurvey(/*has_irradiance_sensor=*/true);
  remove(image_directory / "IMG_0002_1.tif");
  WritePanelCapture("IMG_0000", -4 * 3600, 1, 1);

  const Summary summary =
      Reconstruct(image_directory, output_directory, {.panel_albedos = true_albedos}, progress);
  EXPECT_EQ(summary.image_count, 8);
  EXPECT_EQ(summary.registered_image_count, 8);
  EXPECT_THAT(summary.map_file_names, testing::Not(Contains("ndre.tif")));

  const Raster orthomosaic(output_directory / "orthomosaic.tif");
  const Raster ndvi_raster(output_directory / "ndvi.tif");
  EXPECT_THAT(orthomosaic.band_names, ElementsAre("Green", "Red", "NIR"));
  EXPECT_EQ(ndvi_raster.reflectance_source, "panel");
  const GrayImage& ndvi = ndvi_raster.bands[0];
  const auto compute_map_fraction = [&](const std::function<bool(int, int)>& predicate) {
    return ComputePixelFraction(ndvi.width(), ndvi.height(), 0, predicate);
  };
  const auto has_valid_ndvi = [&](int x, int y) { return ndvi(x, y) > -1; };
  const double valid_fraction = compute_map_fraction(has_valid_ndvi);
  EXPECT_GT(valid_fraction, 0.5);
  EXPECT_GT(compute_map_fraction([&](int x, int y) { return std::abs(ndvi(x, y) - 0.5) < 0.03; }),
            0.97 * valid_fraction);
  EXPECT_GT(valid_fraction, 0.95 * compute_map_fraction([&](int x, int y) {
                              return orthomosaic.bands[0](x, y) > 0;
                            }));
  EXPECT_NEAR(ComputeMaskedMedian(orthomosaic.bands[2], has_valid_ndvi),
              0.6 * ComputeMaskedMedian(gray) / 255, 0.02);

  const PlyFile cloud(output_directory / "cloud.ply");
  std::vector<double> nir_to_red_ratios;
  for (size_t i = 0; i < cloud.size(); i += 50)
    nir_to_red_ratios.push_back(
        std::max(0.0, cloud.properties.at("band_nir")[i] / cloud.properties.at("band_red")[i]));
  EXPECT_NEAR(ComputeQuantile(nir_to_red_ratios, 0.4), 3, 0.1);
  EXPECT_THAT(ReadFile(output_directory / "cloud.ply").substr(0, 500),
              HasSubstr("comment reflectance panel"));
}

TEST_F(Multispectral, CalibratesRedEdgeSampleFromQrCodePanel) {
  image_directory = FindTestData("multispectral/rededge");
  if (image_directory.empty()) GTEST_SKIP() << "the RedEdge test data is not installed";
  const auto is_on_panel = [](int x, int y) {
    return std::abs(x - 705) < 50 && std::abs(y - 545) < 50;
  };
  RunBandsCommand();
  const Raster sensor_calibrated = ReadStack("IMG_0000");
  EXPECT_THAT(sensor_calibrated.band_names, ElementsAre("Blue", "Green", "Red", "Red edge", "NIR"));
  EXPECT_EQ(sensor_calibrated.reflectance_source, "light sensor");
  EXPECT_NEAR(ComputeMaskedMedian(sensor_calibrated.bands[2], is_on_panel), 0.6, 0.1);
  // The panel's true reflectances are 0.68 and 0.61.
  EXPECT_NEAR(ComputeMaskedMedian(sensor_calibrated.bands[4], is_on_panel) /
                  ComputeMaskedMedian(sensor_calibrated.bands[2], is_on_panel),
              0.61 / 0.68, 0.12);
  RunBandsCommand(ParsePanelAlbedos(std::vector<std::string>{"0.67", "Red=0.68", "840=0.61"}));
  const Raster panel_calibrated = ReadStack("IMG_0000");
  EXPECT_NEAR(ComputeMaskedMedian(panel_calibrated.bands[2], is_on_panel), 0.68, 0.01);
  EXPECT_NEAR(ComputeMaskedMedian(panel_calibrated.bands[4], is_on_panel), 0.61, 0.01);
}

}  // namespace
}  // namespace relievo
