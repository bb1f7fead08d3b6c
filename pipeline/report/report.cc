#include "pipeline/report/report.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <ostream>
#include <ranges>
#include <set>
#include <span>

#include "pipeline/report/local_paths.h"
#include "pipeline/report/sections.h"
#include "pipeline/stages/roi.h"
#include "relievo/core/statistics.h"
#include "relievo/core/text.h"

namespace relievo {

// Returns page.html followed by three.js and this directory's scripts. CMake generates it.
const char* GetReportTemplate();

namespace {

constexpr const char* kReportGenerator = "Relievo " RELIEVO_VERSION;

// Returns null if the run stopped before the depth stage.
const CachedViews* FindViewsWithDepth(const RunContext& context) {
  if (context.filtered_depth) return &*context.filtered_depth;
  return context.raw_depth ? &*context.raw_depth : nullptr;
}

OrderedJson CreateImagesSection(const RunContext& context,
                                std::span<const double> coverage_fractions,
                                std::span<const Path> private_directories) {
  const SparseModel& model = context.model;
  std::map<std::string, OrderedJson> entry_by_name;
  for (const std::string& name : context.inputs.image_names)
    entry_by_name[name] = {{"name", name}, {"registered", false}};
  for (const auto& [image_id, image] : model.images) {
    double error_sum_px = 0;
    int tie_point_count = 0;
    bool has_all_errors = true;
    for (const Keypoint& keypoint : image.keypoints) {
      const auto point = model.points.find(keypoint.point_id);
      if (point == model.points.end()) continue;
      error_sum_px += point->second.error_px;
      has_all_errors = has_all_errors && point->second.error_px >= 0;
      ++tie_point_count;
    }
    OrderedJson& entry = entry_by_name[image.name];
    entry["registered"] = true;
    entry["camera_id"] = image.camera_id;
    entry["tie_point_count"] = tie_point_count;
    if (tie_point_count > 0 && has_all_errors)
      entry["mean_reprojection_error_px"] = RoundTo4Decimals(error_sum_px / tie_point_count);
  }
  for (int view_index = 0; view_index < std::ssize(coverage_fractions); ++view_index) {
    const std::string& name = (*FindViewsWithDepth(context))[view_index].image.name;
    entry_by_name[name]["depth_coverage_fraction"] =
        RoundTo4Decimals(coverage_fractions[view_index]);
  }
  for (const auto& [name, reason] : context.log.skip_reason_by_image_name) {
    OrderedJson& entry = entry_by_name[name];
    entry["name"] = name;
    entry["registered"] = false;
    entry["skip_reason"] = RemoveLocalDirectories(reason, private_directories);
  }
  OrderedJson section = OrderedJson::array();
  for (auto& [name, entry] : entry_by_name) section.push_back(std::move(entry));
  return section;
}

OrderedJson CreateTiePointsSection(const SparseModel& model) {
  constexpr double kBinWidthPx = 0.1;
  // COLMAP writes -1 for an error that it has not computed.
  const auto is_error_missing = [](const auto& point) { return !(point.second.error_px >= 0); };
  if (model.points.empty() || std::ranges::any_of(model.points, is_error_missing)) return nullptr;
  std::vector<double> errors_px;
  std::array<int, 30> histogram{};
  double observation_count = 0;
  for (const auto& [point_id, point] : model.points) {
    errors_px.push_back(point.error_px);
    ++histogram[static_cast<size_t>(
        std::min(errors_px.back() / kBinWidthPx, histogram.size() - 1.0))];
    observation_count += static_cast<double>(point.track.size());
  }
  const auto point_count = static_cast<double>(errors_px.size());
  const double mean_error_px = std::reduce(errors_px.begin(), errors_px.end()) / point_count;
  return {{"count", errors_px.size()},
          {"mean_track_length", RoundTo4Decimals(observation_count / point_count)},
          {"mean_reprojection_error_px", RoundTo4Decimals(mean_error_px)},
          {"median_reprojection_error_px", RoundTo4Decimals(ComputeMedian(errors_px))},
          {"histogram_bin_width_px", kBinWidthPx},
          {"histogram", histogram}};
}

OrderedJson CreateMultispectralSection(const MultispectralDataset& dataset) {
  OrderedJson section = {{"reflectance_source", ToString(dataset.GetReflectanceSource())},
                         {"band_scale", GetBandScaleName(dataset.HasCommonScale())}};
  if (const std::optional<double> residual_px = dataset.ComputeRegistrationResidual())
    section["registration_residual_px"] = RoundTo4Decimals(*residual_px);
  for (const BandLabel& band : dataset.bands)
    section["bands"].push_back({{"name", band.name}, {"wavelength_nm", band.wavelength_nm}});
  for (const Capture& capture : dataset.captures) {
    OrderedJson entry = {{"name", capture.name},
                         {"has_panel", capture.has_panel},
                         {"reflectance_source", ToString(capture.GetReflectanceSource())},
                         {"band_scale", GetBandScaleName(capture.HasCommonScale())}};
    if (capture.registration && !std::isnan(capture.registration->residual_px))
      entry["registration_residual_px"] = RoundTo4Decimals(capture.registration->residual_px);
    for (const BandImage& image : capture.images) entry["image_names"].push_back(image.source.name);
    section["captures"].push_back(entry);
  }
  return section;
}

OrderedJson CreateRoiSection(const RoiSelection& roi) {
  if (!roi.output_box) return {{"type", "scene"}};
  const Eigen::Vector3d min = roi.output_box->min(), max = roi.output_box->max();
  return {{"type", roi.is_explicit ? "box" : "subject"},
          {"box", {min.x(), min.y(), min.z(), max.x(), max.y(), max.z()}},
          {"rotation_deg", roi.rotation_deg}};
}

// Adds the timings and warnings of `log` to `report`.
void AddRunLogSections(const RunLog& log, std::span<const Path> private_directories,
                       OrderedJson& report) {
  report["duration_s"] = RoundTo4Decimals(log.GetElapsedSeconds());
  report["stages"] = OrderedJson::array();
  for (const RunLog::StageRecord& stage : log.stages) {
    report["stages"].push_back({{"name", stage.name},
                                {"duration_s", RoundTo4Decimals(stage.duration_s)},
                                {"peak_memory_bytes", stage.peak_memory_bytes},
                                {"task_count", stage.task_count},
                                {"cached_task_count", stage.cached_task_count}});
  }
  report["warnings"] = OrderedJson::array();
  for (const std::string& warning : log.warnings)
    report["warnings"].push_back(RemoveLocalDirectories(warning, private_directories));
}

// Sorted, since parallel tasks report in any order.
std::vector<Finding> GetLoggedFindings(const RunLog& log,
                                       std::span<const Path> private_directories) {
  std::vector<Finding> findings = log.findings;
  for (Finding& finding : findings)
    finding.message = RemoveLocalDirectories(finding.message, private_directories);
  std::ranges::sort(findings, {}, &Finding::message);
  return findings;
}

void LogVerdict(const OrderedJson& verdict, Progress& progress) {
  std::set<std::string> codes;
  for (const OrderedJson& finding : verdict.at("findings"))
    codes.insert(finding.at("code").get<std::string>());
  progress.LogInfo("verdict: " + verdict.at("level").get<std::string>() +
                   (codes.empty() ? "" : " (" + JoinValues(codes, ", ") + ")"));
}

OrderedJson CreateReconstructionReport(RunContext& context,
                                       std::span<const double> coverage_fractions) {
  const std::vector<Path> private_directories = ListPrivateDirectories(
      context.inputs.image_directory, context.output_directory.path(), context.options);
  const Summary& summary = context.summary;
  OrderedJson report = {{"schema_version", kJsonSchemaVersion},
                        {"generator", kReportGenerator},
                        {"verdict", nullptr},  // Reserves its position in the key order.
                        {"image_count", summary.image_count},
                        {"registered_image_count", summary.registered_image_count},
                        {"point_count", summary.points},
                        {"face_count", summary.face_count},
                        {"textured_face_count", summary.textured_face_count}};
  AddDateEntries(context, report);
  if (!coverage_fractions.empty()) {
    report["depth_coverage_fraction"] =
        RoundTo4Decimals(std::reduce(coverage_fractions.begin(), coverage_fractions.end()) /
                         static_cast<double>(coverage_fractions.size()));
  }
  report["georeference"] = CreateGeoreferenceSection(context);
  if (context.roi) report["roi"] = CreateRoiSection(*context.roi);
  report["gravity"] = CreateGravitySection(context);
  report["tie_points"] = CreateTiePointsSection(context.model);
  report["cameras"] = CreateCamerasSection(context);
  report["poses"] = CreatePosesSection(context);
  report["images"] = CreateImagesSection(context, coverage_fractions, private_directories);
  AddDepthAgreementSection(context, report);
  if (context.inputs.multispectral)
    report["multispectral"] = CreateMultispectralSection(context.inputs.multispectral->dataset);
  AddRunLogSections(context.log, private_directories, report);
  std::vector<Finding> findings = EvaluateReport(report, context);
  // The findings of the stages were logged when they were reported.
  for (const Finding& finding : findings) context.log.LogInfo("finding: " + finding.message);
  findings.append_range(GetLoggedFindings(context.log, private_directories));
  report["verdict"] = CreateVerdictSection(findings);
  context.summary.findings = std::move(findings);
  LogVerdict(report["verdict"], context.log);
  RemoveDirectoriesFromNames(report);
  return report;
}

void WriteReportJson(const Path& path, const OrderedJson& report) {
  WriteFile(path, SerializeJson(report) + "\n");
}

void WriteReportHtml(const Path& path, OrderedJson page_data) {
  RemoveDirectoriesFromNames(page_data);
  const std::string json_text = SerializeJson(page_data, -1);
  WriteFile(path, [&](std::ostream& stream) {
    stream << GetReportTemplate() << "<script id=\"data\" type=\"application/json\">";
    // Escapes every '<', so that no file name can close the script element.
    std::string_view separator;
    for (const auto segment : std::views::split(json_text, '<'))
      stream << std::exchange(separator, "\\u003c") << std::string_view(segment);
    stream << "</script>\n";
  });
}

}  // namespace

std::vector<Artifact> CreateReportArtifacts(RunContext& context) {
  const CachedViews* views = FindViewsWithDepth(context);
  const DepthSummary depth_summary =
      views != nullptr
          ? SummarizeDepthMaps(*views, context.options.report, context.runner.memory_budget_bytes())
          : DepthSummary();
  const OrderedJson report = CreateReconstructionReport(context, depth_summary.coverage_fractions);
  const auto write_json = [report](const Path& path) { WriteReportJson(path, report); };
  const auto write_html = [&context, report,
                           depth_previews = depth_summary.previews](const Path& path) {
    WriteReportHtml(path, {{"report", report},
                           {"depth_previews", depth_previews},
                           {"map_previews", CreateMapPreviews(context)},
                           {"orthophoto_preview", CreateOrthophotoPreview(context)},
                           {"marker_crops", CreateMarkerCrops(context)},
                           {"scene_preview", CreateScenePreview(context)}});
  };
  return {{.name = kReportJsonName, .write = write_json},
          {.name = kReportHtmlName, .write = write_html}};
}

void WriteBandsReport(const MultispectralInput& input, const RunLog& log,
                      const std::vector<Path>& private_directories,
                      OutputDirectory& output_directory) {
  OrderedJson report = {
      {"schema_version", kJsonSchemaVersion},
      {"generator", kReportGenerator},
      {"verdict", CreateVerdictSection(GetLoggedFindings(log, private_directories))},
      {"multispectral", CreateMultispectralSection(input.dataset)}};
  AddRunLogSections(log, private_directories, report);
  output_directory.WriteArtifact(kReportJsonName,
                                 [&](const Path& path) { WriteReportJson(path, report); });
}

}  // namespace relievo
