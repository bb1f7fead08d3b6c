#include "relievo/io/exif.h"

#include <format>

#include "tests/io/tagging.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

class Exif : public testing::Test {
 protected:
  Exif() { WriteJpeg(path_, ColorImage(200, 100, {}), 90); }

  // Tags the image as a half-size copy of a DJI RTK image, with XMP attributes, an XMP element and
  // a malformed closing tag, and reads the tags back.
  ImageTags RoundTripDjiTags() {
    const std::string xmp_packet =
        R"(<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">)"
        R"(<rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" )"
        R"(drone-dji:RtkFlag="50" drone-dji:RtkStdLon="0.01" drone-dji:RtkStdLat='0.015'
      drone-dji:RtkStdHgt="0.03" drone-dji:GimbalYawDegree="+90.00" drone-dji:GimbalPitchDegree="-90.00"
      drone-dji:DewarpData=" 2020-01-01;300,302,4,-2,-0.27,0.11,0.001,0.002,-0.03">
      <drone-dji:GimbalRollDegree xml:lang="en">180</drone-dji:GimbalRollDegree></rdf:Description></rdf:RDF></x:xmpmeta>)";
    WriteTags(
        path_, {400, 200},
        {.acquisition = {.timestamp_s = 86'461, .gnss = GnssPosition{{-70.25, -33.5, -12.5}}}},
        xmp_packet);
    std::string bytes = ReadFile(path_);
    bytes.replace(bytes.find("</rdf:RDF>"), 3, "<<<");
    WriteTextFile(path_, bytes);
    return ReadTags(path_, {200, 100});
  }

  const TempDirectory directory_;
  const Path path_ = directory_ / "a.jpg";
};

TEST_F(Exif, ReturnsDefaultsForUntaggedImage) {
  EXPECT_EQ(ReadTags(path_, {200, 100}).camera, CameraTags());
}

TEST_F(Exif, ScalesFocalLengthForResizedImage) {
  WriteTags(path_, {2000, 1000}, {{"Maker", 1500}});
  EXPECT_NEAR(ReadTags(path_, {200, 100}).camera.focal_length_px.value(), 150, 1e-3);
}

TEST_F(Exif, ReadsCameraTagsOfRealImage) {
  const Path path = FindTestData("scenes/sceaux/images/100_7100.JPG");
  if (path.empty()) GTEST_SKIP() << "no test data";
  const CameraTags tags = ReadTags(path, ReadImageSize(path)).camera;
  EXPECT_THAT(tags.make_and_model, testing::HasSubstr("KODAK Z612"));
  EXPECT_NEAR(tags.focal_length_px.value(), 2905.9, 60);  // The dataset's reference calibration.
}

TEST_F(Exif, RoundTripsTimestampAndGnssPosition) {
  const AcquisitionTags acquisition = RoundTripDjiTags().acquisition;
  EXPECT_EQ(acquisition.timestamp_s, 86'461);
  EXPECT_EQ(acquisition.gnss.value().position, Eigen::Vector3d(-70.25, -33.5, -12.5));
}

TEST_F(Exif, ReadsDjiRtkAccuracyAndDatum) {
  const AcquisitionTags acquisition = RoundTripDjiTags().acquisition;
  EXPECT_EQ(acquisition.gnss.value().horizontal_stddev_m, 0.03);
  EXPECT_EQ(acquisition.height_datum, HeightDatum::kEllipsoid);
}

TEST_F(Exif, ReadsDjiGimbalOrientation) {
  const Eigen::Quaterniond world_from_cam = RoundTripDjiTags().acquisition.world_from_cam.value();
  // At nadir, roll (180 degrees) adds to yaw (90 degrees), so the image's up direction is west.
  EXPECT_TRUE((world_from_cam * -Eigen::Vector3d::UnitY()).isApprox(-Eigen::Vector3d::UnitX()));
}

TEST_F(Exif, ScalesDjiFactoryIntrinsicsForResizedImage) {
  const ImageTags tags = RoundTripDjiTags();
  EXPECT_EQ(tags.camera.focal_length_px, 150);
  EXPECT_EQ(tags.factory_intrinsics.value().principal_point_px, Eigen::Vector2d(102, 49));
  EXPECT_EQ(tags.factory_intrinsics->radial[2], -0.03);
}

TEST_F(Exif, RoundTripsDigitalZoomAndProjection) {
  const CameraTags camera{"Maker", 150, 2.5, true};
  WriteTags(path_, {200, 100}, {camera});
  EXPECT_EQ(ReadTags(path_, {200, 100}).camera, camera);
}

TEST_F(Exif, ReadsInvalidDigitalZoomAsOne) {
  for (const char* ratio : {"0/1", "0/0", "5/0", "1/2", "65535/1"}) {
    AddTags(path_, {{"Exif.Photo.DigitalZoomRatio", ratio}});
    EXPECT_EQ(ReadTags(path_, {200, 100}).camera.digital_zoom_ratio, 1) << ratio;
  }
}

TEST_F(Exif, ReadsDigitalZoomFromDjiXmp) {
  AddTags(path_, {{"Exif.Photo.DigitalZoomRatio", "1/1"}}, R"(drone-dji:DigitalZoomRatio="1.5")");
  EXPECT_EQ(ReadTags(path_, {200, 100}).camera.digital_zoom_ratio, 1.5);
}

TEST_F(Exif, AcceptsOnlyFullSphereAsEquirectangular) {
  const auto is_equirectangular = [&](const char* projection, ImageSize cropped_size,
                                      ImageSize raster_size) {
    WriteJpeg(path_, ColorImage(raster_size.width, raster_size.height, {}), 90);
    AddTags(path_, {},
            std::format(R"(xmlns:GPano="http://ns.google.com/photos/1.0/panorama/"
                GPano:ProjectionType="{}"
                GPano:CroppedAreaImageWidthPixels="{}" GPano:CroppedAreaImageHeightPixels="{}"
                GPano:FullPanoWidthPixels="4000" GPano:FullPanoHeightPixels="2000")",
                        projection, cropped_size.width, cropped_size.height));
    return ReadTags(path_, raster_size).camera.is_equirectangular;
  };
  EXPECT_TRUE(is_equirectangular("equirectangular", {4000, 2000}, {200, 100}));
  EXPECT_FALSE(is_equirectangular("cylindrical", {4000, 2000}, {200, 100}));
  EXPECT_FALSE(is_equirectangular("equirectangular", {2000, 1000}, {200, 100}));
  EXPECT_FALSE(is_equirectangular("equirectangular", {4000, 2000}, {200, 80}));
}

TEST_F(Exif, ReadsSerialNumber) {
  AddTags(path_, {{"Exif.Photo.BodySerialNumber", "A17"}});
  const AcquisitionTags acquisition = ReadTags(path_, {200, 100}).acquisition;
  EXPECT_EQ(acquisition.serial_number, "A17");
  EXPECT_FALSE(acquisition.is_video_frame);
}

TEST_F(Exif, FlagsZeroGnssPositionAsInvalid) {
  WriteTags(path_, {200, 100}, {.acquisition = {.gnss = GnssPosition{{0, 0, 0}}}});
  EXPECT_TRUE(ReadTags(path_, {200, 100}).acquisition.has_invalid_gnss);
}

}  // namespace
}  // namespace relievo
