#include "pipeline/stages/georeference.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <ranges>
#include <utility>

#include "pipeline/runtime/run_record.h"
#include "pipeline/stages/georeference_findings.h"
#include "pipeline/stages/georeference_warnings.h"
#include "pipeline/stages/gravity.h"
#include "pipeline/stages/model_reuse.h"
#include "pipeline/stages/sparse_stages.h"
#include "pipeline/stages/stages.h"
#include "pipeline/targets/missing_marks.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"
#include "relievo/io/colmap.h"
#include "relievo/sfm/flights.h"

namespace relievo {
namespace {

// Recognizes the makers that build only drones or their cameras, and those that build phones.
Platform GuessPlatform(std::string_view make_and_model) {
  static constexpr std::array<std::string_view, 11> kAircraftMakers = {
      "dji fc", "hasselblad l", "parrot",  "autel",   "sensefly", "skydio",
      "yuneec", "micasense",    "sentera", "wingtra", "dji m"};
  static constexpr std::array<std::string_view, 9> kPhoneMakers = {
      "apple", "google", "samsung sm-", "huawei", "xiaomi", "oneplus", "oppo", "vivo", "motorola"};
  const std::string name = ToLower(make_and_model);
  const auto is_maker = [&](std::string_view maker) { return name.starts_with(maker); };
  if (std::ranges::any_of(kAircraftMakers, is_maker)) return Platform::kAircraft;
  return std::ranges::any_of(kPhoneMakers, is_maker) ? Platform::kHandheld : Platform::kUnknown;
}

// Returns whether at least 2 images have an altitude, and all those altitudes are equal.
bool HasNominalGnssHeights(const Survey& survey) {
  constexpr double kToleranceM = 1e-3;
  std::vector<double> heights_m;
  for (const SurveyImage& image : survey.images | std::views::values) {
    if (image.gnss_position && !std::isnan(image.gnss_position->position.z()))
      heights_m.push_back(image.gnss_position->position.z());
  }
  return heights_m.size() > 1 &&
         std::ranges::max(heights_m) - std::ranges::min(heights_m) < kToleranceM;
}

// Collects the priors of the registered images, in the reference systems of the inputs.
Survey CreateSurvey(const InputSet& inputs, const GeoreferenceOptions& options,
                    const SparseModel& model, const GravityEstimate& gravity) {
  Survey survey{.markers = inputs.survey.markers,
                .scale_bars = inputs.survey.scale_bars,
                .gcp_stddev_m = inputs.survey.gcp_stddev_m,
                .has_nominal_gcp_heights = HasNominalGcpHeights(inputs.survey.markers),
                .has_user_supplied_positions = options.geolocation_path.has_value(),
                .view_direction = options.view_direction,
                .gravity_stddev_rad = gravity.stddev_rad,
                .is_gravity_ambiguous = gravity.is_ambiguous};
  std::map<std::string_view, const InputImage*> inputs_by_name;
  for (const InputImage& image : inputs.images) inputs_by_name[image.name] = &image;
  std::vector<CaptureEvent> captures;  // Image ids are in capture order.
  for (const auto& [image_id, image] : model.images) {
    const InputImage& input = *inputs_by_name.at(image.name);
    const ImageTags& tags = input.tags;
    const AcquisitionTags& acquisition = inputs.survey.acquisition_tags.at(image.name);
    survey.images[image_id] = {.gnss_position = acquisition.gnss,
                               .timestamp_s = acquisition.timestamp_s,
                               .world_from_cam = acquisition.world_from_cam,
                               .camera = inputs.camera_priors.images.at(image.name).camera,
                               .factory_intrinsics = tags.factory_intrinsics,
                               .up_in_image = GetUpInImage(input)};
    if (auto& gnss = survey.images[image_id].gnss_position; gnss && options.gnss_stddev_m)
      std::tie(gnss->horizontal_stddev_m, gnss->vertical_stddev_m) = *options.gnss_stddev_m;
    // One aircraft makes the survey aerial.
    if (survey.platform != Platform::kAircraft)
      survey.platform = GuessPlatform(tags.camera.make_and_model);
    captures.push_back({tags.camera.make_and_model + '\0' + acquisition.serial_number + '\0' +
                            Path(image.name).parent_path().string(),
                        acquisition.timestamp_s});
  }
  const std::vector<int> flight_indices = AssignFlightIndices(captures);
  auto flight_index = flight_indices.begin();
  for (auto& [image_id, image] : survey.images) image.flight_index = *flight_index++;
  survey.has_nominal_gnss_heights = HasNominalGnssHeights(survey);
  return survey;
}

// Excludes the checkpoints, which must not affect the result.
CacheKey ComputeSurveyKey(const Survey& survey, const SparseModel& model) {
  CacheKey key(StageId::kGeoreference, "survey", 6);
  for (const auto& [image_id, image] : survey.images) {
    const RegisteredImage& registered_image = model.images.at(image_id);
    const GnssPosition gnss = image.gnss_position.value_or(GnssPosition{{0, 0, 0}, -1});
    const Eigen::Quaterniond attitude =
        image.world_from_cam.value_or(Eigen::Quaterniond::Identity());
    key.Add(registered_image.name);
    key.AddValues({registered_image.cam_from_world.translation.data(), 3}).Add(image.flight_index);
    key.AddValues({gnss.position.data(), 3});
    key.Add(gnss.horizontal_stddev_m).Add(gnss.vertical_stddev_m);
    key.AddValues({attitude.coeffs().data(), 4});
    key.AddValues({image.up_in_image.data(), 2});
    key.Add(image.timestamp_s.value_or(-1)).Add(image.camera.focal_length_px.value_or(-1));
    key.Add(image.camera.is_focal_length_fixed ? 1 : 0)
        .Add(image.camera.readout_time_s.value_or(-1));
    if (image.camera.calibration) key.AddValues(image.camera.calibration->parameters);
    if (image.factory_intrinsics)
      key.AddValues(ToCamera(*image.factory_intrinsics, 0, 0).parameters);
  }
  for (const Marker& marker : survey.markers) {
    key.Add(std::to_underlying(marker.role));
    if (marker.role == Marker::Role::kCheckpoint) continue;
    key.AddValues({marker.position.data(), 3});
    for (const MarkerObservation& observation : marker.observations)
      key.Add(observation.image_name).AddValues({observation.pixel.data(), 2});
  }
  for (const ScaleBar& scale_bar : survey.scale_bars) {
    key.Add(scale_bar.first_marker_index).Add(scale_bar.second_marker_index);
    key.Add(scale_bar.length_m).Add(scale_bar.stddev_m);
  }
  key.AddValues({survey.gcp_stddev_m.data(), 2});
  key.Add(std::to_underlying(survey.view_direction)).Add(std::to_underlying(survey.platform));
  key.Add(survey.gravity_stddev_rad).Add(survey.is_gravity_ambiguous ? 1 : 0);
  key.Add(survey.has_local_gcp_frame ? 1 : 0);
  return key.Add(survey.has_user_supplied_positions ? 1 : 0);
}

GeoreferenceSummary GeoreferenceModelCached(const TaskRunner& runner, const Survey& survey,
                                            SparseModel& model) {
  const CacheKey key = ComputeSurveyKey(survey, model);
  const Path summary_path = runner.cache().GetPath(key);
  const Path model_directory = Path(summary_path).concat(".model");
  runner.RunSingle("survey", key, [&](const Path& path) {
    const GeoreferenceSummary summary = GeoreferenceModel(survey, model);
    WriteAdjustedModel(runner.cache(), model_directory, model);
    WriteFile(path, [&](std::ostream& stream) {
      WriteValue(stream, summary.source);
      WriteVector(stream, summary.images);
      WriteVector(stream, summary.flights);
      WriteVector(stream, summary.outlier_gcp_indices);
      WriteUncertainty(stream, summary.uncertainty);
      WriteValue(stream, summary.tilt_error_bound_rad);
      WriteValue(stream, summary.control_tilt);
      WriteValue(stream, summary.gnss);
      WriteValue(stream, summary.control_discrepancy);
    });
  });
  model = ReadColmapModel(model_directory);
  BinaryReader reader(summary_path);
  return {reader.Read<GeoreferenceSource>(),
          reader.ReadVector<ImagePriorSummary>(),
          reader.ReadVector<FlightSummary>(),
          reader.ReadVector<uint32_t>(),
          ReadUncertainty(reader),
          reader.Read<double>(),
          reader.Read<ControlTilt>(),
          reader.Read<GnssSummary>(),
          reader.Read<std::optional<ControlDiscrepancy>>()};
}

// Throws if an option requires a georeferenced model, and otherwise reports why there is none.
void ReportMissingGeoreference(const ReconstructOptions& options, const Survey& survey,
                               Progress& progress) {
  const bool has_gnss =
      std::ranges::any_of(survey.images | std::views::values,
                          [](const SurveyImage& image) { return image.gnss_position.has_value(); });
  if (options.georeference.crs || options.georeference.gcp_path ||
      options.georeference.geolocation_path || options.maps.boundary_path) {
    throw Error(
        "the model cannot be georeferenced: {}",
        has_gnss ? kInsufficientGnssMessage : "there are no GPS positions or control points");
  }
  ReportUnusedGnss(survey, progress);
}

std::vector<std::string> ListGeoreferenceOutputs(const RunContext& context) {
  if (!HasUnmarkedPoints(context.inputs.survey.markers)) return {};
  return {kDetectedMarksName};
}

StageResult RunGeoreferenceStage(RunContext& context) {
  // Detected marks stay valid for any cameras, and may be the input of this run.
  StageResult result{.should_keep_unlisted_outputs = true};
  if (!context.options.cameras) {
    context.georeference = GeoreferenceEstimatedPoses(
        context.inputs, context.options, *context.gravity,
        std::bind_front(GeoreferenceModelCached, std::cref(context.runner)),
        CreateCachedTargetTaskRunner(context.runner), context.log, context.model,
        context.uncertainty);
    if (!HasUnmarkedPoints(context.inputs.survey.markers)) return result;
    const std::string text = FormatDetectedMarks(context.inputs, context.georeference);
    result.outputs.artifacts.push_back({kDetectedMarksName, CacheKey().Add(text),
                                        [text](const Path& path) { WriteFile(path, text); }});
    context.log.LogInfo(
        std::format("review the detected marks in {}",
                    (context.output_directory.path() / kDetectedMarksName).string()));
    return result;
  }
  const std::optional<Crs>& crs = context.inputs.survey.reference_systems.requested_crs;
  context.georeference = GeoreferenceKnownPoses(crs, context.model);
  if (!crs)
    context.georeference.frame.up_axis =
        FindRecordedUpAxis(*context.options.cameras, context.model);
  return result;
}

}  // namespace

Georeference GeoreferenceEstimatedPoses(const InputSet& inputs, const ReconstructOptions& options,
                                        const GravityEstimate& gravity,
                                        const SurveyAdjuster& adjust_model,
                                        const TargetTaskRunner& run_target_tasks,
                                        Progress& progress, SparseModel& model,
                                        ModelUncertainty& uncertainty) {
  const SurveyReferenceSystems& reference_systems = inputs.survey.reference_systems;
  Georeference georeference{.frame = {.up_axis = UpAxis::kZ},
                            .survey = CreateSurvey(inputs, options.georeference, model, gravity)};
  Survey& survey = georeference.survey;
  const std::optional<SurveyFrame> survey_frame =
      TransformSurveyToTangentPlane(reference_systems, survey, progress);
  if (HasUnmarkedPoints(survey.markers))
    DetectMissingMarks(inputs.images, model, run_target_tasks, survey, progress);
  if (survey_frame || !survey.scale_bars.empty())
    georeference.summary = adjust_model(survey, model);
  if (survey.has_nominal_gcp_heights) {
    // Unmeasured heights have no meaningful residual.
    for (Marker& marker : survey.markers) marker.position.z() = NAN;
  }
  georeference.triangulated_markers = TriangulateMarkers(model, survey.markers);
  ReportImagePriorOutliers(georeference.summary, model, progress);
  ReportMarkerOutliers(georeference, model, progress);
  if (georeference.summary.source < GeoreferenceSource::kGnss) {
    ReportMissingGeoreference(options, survey, progress);
    ReportDoming(model, uncertainty, progress);
    return georeference;
  }
  uncertainty = georeference.summary.uncertainty;
  ReportGnssCorrections(georeference.summary, model, progress);
  ReportGeoreferenceFindings(georeference, reference_systems.gnss_height_reference.datum, model,
                             progress);
  ReportDoming(model, uncertainty, progress);
  SelectOutputCrs(reference_systems, *survey_frame, model, georeference, progress);
  progress.LogInfo(std::format(
      "georeferenced by {} to {}; height datum: {}",
      georeference.summary.source == GeoreferenceSource::kGcps ? "control points" : "GPS",
      georeference.crs->name, ToString(georeference.height_datum)));
  return georeference;
}

StageDefinition DefineGeoreferenceStage() {
  return {.id = StageId::kGeoreference,
          .phase = Phase::kSparse,
          .dependencies = {StageId::kGravity},
          .shard_step = Shard::Step::kCameras,
          .output_prefixes = {kDetectedMarksName},
          .list_outputs = ListGeoreferenceOutputs,
          .run = RunGeoreferenceStage};
}

}  // namespace relievo
