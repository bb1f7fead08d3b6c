#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "pipeline/report/findings.h"
#include "pipeline/report/sections.h"

namespace relievo {
namespace {

constexpr std::array kVerdictLevelNames = {"good", "doubtful", "poor"};

}  // namespace

std::vector<Finding> EvaluateReport(const OrderedJson& report, const RunContext& context) {
  std::vector<Finding> findings = EvaluatePoses(report, context.model);
  findings.append_range(EvaluateDepthMaps(report));
  findings.append_range(EvaluateMapAccuracy(report, ComputeReportGsdM(context),
                                            context.georeference.survey.gcp_stddev_m));
  std::erase_if(findings,
                [](const Finding& finding) { return finding.level == VerdictLevel::kGood; });
  return findings;
}

OrderedJson CreateVerdictSection(std::vector<Finding> findings) {
  std::ranges::stable_sort(findings, std::greater(), &Finding::level);
  OrderedJson entries = OrderedJson::array();
  for (const Finding& finding : findings) {
    OrderedJson& entry = entries.emplace_back();
    entry["code"] = finding.code;
    entry["level"] = kVerdictLevelNames[std::to_underlying(finding.level)];
    entry["message"] = finding.message;
    if (finding.value) {
      entry["value"] = RoundTo4Decimals(*finding.value);
      entry["limit"] = RoundTo4Decimals(finding.limit);
    }
  }
  const VerdictLevel level = findings.empty() ? VerdictLevel::kGood : findings[0].level;
  return {{"level", kVerdictLevelNames[std::to_underlying(level)]}, {"findings", entries}};
}

}  // namespace relievo
