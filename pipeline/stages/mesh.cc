#include "pipeline/stages/mesh.h"

#include "pipeline/runtime/file_digests.h"
#include "pipeline/stages/dense_stages.h"
#include "pipeline/stages/mesh_frame.h"
#include "pipeline/stages/roi.h"
#include "pipeline/stages/stages.h"
#include "pipeline/stages/surfaces.h"
#include "relievo/core/error.h"
#include "relievo/fusion/mesh_repair.h"
#include "relievo/io/ply.h"
#include "relievo/pipeline/memory.h"

namespace relievo {
namespace {

// The face count comes first, so that it can be read alone.
void WriteCachedMesh(const Path& path, const Mesh& mesh) {
  WriteFile(path, [&](std::ostream& stream) {
    WriteValue<uint64_t>(stream, mesh.faces.size());
    WriteVector(stream, mesh.positions);
    WriteVector(stream, mesh.faces);
    WriteVector(stream, mesh.colors);
    WriteVector(stream, mesh.is_interpolated);
  });
}

void BuildFullMesh(RunContext& context) {
  SelectRoi(context);
  const Eigen::Vector3d& origin = context.georeference.frame.origin;
  const MeshOptions options =
      MakeMeshOptions(context.options, *context.roi, context.runner.memory_budget_bytes());
  context.mesh_key = AddRegionToKey(CacheKey(StageId::kMesh, "mesh", 5), options.region)
                         .Add(context.filtered_depth->GetCombinedKey())
                         .AddValues({origin.data(), 3})
                         .Add(options.is_watertight ? 1 : 0)
                         .Add(options.memory_budget_bytes);
  context.runner.cache().WriteIfAbsent(context.mesh_key, [&](const Path& path) {
    WriteCachedMesh(path, BuildNonEmptyMesh(*context.filtered_depth, origin, options, context.log));
  });
}

Mesh ReadEditedMesh(const RunContext& context, const ConvexRegion& region) {
  constexpr size_t kBytesPerFace = 200;
  const Path& path = *context.options.mesh.edited_mesh_path;
  const CachedViews& views = *context.filtered_depth;
  context.log.BeginStage("mesh", 3 * views.size());
  ImportedMesh imported_mesh = ImportMesh(path);
  CheckMemoryLimit(context.options.memory_bytes, kBytesPerFace * imported_mesh.faces.size(),
                   "the file of --mesh", "decimate it");
  Mesh mesh = TransformEditedMeshToModel(context, std::move(imported_mesh));
  mesh = RepairMesh(std::move(mesh), context.georeference.frame.origin, region, views, context.log);
  if (mesh.faces.empty()) throw Error("the box of --roi contains no face of {}", path.string());
  context.log.EndStage();
  return mesh;
}

void ImportEditedMesh(RunContext& context) {
  // The edit has defined the subject, so only an explicit box crops the mesh.
  if (context.options.mesh.roi.box) SelectRoi(context);
  const ConvexRegion region = GetCloudRegion(context);
  context.mesh_key = AddRegionToKey(CacheKey(StageId::kMesh, "edited", 1), region)
                         .Add(HashFileContent(*context.options.mesh.edited_mesh_path))
                         .Add(context.filtered_depth->GetCombinedKey())
                         .Add(HashOutputFrame(context.georeference.frame));
  context.runner.cache().WriteIfAbsent(context.mesh_key, [&](const Path& path) {
    WriteCachedMesh(path, ReadEditedMesh(context, region));
  });
}

const char* SelectMeshFileName(const RunContext& context) {
  const std::optional<Path>& input_path = context.options.mesh.edited_mesh_path;
  return input_path && IsWithin(*input_path, context.output_directory.path() / kMeshName)
             ? kImportedMeshName
             : kMeshName;
}

// `FindMeshPath` prefers the second name, so no file of the user may have it.
std::vector<std::string> ListMeshOutputs(const RunContext& context) {
  return {SelectMeshFileName(context), kImportedMeshName};
}

void DecimateCachedMesh(RunContext& context, size_t max_face_count) {
  const CacheKey key =
      CacheKey(StageId::kMesh, "decimated", 2).Add(context.mesh_key).Add(max_face_count);
  context.runner.cache().WriteIfAbsent(key, [&](const Path& path) {
    Mesh mesh = ReadCachedMesh(context);
    DecimateToRequestedCount(max_face_count, context.log, mesh);
    WriteCachedMesh(path, mesh);
  });
  context.mesh_key = key;
}

StageResult RunMeshStage(RunContext& context) {
  if (context.options.mesh.edited_mesh_path) {
    ImportEditedMesh(context);
  } else {
    BuildFullMesh(context);
  }
  if (const auto max_face_count = context.options.mesh.max_face_count)
    DecimateCachedMesh(context, *max_face_count);
  context.summary.face_count =
      BinaryReader(context.runner.cache().GetPath(context.mesh_key)).Read<uint64_t>();
  const OutputFrame& frame = context.georeference.frame;
  const CacheKey key = HashOutputFrame(frame).Add(context.mesh_key);
  const auto write = [&context, &frame](const Path& path) {
    Mesh mesh = ReadCachedMesh(context);
    frame.TransformToFile(mesh);
    WriteMeshPly(path, GetPlacement(frame), mesh);
  };
  return {.key = key.digest(),
          .outputs = {.artifacts = {{SelectMeshFileName(context), key, write}}}};
}

StageEstimate EstimateMeshStage(const Workload& workload) {
  const double unlimited_bytes = 60e6 + workload.EvaluateCost({.per_matching_megapixel = 13e6});
  return {
      .duration_s = workload.EvaluateCost({.per_matching_megapixel = 0.3}),
      .work_kind = WorkKind::kScalar,
      .disk_bytes = workload.EvaluateCost({.per_matching_megapixel = 8e6}),
      .min_task_bytes = kMinSurfaceTaskBytes,
      .preferred_bytes = std::min(kDefaultMeshBudgetBytes, static_cast<size_t>(unlimited_bytes)),
      .task_name = "the mesh",
      .memory_hint = "use --until cloud"};
}

}  // namespace

Mesh ReadCachedMesh(const RunContext& context) {
  BinaryReader reader(context.runner.cache().GetPath(context.mesh_key));
  reader.Skip(sizeof(uint64_t));
  return {reader.ReadVector<std::array<float, 3>>(), reader.ReadVector<Mesh::Face>(),
          reader.ReadVector<std::array<uint8_t, 3>>(), reader.ReadVector<uint8_t>()};
}

StageDefinition DefineMeshStage() {
  return {.id = StageId::kMesh,
          .phase = Phase::kMesh,
          .dependencies = {StageId::kDepthFilter},
          .output_prefixes = {kMeshName, kImportedMeshName},
          .estimate = EstimateMeshStage,
          .list_outputs = ListMeshOutputs,
          .run = RunMeshStage};
}

}  // namespace relievo
