#include "pipeline/runtime/run_record.h"
#include "pipeline/stages/map_options.h"
#include "pipeline/stages/model_rotation.h"
#include "pipeline/stages/run_context.h"
#include "pipeline/stages/stages.h"
#include "relievo/core/error.h"
#include "relievo/core/mirrored_cameras.h"
#include "relievo/io/colmap.h"

// Publishes the final sparse models.
namespace relievo {
namespace {

// Returns sparse/0, sparse/1, ...; nothing if sparse/0 is the known model itself.
std::vector<std::string> ListSparseModelNames(const RunContext& context) {
  std::error_code not_found;
  if (context.options.cameras &&
      equivalent(FindColmapModel(*context.options.cameras),
                 context.output_directory.path() / kSparseModelName, not_found))
    return {};
  std::vector<std::string> names(1 + context.secondary_models.size());
  for (size_t i = 0; i < names.size(); ++i) names[i] = std::format("{}{}", kSparsePrefix, i);
  return names;
}

void WriteSparseModel(const RunContext& context, size_t model_index, const Path& path) {
  const SparseModel& model =
      model_index == 0 ? context.model : context.secondary_models[model_index - 1];
  WriteColmapModel(path,
                   EncodeMirroredCameras(model, ListMirroredImageNames(context.inputs.images)));
}

StageResult RunCamerasStage(RunContext& context) {
  if (IsRotationRequested(context.options.georeference) && ListSparseModelNames(context).empty()) {
    throw Error(
        "--rotate would have to rewrite the model of --cameras, {}; copy it to another directory, "
        "and pass the copy",
        context.options.cameras->string());
  }
  ApplyRotationOptions(context.options, context.log, context.model, context.georeference);
  CheckMapOptionsAgainstModel(context);
  context.summary.image_count = context.inputs.image_names.size();
  context.summary.registered_image_count =
      std::min(context.model.images.size(), context.inputs.images.size());
  // With known cameras, the secondary models of an earlier run remain valid inputs.
  StageResult result{.key = ComputeCamerasDigest(context.model),
                     .should_keep_unlisted_outputs = context.options.cameras.has_value()};
  for (std::string& name : ListSparseModelNames(context)) {
    const size_t model_index = result.outputs.artifacts.size();
    result.outputs.artifacts.push_back(
        {.name = std::move(name), .write = [&context, model_index](const Path& path) {
           WriteSparseModel(context, model_index, path);
         }});
  }
  // A cloud that stays valid keeps the record of the options that produced it.
  result.on_publish = [&context, key = result.key] {
    const OutputDirectory& directory = context.output_directory;
    if (!directory.Contains(kCloudName) || directory.GetStageKey(StageId::kCameras) != key)
      RecordRun(context);
  };
  return result;
}

}  // namespace

StageDefinition DefineCamerasStage() {
  return {.id = StageId::kCameras,
          .phase = Phase::kSparse,
          .dependencies = {StageId::kGeoreference},
          .output_prefixes = {kSparsePrefix},
          .list_outputs = ListSparseModelNames,
          .run = RunCamerasStage};
}

}  // namespace relievo
