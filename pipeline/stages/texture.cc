#include "pipeline/report/report.h"
#include "pipeline/stages/dense_stages.h"
#include "pipeline/stages/mesh.h"
#include "pipeline/stages/stages.h"
#include "pipeline/stages/surfaces.h"
#include "relievo/io/models.h"

namespace relievo {
namespace {

TexturedModel BuildTexturedModel(const RunContext& context) {
  const size_t budget_bytes = context.runner.memory_budget_bytes();
  Mesh mesh = ReadCachedMesh(context);
  const MeshStageOptions& options = context.options.mesh;
  // An edited mesh keeps the faces that its author chose, as far as possible.
  if (!options.max_face_count &&
      (!options.edited_mesh_path || mesh.faces.size() > GetMaxTexturedFaceCount(budget_bytes)))
    DecimateForTexturing(budget_bytes, context.log, mesh);
  return BuildJpegTexture(mesh, context.georeference.frame.origin, *context.filtered_depth,
                          budget_bytes, context.log);
}

// The cache entry is a GLB file in the model frame.
TexturedModel ReadCachedTexturedModel(const Path& path) {
  Placement placement;
  return ReadGlb(path, placement);
}

StageResult RunTextureStage(RunContext& context) {
  const Cache& cache = context.runner.cache();
  const CacheKey model_key = CacheKey(StageId::kTexture, "texture", 4)
                                 .Add(context.mesh_key)
                                 .Add(context.runner.memory_budget_bytes());
  cache.WriteIfAbsent(
      model_key, [&](const Path& path) { WriteGlb(path, {}, BuildTexturedModel(context), {}); });
  const Path model_path = cache.GetPath(model_key);
  const TexturedModel model = ReadCachedTexturedModel(model_path);
  for (const TexturedSubmesh& submesh : model)
    context.summary.textured_face_count += submesh.mesh.faces.size();
  context.model_preview = CreateModelPreview(model);

  const OutputFrame& frame = context.georeference.frame;
  const CacheKey key = HashOutputFrame(frame).Add(model_key);
  const auto write = [model_path, &frame](const Path& path) {
    TexturedModel file_model = ReadCachedTexturedModel(model_path);
    for (TexturedSubmesh& submesh : file_model) frame.TransformToFile(submesh.mesh);
    WriteGlb(path, GetPlacement(frame), std::move(file_model), GetGlbAxes(frame));
  };
  return {.key = key.digest(), .outputs = {.artifacts = {{kTexturedModelName, key, write}}}};
}

StageEstimate EstimateTextureStage(const Workload& workload) {
  return {
      .duration_s = workload.EvaluateCost({.per_megapixel = 0.008, .per_matching_megapixel = 0.29}),
      .work_kind = WorkKind::kScalar,
      .disk_bytes = workload.EvaluateCost({.per_megapixel = 0.3e6, .per_matching_megapixel = 1e6}),
      .min_task_bytes = kMinSurfaceTaskBytes,
      .task_name = "a texture atlas",
      .memory_hint = "use --until cloud"};
}

}  // namespace

StageDefinition DefineTextureStage() {
  return {.id = StageId::kTexture,
          .phase = Phase::kTexture,
          .dependencies = {StageId::kMesh},
          .output_prefixes = {kTexturedModelName},
          .estimate = EstimateTextureStage,
          .list_outputs =
              [](const RunContext&) { return std::vector<std::string>{kTexturedModelName}; },
          .run = RunTextureStage};
}

}  // namespace relievo
