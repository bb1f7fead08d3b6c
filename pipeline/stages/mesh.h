#pragma once

#include "pipeline/stages/run_context.h"

namespace relievo {

// The peak memory of the smallest TSDF region or texture atlas.
inline constexpr size_t kMinSurfaceTaskBytes = 250'000'000;

// Reads the result of the mesh stage, which is relative to the frame's origin.
Mesh ReadCachedMesh(const RunContext& context);

}  // namespace relievo
