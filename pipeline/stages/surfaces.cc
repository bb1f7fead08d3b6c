#include "pipeline/stages/surfaces.h"

#include "relievo/core/error.h"
#include "relievo/fusion/decimation.h"
#include "relievo/fusion/texture.h"

namespace relievo {
namespace {

// Runs `decimate`, and reports it as a stage of one task.
void RunDecimation(Progress& progress, const std::function<void()>& decimate) {
  progress.BeginStage("decimate", 1);
  decimate();
  progress.Advance(false);
  progress.EndStage();
}

}  // namespace

MeshOptions MakeMeshOptions(const ReconstructOptions& options, const RoiSelection& roi,
                            size_t memory_budget_bytes) {
  return {.region = roi.region,
          .is_watertight = options.mesh.is_watertight,
          .memory_budget_bytes = std::min(
              memory_budget_bytes, options.memory_bytes ? SIZE_MAX : kDefaultMeshBudgetBytes)};
}

Mesh BuildNonEmptyMesh(const ViewSource& filtered_depth, const Eigen::Vector3d& origin,
                       const MeshOptions& options, Progress& progress) {
  Mesh mesh = BuildMesh(filtered_depth, origin, progress, options);
  if (!mesh.faces.empty()) return mesh;
  throw Error("the dense points are too sparse to form a mesh{}",
              options.region.planes.empty()
                  ? ""
                  : " in the region of interest; use a larger box or --roi none");
}

void DecimateToRequestedCount(size_t max_face_count, Progress& progress, Mesh& mesh) {
  RunDecimation(progress, [&] { DecimateToFaceCount(max_face_count, mesh); });
  if (mesh.faces.empty() || mesh.faces.size() > max_face_count) {
    throw Error("the mesh has too many holes and handles for --faces {}; use {} or more",
                max_face_count, 2 * std::max(mesh.faces.size(), max_face_count));
  }
}

size_t GetMaxTexturedFaceCount(size_t memory_budget_bytes) {
  constexpr size_t kMaxFaceCount = 3'000'000;  // Viewers are slow with more.
  constexpr size_t kBytesPerFace = 600;
  return std::clamp(memory_budget_bytes / kBytesPerFace, kMaxFaceCount / 30, kMaxFaceCount);
}

void DecimateForTexturing(size_t memory_budget_bytes, Progress& progress, Mesh& mesh) {
  RunDecimation(progress, [&] {
    DecimateToErrorBound(mesh);
    DecimateToFaceCount(GetMaxTexturedFaceCount(memory_budget_bytes), mesh);
  });
}

TexturedModel BuildJpegTexture(const Mesh& mesh, const Eigen::Vector3d& origin,
                               const ImageSource& filtered_depth, size_t memory_budget_bytes,
                               Progress& progress) {
  constexpr int kAtlasJpegQuality = 92;
  const TextureOptions options{
      .encode_atlas = [](const ColorImage& atlas) { return EncodeJpeg(atlas, kAtlasJpegQuality); },
      .memory_budget_bytes = memory_budget_bytes};
  return BuildTexture(mesh, origin, filtered_depth, options, progress);
}

}  // namespace relievo
