#include "relievo/pipeline/options.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "pipeline/runtime/option_builders.h"
#include "relievo/io/photo.h"

namespace relievo {
namespace {

template <size_t kCount>
OptionDescription DescribeNumberList(std::string_view name, std::string_view value_name,
                                     std::string_view help,
                                     std::optional<std::array<double, kCount>>& member, double min,
                                     double max) {
  using Values = std::array<double, kCount>;
  OptionDescription option = DescribeValue<Values>(
      OptionType::kNumberList, name, value_name, help, member,
      [](const Values& values) { return JoinValues(values, ","); },
      [name, min, max](std::string_view text) {
        const std::vector<std::string_view> fields = SplitFields(text, ", ");
        if (fields.size() != kCount)
          throw Error("--{}: expected {} numbers, got {}", name, kCount, fields.size());
        Values values;
        for (size_t i = 0; i < kCount; ++i) values[i] = ParseInRange(name, fields[i], min, max);
        return values;
      });
  option.value_count = kCount;
  return option;
}

OptionDescription DescribeReadoutTime(std::optional<double>& readout_time_ms) {
  static constexpr std::string_view kName = "rolling-shutter";
  return {.type = OptionType::kTextOrNumber,
          .name = kName,
          .value_name = "auto|off|MS",
          .help = "Sensor readout time in milliseconds; auto estimates it for drones and video",
          .format = [&readout_time_ms]() -> std::string {
            if (!readout_time_ms) return "auto";
            return *readout_time_ms == 0 ? "off" : std::format("{}", *readout_time_ms);
          },
          .parse =
              [&readout_time_ms](std::string_view text) {
                constexpr double kMaxReadoutTimeMs = 1000;
                const std::string value = ToLower(text);
                if (value == "auto") {
                  readout_time_ms.reset();
                } else {
                  readout_time_ms =
                      value == "off" ? 0 : ParseInRange(kName, text, 0.0, kMaxReadoutTimeMs);
                }
              }};
}

constexpr double kMinLengthM = 1e-6;
constexpr double kMaxLengthM = 1e6;
constexpr double kMaxCoordinate = 1e12;
constexpr double kMaxRotationDeg = 360;

RoiChoice ParseRoi(std::string_view text) {
  if (const std::string value = ToLower(text); value == "auto" || value == "none")
    return {.is_automatic = value == "auto"};
  const std::vector<std::string_view> fields = SplitFields(text, ", ");
  std::array<double, 6> box;
  if (fields.size() != box.size()) throw Error("--roi: '{}' is not auto, none or 6 numbers", text);
  for (size_t i = 0; i < box.size(); ++i)
    box[i] = ParseInRange("roi", fields[i], -kMaxCoordinate, kMaxCoordinate);
  for (size_t axis = 0; axis < 3; ++axis) {
    if (box[axis] >= box[axis + 3])
      throw Error("--roi: {0}0 = {1} must be less than {0}1 = {2}", "XYZ"[axis], box[axis],
                  box[axis + 3]);
  }
  return {.is_automatic = false, .box = box};
}

std::string FormatRoi(const RoiChoice& roi) {
  if (roi.box) return JoinValues(*roi.box, ",");
  return roi.is_automatic ? "auto" : "none";
}

}  // namespace

std::vector<OptionDescription> DescribeOptions(VideoOptions& options) {
  return {DescribeNumber<int>("keyframes", "N",
                              "Number of video frames to use (default: by the camera's motion)",
                              options.keyframe_count, 2, kMaxImageCount)};
}

std::vector<OptionDescription> DescribeOptions(MappingOptions& options) {
  return {
      DescribeChoice("mapper", "SfM mapper; auto falls back to COLMAP if the global one fails",
                     options.mapper, {"auto", "global", "colmap"}),
      DescribeChoice("camera-model", "Projection of the images; auto selects it from the matches",
                     options.camera_model, {"auto", "pinhole", "fisheye", "equirectangular"}),
      DescribeNumber("focal-length", "PX", "Focal length of all images, in pixels; held constant",
                     options.focal_length_px, 1.0, 1e7),
      DescribeText("rig", "FILE", "Camera rigs, as COLMAP's rig configuration", options.rig_path),
      DescribeReadoutTime(options.rolling_shutter_ms),
  };
}

std::vector<OptionDescription> DescribeOptions(GeoreferenceOptions& options) {
  return {
      DescribeText("gcp", "FILE",
                   "GCPs and checkpoints: a CSV export, or OpenDroneMap's gcp_list.txt",
                   options.gcp_path),
      DescribeNumber("gcp-accuracy", "METERS",
                     "Horizontal standard deviation of GCP coordinates, in meters, unless their "
                     "file states a larger one",
                     options.gcp_stddev_m, kMinLengthM, kMaxLengthM),
      DescribeText("geo", "FILE",
                   "Image positions: a CSV export, OpenDroneMap's geo.txt, or DJI's .MRK file or a "
                   "directory of them",
                   options.geolocation_path),
      DescribeNumberList("gps-accuracy", "H,V",
                         "Standard deviations of the image positions, in meters (default: as "
                         "stated, or estimated)",
                         options.gnss_stddev_m, kMinLengthM, kMaxLengthM),
      DescribeChoice("view", "Mean viewing direction, where GPS leaves the vertical ambiguous",
                     options.view_direction, {"auto", "nadir", "horizontal"}),
      DescribeText("scale-bars", "FILE", "Known distances between markers",
                   options.scale_bars_path),
      DescribeText("crs", "CRS", "Output CRS (default: that of the GCPs, or else the UTM zone)",
                   options.crs),
      DescribeChoice("up",
                     "Axis that points up in --cameras, or in the result of a run without --up, "
                     "which is then rotated upright",
                     options.up_axis, {kUpAxisNames.begin(), kUpAxisNames.end()}),
      DescribeNumberList(
          "rotate", "X,Y,Z",
          "Rotate a model that is not georeferenced about x, then y, then z, in degrees",
          options.rotation_deg, -kMaxRotationDeg, kMaxRotationDeg),
  };
}

std::vector<OptionDescription> DescribeOptions(DepthStageOptions& options) {
  return {
      DescribeChoice("quality", "Dense matching resolution: 1/4, 1/2 or all of the image size",
                     options.quality, {"draft", "standard", "full"}),
      DescribeChoice("dense",
                     "Patch expansion from a plane sweep or from corners as in PMVS, or a network",
                     options.method, {"sweep", "patches", "mvsnet", "ddl"}),
      DescribeText("weights", "FILE", "ONNX model to use for --dense mvsnet or ddl",
                   options.weights_path),
      DescribeFlag("forest", "Select depths by SGM-Forest instead of plain SGM",
                   options.use_forest),
      DescribeFlag("prior", "Use the coarser level's surface orientation as a prior",
                   options.use_slant_prior),
      DescribeFlag("patches", "Expand patches after the plane sweep", options.use_patch_expansion),
  };
}

std::vector<OptionDescription> DescribeOptions(MeshStageOptions& options) {
  return {
      DescribeValue<RoiChoice>(OptionType::kTextOrNumberList, "roi", "auto|none|X0,Y0,Z0,X1,Y1,Z1",
                               "Region to mesh; auto is the subject of an orbit, or else the whole "
                               "scene. A box also crops the cloud and the maps",
                               options.roi, FormatRoi, ParseRoi),
      DescribeNumber(
          "roi-rotation", "DEGREES",
          "Rotate the box of --roi counterclockwise about the vertical through its center",
          options.roi_rotation_deg, -kMaxRotationDeg, kMaxRotationDeg),
      DescribeNumber<size_t>("faces", "N", "Decimate the mesh to at most N faces",
                             options.max_face_count, 100, 1'000'000'000),
      DescribeFlag("watertight", "Keep only the subject, and fill all its holes",
                   options.is_watertight),
  };
}

std::vector<OptionDescription> DescribeOptions(MapStageOptions& options) {
  return {
      DescribeNumber("resolution", "METERS", "Pixel size of orthophotos (default: the images' GSD)",
                     options.gsd_m, kMinLengthM, kMaxLengthM),
      DescribeNumber("contours", "INTERVAL", "Contour interval, in the vertical unit of the CRS",
                     options.contour_interval, 0.01, 1e4),
      DescribeText("boundary", "FILE", "GeoJSON polygons to clip the maps to",
                   options.boundary_path),
      DescribeNumberList("plane", "X,Y,Z,X,Y,Z,X,Y,Z",
                         "Also write an orthophoto on the plane through an origin, a point to its "
                         "right and a point above it",
                         options.plane_points, -kMaxCoordinate, kMaxCoordinate),
      DescribeNumber("dtm-slope", "DEGREES",
                     "Steepest terrain of the DTM; anything steeper is a wall",
                     options.ground_filter.max_slope_deg, 5.0, 85.0),
      DescribeNumber("dtm-object-height", "METERS",
                     "Height of the lowest object to remove from the DTM",
                     options.ground_filter.min_object_height_m, 0.01, 100.0),
      DescribeNumber("dtm-object-size", "METERS",
                     "Side of the largest square building to remove from the DTM",
                     options.ground_filter.max_object_size_m, 1.0, kMaxLengthM),
      DescribeNumber("dtm-landform-size", "METERS",
                     "Diameter of the smallest mound to keep in the DTM",
                     options.ground_filter.min_landform_size_m, 0.0, 1000.0),
  };
}

std::vector<OptionDescription> DescribeOptions(ReportOptions& options) {
  return {DescribeFlag("report-images", "Embed crops and thumbnails of the images in the report",
                       options.include_source_images)};
}

ImageSize ComputeMatchingSize(ImageSize image_size, Quality quality) {
  constexpr int kMinStandardLongSidePx = 800;
  if (quality == Quality::kFull) return image_size;
  const int long_side_px = std::max(image_size.width, image_size.height);
  const int standard_px =
      std::max((long_side_px + 1) / 2, std::min(long_side_px, kMinStandardLongSidePx));
  return LimitLongSide(image_size,
                       quality == Quality::kStandard ? standard_px : (standard_px + 1) / 2);
}

}  // namespace relievo
