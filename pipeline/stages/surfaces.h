#pragma once

#include "pipeline/stages/roi.h"
#include "relievo/fusion/mesh.h"

// The steps from filtered depth maps to a textured model, wherever those are stored. Positions are
// relative to `origin`.
namespace relievo {

// The budget if --memory is unset. It allows about 30 million faces; few programs can open more.
inline constexpr size_t kDefaultMeshBudgetBytes = size_t{2} << 30;

MeshOptions MakeMeshOptions(const ReconstructOptions& options, const RoiSelection& roi,
                            size_t memory_budget_bytes);

// Throws if the mesh would have no faces.
Mesh BuildNonEmptyMesh(const ViewSource& filtered_depth, const Eigen::Vector3d& origin,
                       const MeshOptions& options, Progress& progress);

// Throws if the topology of `mesh` needs more faces.
void DecimateToRequestedCount(size_t max_face_count, Progress& progress, Mesh& mesh);

// Returns the largest face count that viewers and the memory budget allow.
size_t GetMaxTexturedFaceCount(size_t memory_budget_bytes);

// Decimates `mesh` to the depth noise, and to at most `GetMaxTexturedFaceCount` faces.
void DecimateForTexturing(size_t memory_budget_bytes, Progress& progress, Mesh& mesh);

TexturedModel BuildJpegTexture(const Mesh& mesh, const Eigen::Vector3d& origin,
                               const ImageSource& filtered_depth, size_t memory_budget_bytes,
                               Progress& progress);

}  // namespace relievo
