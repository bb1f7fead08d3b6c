#include "io/metadata/drone_tags.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "relievo/core/text.h"

namespace relievo {
namespace {

// Parses `date;fx,fy,cx,cy,k1,k2,p1,p2,k3`, where (cx, cy) is relative to the image center.
std::optional<CameraIntrinsics> ParseDjiDewarpData(std::string_view text, ImageSize size,
                                                   double resize_scale) {
  const std::vector<double> parameters = ParseNumberList(text.substr(text.find(';') + 1));
  if (parameters.size() < 9) return std::nullopt;
  if (!(parameters[0] * resize_scale > size.width / 8.0 && parameters[1] > 0)) return std::nullopt;
  return CameraIntrinsics{
      .focal_length_px = {parameters[0] * resize_scale, parameters[1] * resize_scale},
      .principal_point_px = {size.width / 2.0 + parameters[2] * resize_scale,
                             size.height / 2.0 + parameters[3] * resize_scale},
      .radial = {parameters[4], parameters[5], parameters[8]},
      .tangential = {parameters[6], parameters[7]}};
}

// Reads Pix4D's tags, which override all other indications of the datum.
void ReadReferenceSystems(const XmpPacket& xmp, AcquisitionTags& acquisition) {
  acquisition.horizontal_crs = xmp.GetText("Camera:HorizCS");
  const std::string vertical_crs = ToUpper(xmp.GetText("Camera:VertCS"));
  if (vertical_crs.empty()) return;
  acquisition.is_height_datum_stated = true;
  acquisition.height_datum =
      vertical_crs.starts_with("ELLIPSOID") ? HeightDatum::kEllipsoid : HeightDatum::kGeoid;
  if (acquisition.height_datum == HeightDatum::kGeoid && vertical_crs != "ORTHOMETRIC")
    acquisition.vertical_crs = vertical_crs;
}

// Completes `acquisition.gnss`, which must be set, with its height, datum and accuracy.
void ReadHeightAndAccuracy(const XmpPacket& xmp, std::string_view make_and_model,
                           AcquisitionTags& acquisition) {
  GnssPosition& gnss = *acquisition.gnss;
  double& height_m = gnss.position.z();
  if (std::isnan(height_m)) height_m = xmp.GetNumber("drone-dji:AbsoluteAltitude");
  const double rtk_flag = xmp.GetNumber("drone-dji:RtkFlag");
  const bool is_stated_sea_level =
      acquisition.is_height_datum_stated && acquisition.height_datum == HeightDatum::kGeoid;
  // DJI drones without RTK record a barometric altitude, many meters from any vertical datum.
  if (make_and_model.starts_with("DJI") || xmp.Contains("drone-dji:"))
    acquisition.height_datum = HeightDatum::kUnknown;
  if (rtk_flag > 0)
    acquisition.height_datum = is_stated_sea_level ? HeightDatum::kGeoid : HeightDatum::kEllipsoid;
  if (std::abs(xmp.GetNumber("sensefly:AltitudeWGS84") - height_m) < 0.01)
    acquisition.height_datum = HeightDatum::kEllipsoid;
  ReadReferenceSystems(xmp, acquisition);
  if (const double relative_height_m = xmp.GetNumber("drone-dji:RelativeAltitude");
      std::isnan(height_m) && !std::isnan(relative_height_m)) {
    height_m = relative_height_m;
    acquisition.height_datum = HeightDatum::kRelative;
  }

  const bool has_corrections = rtk_flag >= kMinCorrectedRtkFlag;
  const double horizontal_stddev_m =
      has_corrections ? kRtkStddevInflation * std::max(xmp.GetNumber("drone-dji:RtkStdLon"),
                                                       xmp.GetNumber("drone-dji:RtkStdLat"))
                      : xmp.GetNumber("Camera:GPSXYAccuracy");
  const double vertical_stddev_m = has_corrections
                                       ? kRtkStddevInflation * xmp.GetNumber("drone-dji:RtkStdHgt")
                                       : xmp.GetNumber("Camera:GPSZAccuracy");
  if (horizontal_stddev_m > 0) gnss.horizontal_stddev_m = horizontal_stddev_m;
  if (vertical_stddev_m > 0) gnss.vertical_stddev_m = vertical_stddev_m;
}

void ReadDjiCalibration(const XmpPacket& xmp, ImageSize size, double resize_scale,
                        ImageTags& tags) {
  // Image editors may update the EXIF size on resizing, but never the XMP calibration.
  constexpr double kMaxRelativeDifference = 0.15;
  const double scale_from_center =
      size.width / (2 * xmp.GetNumber("drone-dji:CalibratedOpticalCenterX"));
  if (std::abs(scale_from_center / resize_scale - 1) > kMaxRelativeDifference)
    resize_scale = scale_from_center;
  const std::optional<CameraIntrinsics> intrinsics =
      ParseDjiDewarpData(xmp.GetText("drone-dji:DewarpData"), size, resize_scale);
  const bool is_distorted = intrinsics && xmp.GetNumber("drone-dji:DewarpFlag") != 1;
  const double focal_length_px =
      is_distorted ? intrinsics->focal_length_px.x()
                   : resize_scale * xmp.GetNumber("drone-dji:CalibratedFocalLength");
  const double exif_focal_length_px = tags.camera.focal_length_px.value_or(focal_length_px);
  if (!(focal_length_px > size.width / 8.0 &&
        std::abs(focal_length_px / exif_focal_length_px - 1) < kMaxRelativeDifference))
    return;
  tags.camera.focal_length_px = focal_length_px;
  if (is_distorted) tags.factory_intrinsics = intrinsics;
}

}  // namespace

void SetGnssPosition(double longitude_deg, double latitude_deg, double height_m,
                     AcquisitionTags& acquisition) {
  if (std::isnan(longitude_deg) || std::isnan(latitude_deg)) return;
  constexpr double kMaxHeightM = 50'000;
  if (std::abs(latitude_deg) <= 90 && std::abs(longitude_deg) <= 180 &&
      (latitude_deg != 0 || longitude_deg != 0))
    acquisition.gnss = {
        {longitude_deg, latitude_deg, std::abs(height_m) < kMaxHeightM ? height_m : NAN}};
  acquisition.has_invalid_gnss = !acquisition.gnss;
}

void ReadDroneTags(const XmpPacket& xmp, ImageSize size, double resize_scale, ImageTags& tags) {
  const auto get_first_number = [&](auto... names) {
    return xmp.GetNumber({std::string_view(names)...});
  };
  AcquisitionTags& acquisition = tags.acquisition;
  // EXIF takes precedence, because post-processing (PPK) tools write corrected positions there.
  if (!acquisition.gnss) {
    SetGnssPosition(get_first_number("drone-dji:GpsLongitude", "drone-dji:GpsLongtitude",
                                     "drone-dji:Longitude"),
                    get_first_number("drone-dji:GpsLatitude", "drone-dji:Latitude"), NAN,
                    acquisition);
  }
  if (acquisition.gnss) ReadHeightAndAccuracy(xmp, tags.camera.make_and_model, acquisition);
  const Eigen::Array3d yaw_pitch_roll_deg{xmp.GetNumber("drone-dji:GimbalYawDegree"),
                                          xmp.GetNumber("drone-dji:GimbalPitchDegree"),
                                          xmp.GetNumber("drone-dji:GimbalRollDegree")};
  if (!yaw_pitch_roll_deg.hasNaN() && !yaw_pitch_roll_deg.isZero(0))
    acquisition.world_from_cam = ComputeCameraAttitude(yaw_pitch_roll_deg, 0);
  ReadDjiCalibration(xmp, size, resize_scale, tags);
}

}  // namespace relievo
