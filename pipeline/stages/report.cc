#include "pipeline/report/report.h"

#include "pipeline/stages/stages.h"

namespace relievo {
namespace {

std::vector<std::string> ListReportOutputs(const RunContext& /*context*/) {
  return {kReportJsonName, kReportHtmlName};
}

// The report has no key, because it describes this run and so is always rewritten.
StageResult RunReportStage(RunContext& context) {
  return {.outputs = {.artifacts = CreateReportArtifacts(context)}};
}

}  // namespace

StageDefinition DefineReportStage() {
  return {.id = StageId::kReport,
          .phase = Phase::kSparse,
          .dependencies = {StageId::kCameras, StageId::kDepthExport, StageId::kCloud,
                           StageId::kTexture, StageId::kMaps, StageId::kOrthophoto},
          .output_prefixes = {kReportJsonName, kReportHtmlName},
          .reads_artifacts = true,
          .list_outputs = ListReportOutputs,
          .run = RunReportStage};
}

}  // namespace relievo
