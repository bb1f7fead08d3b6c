#include "pipeline/export/depth_export.h"

#include "pipeline/stages/run_context.h"
#include "pipeline/stages/stages.h"

namespace relievo {
namespace {

bool ShouldExportDepth(const Workload& workload) {
  return std::ranges::contains(workload.options.exports, Format::kDepth);
}

std::vector<std::string> ListDepthExportNames(const RunContext& context) {
  std::vector<std::string> names;
  if (!context.raw_depth) return names;
  for (const Artifact& artifact : CreateDepthArtifacts(*context.raw_depth, kDepthPrefix).artifacts)
    names.push_back(artifact.name);
  return names;
}

StageResult RunDepthExportStage(RunContext& context) {
  return {.outputs = CreateDepthArtifacts(*context.filtered_depth, kDepthPrefix)};
}

}  // namespace

StageDefinition DefineDepthExportStage() {
  return {.id = StageId::kDepthExport,
          .phase = Phase::kDepth,
          .dependencies = {StageId::kDepthFilter},
          .output_prefixes = {kDepthPrefix},
          .is_enabled = ShouldExportDepth,
          .list_outputs = ListDepthExportNames,
          .run = RunDepthExportStage};
}

}  // namespace relievo
