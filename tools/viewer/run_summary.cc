#include "tools/viewer/run_summary.h"

#include <map>

#include "pipeline/report/json.h"
#include "pipeline/runtime/output_names.h"
#include "relievo/io/ply.h"

namespace relievo {
namespace {

// Returns an empty string unless `pointer` names a string.
std::string GetReportText(const OrderedJson& report, const std::string& pointer) {
  const OrderedJson::json_pointer path(pointer);
  return report.contains(path) && report[path].is_string() ? report[path].get<std::string>() : "";
}

std::string GetGeoreferenceSource(const OrderedJson& report) {
  const std::map<std::string, std::string> source_by_version_1_anchor = {
      {"control points", "gcps"},
      {"GPS", "gnss"},
      {"scale bars", "scale_bars"},
      {"cameras", "known_poses"}};
  const auto source = source_by_version_1_anchor.find(GetReportText(report, "/survey/anchor"));
  return source != source_by_version_1_anchor.end() ? source->second
                                                    : GetReportText(report, "/georeference/source");
}

}  // namespace

RunSummary ReadRunSummary(const ViewerSession& session) {
  OrderedJson report;
  if (session.ContainsOutput(kReportJsonName)) {
    report = OrderedJson::parse(ReadFile(session.ResolveOutputPath(kReportJsonName)), nullptr,
                                /*allow_exceptions=*/false);
  }
  RunSummary summary{GetReportText(report, "/verdict/level"), GetGeoreferenceSource(report)};
  std::string crs_code =
      GetReportText(report, report.contains("survey") ? "/survey/crs" : "/georeference/crs");
  if (session.ContainsOutput(kCloudName)) {
    const PlyReader cloud(session.ResolveOutputPath(kCloudName));
    summary.point_count = cloud.vertex_count();
    if (!cloud.placement().crs.empty()) crs_code = cloud.placement().crs;
  }
  if (!crs_code.empty()) summary.crs = ParseCrsCandidates(crs_code).front();
  return summary;
}

}  // namespace relievo
