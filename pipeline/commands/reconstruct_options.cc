#include <Eigen/Geometry>

#include "pipeline/networks/depth_estimators.h"
#include "pipeline/runtime/scheduler.h"
#include "pipeline/stages/model_rotation.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"
#include "relievo/pipeline/export.h"

namespace relievo {
namespace {

// Applies the range checks of the command line to values that were set directly.
template <typename Options>
void CheckOptionRanges(Options options) {
  for (const OptionDescription& option : DescribeOptions(options)) {
    if (const std::string text = option.format(); !text.empty()) option.parse(text);
  }
}

void CheckOrthophotoPlane(const std::array<double, 9>& coordinates) {
  constexpr double kMinSine = 1e-9;
  const Eigen::Vector3d origin(coordinates.data());
  const Eigen::Vector3d right = Eigen::Vector3d(&coordinates[3]) - origin;
  const Eigen::Vector3d up = Eigen::Vector3d(&coordinates[6]) - origin;
  if (!(right.normalized().cross(up.normalized()).norm() > kMinSine))
    throw Error("the three points of --plane are collinear");
}

void CheckDepthOptions(const DepthStageOptions& options) {
  if (!UsesNetwork(options.method)) {
    if (options.weights_path) throw Error("--weights needs --dense mvsnet or ddl");
  } else if (!options.use_forest || !options.use_slant_prior || !options.use_patch_expansion) {
    throw Error("--forest, --prior and --patches do not apply to --dense mvsnet or ddl");
  }
}

void CheckMeshOptions(const ReconstructOptions& options) {
  const MeshStageOptions& mesh = options.mesh;
  CheckOptionRanges(mesh);
  if (mesh.roi_rotation_deg.value_or(0) != 0 && !mesh.roi.box)
    throw Error("--roi-rotation needs a box: --roi X0,Y0,Z0,X1,Y1,Z1");
  if (!mesh.edited_mesh_path) return;
  if (options.until < Phase::kMesh) throw Error("--mesh needs --until mesh or a later stage");
  if (IsSkipped(Phase::kMesh, options)) throw Error("--mesh cannot be combined with --skip mesh");
  if (mesh.is_watertight)
    throw Error("--watertight applies to the fused mesh, so it cannot be combined with --mesh");
}

}  // namespace

Shard Shard::Parse(std::string_view text) {
  constexpr int kMaxShardCount = 999'999;
  const size_t colon = text.find(':');
  const size_t slash = text.find('/', colon);
  const auto step = std::ranges::find(kStepNames, text.substr(0, colon));
  if (slash != std::string_view::npos && step != kStepNames.end()) {
    const int number = ParseNumber<int>(text.substr(colon + 1, slash - colon - 1)).value_or(0);
    const int count = ParseNumber<int>(text.substr(slash + 1)).value_or(0);
    if (number >= 1 && number <= count && count <= kMaxShardCount)
      return {static_cast<Step>(step - kStepNames.begin()), number - 1, count};
  }
  throw Error("--shard: '{}' is not STEP:I/N with I from 1 to N; the steps are {}", text,
              JoinValues(kStepNames, ", "));
}

void CheckOptions(const ReconstructOptions& options) {
  const GeoreferenceOptions& georeference = options.georeference;
  CheckOptionRanges(options.video);
  CheckOptionRanges(options.mapping);
  const MappingOptions& mapping = options.mapping;
  if (options.cameras &&
      (mapping.camera_model != CameraModelChoice::kAuto || mapping.focal_length_px ||
       mapping.rig_path || mapping.rolling_shutter_ms)) {
    throw Error(
        "--cameras gives the calibration, so it cannot be combined with --camera-model, "
        "--focal-length, --rig or --rolling-shutter");
  }
  CheckOptionRanges(georeference);
  CheckDepthOptions(options.depth);
  CheckMeshOptions(options);
  CheckOptionRanges(options.maps);
  if (options.cameras &&
      (georeference.gcp_path || georeference.geolocation_path || georeference.scale_bars_path)) {
    throw Error(
        "--cameras keeps the frame of the known poses, so it cannot be combined with --gcp, --geo "
        "or --scale-bars");
  }
  if (georeference.up_axis > UpAxis::kZ &&
      (georeference.gcp_path || georeference.geolocation_path || georeference.crs)) {
    throw Error("--up {} cannot be combined with --gcp, --geo or --crs, which define z as up",
                kUpAxisNames[std::to_underlying(georeference.up_axis)]);
  }
  if (IsRotationRequested(georeference) &&
      (georeference.gcp_path || georeference.geolocation_path || georeference.crs)) {
    throw Error(
        "--rotate cannot be combined with --gcp, --geo or --crs, which define the axes of a "
        "georeferenced model");
  }
  if (options.cameras && options.maps.boundary_path && !georeference.crs)
    throw Error("with --cameras, --boundary needs --crs");
  if (options.maps.plane_points) {
    CheckOrthophotoPlane(*options.maps.plane_points);
    if (options.until < Phase::kMaps) throw Error("--plane needs --until maps");
  }
  const std::string_view skip_name = kSkippedSurfaceNames[std::to_underlying(options.skip)];
  if (IsSkipped(options.until, options)) {
    throw Error("--until {} cannot be combined with --skip {}",
                kPhaseNames[std::to_underlying(options.until)], skip_name);
  }
  for (const Format format : options.exports) {
    const FormatInfo& info = GetFormatInfo(format);
    if (IsSkipped(info.required_phase, options))
      throw Error("--export {} cannot be combined with --skip {}", info.name, skip_name);
    if (options.until < info.required_phase) {
      throw Error("--export {} needs --until {} or a later stage", info.name,
                  kPhaseNames[std::to_underlying(info.required_phase)]);
    }
  }
}

}  // namespace relievo
