#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "relievo/core/image_size.h"
#include "relievo/core/up_axis.h"
#include "relievo/core/view_direction.h"
#include "relievo/geo/ground_filter_options.h"

// The options of each stage. `DescribeOptions` lists a struct's members once; command-line flags,
// Python arguments, validation, cache keys and the run record derive from that list.
namespace relievo {

struct VideoOptions {
  std::optional<int> keyframe_count;  // Of all videos together; unset to select by camera motion.
};

enum class MapperChoice {
  kAuto,  // The global mapper, with COLMAP's incremental mapper as a fallback.
  kGlobal,
  kColmap,
};

enum class CameraModelChoice { kAuto, kPinhole, kFisheye, kEquirectangular };

struct MappingOptions {
  MapperChoice mapper = MapperChoice::kAuto;
  CameraModelChoice camera_model = CameraModelChoice::kAuto;
  std::optional<double> focal_length_px;  // At the full resolution; replaces the EXIF value.
  std::optional<std::filesystem::path> rig_path;  // COLMAP's rig configuration.
  // The readout time: 0 for a global shutter, and unset to estimate it where that improves the fit.
  std::optional<double> rolling_shutter_ms;
};

struct GeoreferenceOptions {
  std::optional<std::filesystem::path> gcp_path;  // OpenDroneMap's gcp_list.txt.
  double gcp_stddev_m = 0.02;                     // Horizontal; the vertical one is 1.5 times this.
  std::optional<std::filesystem::path> geolocation_path;  // OpenDroneMap's geo.txt.
  // Horizontal and vertical; replaces the accuracy that the images or the file state.
  std::optional<std::array<double, 2>> gnss_stddev_m;
  ViewDirection view_direction = ViewDirection::kAuto;
  std::optional<std::filesystem::path> scale_bars_path;
  std::optional<std::string> crs;  // The output CRS or, with known cameras, the CRS of the poses.
  // The axis that points up in the known poses or, to rotate it to +z, in the estimated model.
  UpAxis up_axis = UpAxis::kUnknown;
  // Rotates a model that is not georeferenced about x, then y, then z.
  std::optional<std::array<double, 3>> rotation_deg;
};

enum class Quality { kDraft, kStandard, kFull };

// The first two seed patch expansion (see `SeedMethod`); the others are networks.
enum class DenseMethod { kPlaneSweep, kCorners, kMvsNet, kDdl };

struct DepthStageOptions {
  Quality quality = Quality::kStandard;
  DenseMethod method = DenseMethod::kPlaneSweep;
  bool use_forest = true;
  bool use_slant_prior = true;
  bool use_patch_expansion = true;
  std::optional<std::filesystem::path> weights_path;  // An ONNX model to replace the network's.
};

// The region of interest. At most one member is set; with neither, the whole scene is kept.
struct RoiChoice {
  bool is_automatic = true;  // The subject of converging cameras, if there is one.
  // The minimum and maximum corners, in output coordinates. Also crops the cloud.
  std::optional<std::array<double, 6>> box;
};

struct MeshStageOptions {
  RoiChoice roi;
  std::optional<size_t> max_face_count;  // Also limits the textured model.
  bool is_watertight = false;
  // Of `roi.box`, counterclockwise about the z axis through its center.
  std::optional<double> roi_rotation_deg;
  std::optional<std::filesystem::path> edited_mesh_path;  // Textured instead of the fused mesh.
};

struct MapStageOptions {
  std::optional<double> gsd_m;                         // Orthomosaic and orthophoto pixel size.
  std::optional<double> contour_interval;              // In the vertical unit of the output CRS.
  std::optional<std::filesystem::path> boundary_path;  // GeoJSON.
  // The orthophoto plane in output coordinates: its origin, a point on +x and a point toward +y.
  std::optional<std::array<double, 9>> plane_points;
  GroundFilterOptions ground_filter;
};

struct ReportOptions {
  bool include_source_images = false;  // Reports get shared, so only on request.
};

// Each value is parsed from text, in which the elements of a list are separated by commas.
enum class OptionType {
  kFlag,
  kChoice,
  kChoiceList,
  kInteger,
  kNumber,
  kNumberList,
  kNumberMap,  // KEY=NUMBER elements, or one number for all keys.
  kPath,
  kText,
  kTextOrNumber,
  kTextOrNumberList,
};

// One member of an options struct. The functions refer to the struct, which must outlive them.
struct OptionDescription {
  OptionType type = OptionType::kText;
  std::string_view name;        // The command-line flag, without dashes.
  std::string_view value_name;  // As in the help, e.g. "FILE"; empty for a boolean flag.
  std::string_view help;
  std::string_view group = "Options";  // Its heading in the help.
  std::vector<std::string> choices;    // The value names of an enumeration.
  int value_count = 1;                 // Of a `kNumberList`.
  // Returns the value as text that `parse` restores exactly; empty if it is unset.
  std::function<std::string()> format;
  // Sets the value. Throws, naming the flag, if the text is malformed or out of range.
  std::function<void(std::string_view)> parse;
};

std::vector<OptionDescription> DescribeOptions(VideoOptions& options);
std::vector<OptionDescription> DescribeOptions(MappingOptions& options);
std::vector<OptionDescription> DescribeOptions(GeoreferenceOptions& options);
std::vector<OptionDescription> DescribeOptions(DepthStageOptions& options);
std::vector<OptionDescription> DescribeOptions(MeshStageOptions& options);
std::vector<OptionDescription> DescribeOptions(MapStageOptions& options);
std::vector<OptionDescription> DescribeOptions(ReportOptions& options);

// Returns the resolution of dense matching. `kStandard` halves `image_size`, but not below 800 px
// on the long side; `kDraft` halves that again.
ImageSize ComputeMatchingSize(ImageSize image_size, Quality quality);

}  // namespace relievo
