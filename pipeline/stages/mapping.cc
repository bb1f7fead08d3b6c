#include <ranges>

#include "pipeline/stages/colmap_mapper.h"
#include "pipeline/stages/sparse_stages.h"
#include "pipeline/stages/stages.h"
#include "relievo/core/error.h"
#include "relievo/io/colmap.h"
#include "relievo/sfm/global_mapper.h"
#include "relievo/sfm/model_selection.h"
#include "relievo/sfm/registration_diagnostics.h"

namespace relievo {
namespace {

struct MappingResult {
  MapperResult mapper;
  // Per image: why it is not in the first model; empty if it is.
  std::vector<std::string> unregistered_reasons;
};

// Each model is a directory beside the entry's file, which is written last.
Path GetModelDirectory(const Path& entry_path, size_t model_index) {
  return Path(entry_path).concat(std::format(".{}", model_index));
}

void WriteMappingResult(const Path& path, const MappingResult& result) {
  const std::vector<MappedModel>& models = result.mapper.models;
  for (size_t i = 0; i < models.size(); ++i)
    WriteColmapModel(GetModelDirectory(path, i), models[i].model);
  WriteFile(path, [&](std::ostream& stream) {
    WriteValue<uint64_t>(stream, models.size());
    for (const MappedModel& mapped : models) {
      WriteValue(stream, mapped.validation);
      WriteUncertainty(stream, mapped.uncertainty);
      WriteValue(stream, mapped.is_scale_metric);
    }
    for (const std::string& reason : result.unregistered_reasons) stream << reason << '\0';
  });
}

MappingResult ReadMappingResult(const Path& path) {
  BinaryReader reader(path);
  MappingResult result{{std::vector<MappedModel>(reader.Read<uint64_t>())}};
  for (size_t i = 0; MappedModel& mapped : result.mapper.models) {
    mapped = {ReadColmapModel(GetModelDirectory(path, i++)), reader.Read<PoseValidation>(),
              ReadUncertainty(reader), reader.Read<bool>()};
  }
  while (reader.remaining_bytes() > 0) result.unregistered_reasons.push_back(reader.ReadString());
  return result;
}

// `kind` is `kFinalModels`, `kGlobalModels` or `kProvisionalModels`.
CacheKey GetMappingKey(const RunContext& context, std::string_view kind) {
  MappingOptions options = context.options.mapping;
  const std::optional<Path> rig_path = std::exchange(options.rig_path, std::nullopt);
  CacheKey key =
      CacheKey(StageId::kMapping, kind, 6).Add(GetViewGraphKey(context)).AddOptions(options);
  // The positions of --geo make a rolling shutter a candidate.
  for (const auto& [name, prior] : context.inputs.camera_priors.images)
    key.Add(prior.camera.readout_time_s.value_or(-1));
  return rig_path ? key.Add(ReadFile(*rig_path)) : key;
}
constexpr std::string_view kFinalModels = "final";
// The global mapper's result, if the COLMAP fallback is needed. It is cached for a retry.
constexpr std::string_view kGlobalModels = "global";
// Substitutes for the final result if the fallback mapper failed.
constexpr std::string_view kProvisionalModels = "provisional";

// Returns the models at the feature extraction resolution, and the kind of that result.
std::pair<MapperResult, std::string_view> RunMappers(const RunContext& context) {
  const Cache& cache = context.runner.cache();
  const ViewGraph& view_graph = *context.view_graph;
  const auto run_colmap = [&] {
    return RefineModels(view_graph,
                        RunColmapMapper(view_graph, cache.GetScratchDirectory(), context.log),
                        context.log);
  };
  const MapperChoice mapper = context.options.mapping.mapper;
  if (mapper == MapperChoice::kColmap) return {run_colmap(), kFinalModels};

  const CacheKey global_key = GetMappingKey(context, kGlobalModels);
  if (!cache.Contains(global_key)) {
    MapperResult result = RunGlobalMapper(view_graph, context.log);
    if (mapper == MapperChoice::kGlobal || !ShouldRunFallbackMapper(view_graph, result) ||
        !CanRunColmapMapper(view_graph))
      return {std::move(result), kFinalModels};
    cache.WriteIfAbsent(global_key,
                        [&](const Path& path) { WriteMappingResult(path, {std::move(result)}); });
  }
  MapperResult global_result = ReadMappingResult(cache.GetPath(global_key)).mapper;
  try {
    MapperResult colmap_result = run_colmap();
    if (ComputeMappingScore(colmap_result) <= ComputeMappingScore(global_result))
      return {std::move(global_result), kFinalModels};
    context.log.LogInfo("using the model of the COLMAP fallback mapper, which scored higher");
    return {std::move(colmap_result), kFinalModels};
  } catch (const Error& error) {
    context.log.LogWarning(std::format("COLMAP fallback mapper failed: {}", error.what()));
    return {std::move(global_result), kProvisionalModels};
  }
}

// Returns the key of the entry that it writes, whose models are at the full image resolution.
CacheKey EstimateAndStoreModels(const RunContext& context) {
  const ViewGraph& view_graph = *context.view_graph;
  auto [result, kind] = RunMappers(context);
  if (result.models.empty()) throw Error("{}", DiagnoseMappingFailure(view_graph, result));
  const std::vector<ImageMetadata> metadata =
      GetImageMetadata(context.feature_images, context.inputs.camera_priors);
  for (MappedModel& mapped : result.models) RescaleToFullResolution(metadata, mapped.model);
  std::vector<std::string> reasons = DiagnoseUnregisteredImages(view_graph, result);
  CacheKey key = GetMappingKey(context, kind);
  context.runner.cache().WriteIfAbsent(key, [&](const Path& path) {
    WriteMappingResult(path, {std::move(result), std::move(reasons)});
  });
  return key;
}

StageResult RunMappingStage(RunContext& context) {
  const CacheKey key =
      context.view_graph ? EstimateAndStoreModels(context) : FindCachedModels(context).value();
  context.view_graph.reset();
  MappingResult result = ReadMappingResult(context.runner.cache().GetPath(key));
  ReportUnregisteredImages(context.feature_images, result.unregistered_reasons, context.log);
  MappedModel& largest = result.mapper.models[0];
  context.model = std::move(largest.model);
  context.is_scale_metric = largest.is_scale_metric;
  context.pose_validation = largest.validation;
  context.uncertainty = std::move(largest.uncertainty);
  for (MappedModel& mapped : result.mapper.models | std::views::drop(1))
    context.secondary_models.push_back(std::move(mapped.model));
  return {};
}

StageEstimate EstimateMappingStage(const Workload& workload) {
  const auto task_bytes = static_cast<size_t>(workload.EvaluateCost({.per_image = 1e6}));
  constexpr size_t kSolverBaseBytes = 80'000'000;
  // Includes the adjustment to the survey.
  return {.duration_s =
              workload.EvaluateCost({.per_image = workload.may_be_georeferenced ? 0.25 : 0.18}),
          .work_kind = WorkKind::kSerial,
          .min_task_bytes = task_bytes,
          .preferred_bytes = kSolverBaseBytes + task_bytes,
          .task_name = "structure from motion",
          .memory_hint = "use fewer images"};
}

}  // namespace

void ReportUnregisteredImages(std::span<const InputImage> images,
                              std::span<const std::string> reasons, Progress& progress) {
  for (const auto& [image, reason] : std::views::zip(images, reasons)) {
    if (!reason.empty())
      progress.ReportSkippedImage(
          image.name, std::format("{} is not registered: {}", image.path.string(), reason));
  }
}

void WriteUncertainty(std::ostream& stream, const ModelUncertainty& uncertainty) {
  WriteValue(stream, uncertainty.position_error_fraction);
  WriteVector(stream, uncertainty.images);
}

ModelUncertainty ReadUncertainty(BinaryReader& reader) {
  return {reader.Read<double>(), reader.ReadVector<IntrinsicStddevs>()};
}

std::optional<CacheKey> FindCachedModels(const RunContext& context) {
  const Cache& cache = context.runner.cache();
  if (CacheKey key = GetMappingKey(context, kFinalModels); cache.Contains(key)) return key;
  // Shards must agree on the model, so only an unsharded run retries the fallback.
  if (!cache.is_shared()) return std::nullopt;
  if (CacheKey key = GetMappingKey(context, kProvisionalModels); cache.Contains(key)) return key;
  return std::nullopt;
}

StageDefinition DefineMappingStage() {
  return {.id = StageId::kMapping,
          .phase = Phase::kSparse,
          .dependencies = {StageId::kMatching},
          .shard_step = Shard::Step::kCameras,
          .is_enabled = ShouldEstimatePoses,
          .estimate = EstimateMappingStage,
          .run = RunMappingStage};
}

}  // namespace relievo
