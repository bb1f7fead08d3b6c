#include "relievo/pipeline/reconstruct.h"

#include "pipeline/commands/pipeline_run.h"
#include "pipeline/export/destination.h"
#include "pipeline/export/training_export.h"
#include "pipeline/input/keyframes.h"
#include "pipeline/input/survey_checks.h"
#include "pipeline/stages/stages.h"
#include "relievo/core/error.h"
#include "relievo/io/mesh_import.h"
#include "relievo/pipeline/export.h"
#include "relievo/pipeline/memory.h"
#include "relievo/pipeline/recorded_command.h"

namespace relievo {
namespace {

void LogResourceEstimate(PipelineRun& run, StageId first_stage) {
  const RunContext& context = run.context();
  const ResourceEstimate estimate = run.scheduler().EstimateResources(first_stage);
  const std::string scope = first_stage <= StageId::kFeatures
                                ? ""
                                : std::format(" from the {} stage on", GetStageName(first_stage));
  context.log.LogInfo(std::format("{} images; expect {}{}", context.inputs.images.size(),
                                  FormatResourceEstimate(estimate), scope));
  const auto available_bytes =
      static_cast<double>(space(context.output_directory.path()).available);
  if (available_bytes < estimate.disk_bytes &&
      !context.output_directory.Contains(kSparseModelName)) {
    context.log.LogInfo(std::format(
        "only {} of disk space is available; if it runs out, free some and repeat the command",
        FormatByteCount(available_bytes)));
  }
}

Path GetDefaultExportPath(const Path& output_directory, Format format) {
  return output_directory / GetFormatInfo(format).relative_path;
}

// Throws if the file of `--mesh` is evidently invalid, or if the run could replace or prune it.
void CheckEditedMeshFile(const Path& output_directory, const ReconstructOptions& options) {
  const Path& mesh_path = *options.mesh.edited_mesh_path;
  CheckMeshFileHeader(mesh_path);
  for (const char* name : {kCacheName, kImportedMeshName}) {
    if (IsWithin(mesh_path, output_directory / name)) {
      throw Error("--mesh: the run would replace {}; move the file to another path",
                  mesh_path.string());
    }
  }
  for (const Format format : options.exports) {
    if (IsWithin(mesh_path, GetDefaultExportPath(output_directory, format))) {
      throw Error("--export {} would replace the file of --mesh, {}; move that file",
                  GetFormatInfo(format).name, mesh_path.string());
    }
  }
}

// Exports the cameras of a run whose results were not written.
void ExportUnpublishedCameras(const RunContext& context) {
  const Path& output_directory = context.output_directory.path();
  for (const Format format : context.options.exports) {
    ExportTrainingSet({.model = context.model,
                       .images = context.inputs.images,
                       .frame = context.georeference.frame,
                       .memory_bytes = context.options.memory_bytes},
                      format, GetDefaultExportPath(output_directory, format), context.log);
  }
  context.log.LogWarning(
      std::format("only the exports were written: the results in {0} have different cameras, and "
                  "are unchanged. To export those, use `relievo export`; to replace them, run "
                  "without --export",
                  output_directory.string()));
}

Summary RunReconstruction(const Path& input_path, InputSet inputs, const Path& output_directory,
                          const ReconstructOptions& options, RunLog& log) {
  PipelineRun run(std::move(inputs), output_directory, options, log, StageId::kReport);
  run.cache().SetFirstMissCallback([&](StageId stage) { LogResourceEstimate(run, stage); });
  // A run whose purpose is to export cameras must not invalidate a finished reconstruction.
  const bool is_export_only = options.until == Phase::kSparse && !options.exports.empty();
  const OutputDirectory& directory = run.context().output_directory;
  // A first run leaves results even if it fails later.
  if (!directory.Contains(kSparseModelName))
    WriteRecordedCommand(input_path, output_directory, options);
  Summary& summary = run.context().summary;
  summary.has_written_results =
      run.Run(is_export_only ? PublishMode::kUnlessInvalidating : PublishMode::kAll);
  if (!summary.has_written_results) ExportUnpublishedCameras(run.context());
  // A cloud that stays valid keeps the command that produced it.
  if (summary.has_written_results &&
      (options.until >= Phase::kCloud || !directory.Contains(kCloudName)))
    WriteRecordedCommand(input_path, output_directory, options);
  return summary;
}

}  // namespace

Summary Reconstruct(const Path& input_path, const Path& output_directory,
                    const ReconstructOptions& options, Progress& progress) {
  CheckOptions(options);
  if (options.mesh.edited_mesh_path) CheckEditedMeshFile(output_directory, options);
  for (const Format format : options.exports) {
    CheckExportDestination({input_path, options.masks.value_or("")}, output_directory, format,
                           GetDefaultExportPath(output_directory, format));
  }
  RaiseMmapThreshold(GetMemoryBudget(options.memory_bytes));
  RunLog log(progress);
  const Path image_directory = ExtractKeyframesIfVideo(input_path, output_directory, options, log);
  InputSet inputs = ReadInputSet(
      {image_directory, options.masks, output_directory, output_directory / kCacheName}, options,
      log);
  ValidateSurveyInputs(inputs, options, log);
  if (options.shard) {
    const StageId target = FindShardedStage(GetStageGraph(), options.shard->step);
    PipelineRun(std::move(inputs), output_directory, options, log, target).Run(PublishMode::kNone);
    return {.has_written_results = false};
  }
  const Summary summary =
      RunReconstruction(input_path, std::move(inputs), output_directory, options, log);
  for (const Format format : options.exports) {
    // The depth export is a stage of the run.
    if (!summary.has_written_results || format == Format::kDepth) continue;
    Export(output_directory, format, GetDefaultExportPath(output_directory, format),
           {image_directory, options.masks.value_or(""), options.memory_bytes, options.device},
           progress);
  }
  return summary;
}

}  // namespace relievo
