#pragma once

#include "pipeline/stages/run_context.h"
#include "relievo/io/mesh_import.h"

namespace relievo {

// Returns `mesh`, which was read from the file of `--mesh`, in the model frame. Editors discard the
// offset and may convert the axes, so the depth maps select among the possible frames of the file.
// Throws if none fits, or several do. Advances `context.log` per view.
Mesh TransformEditedMeshToModel(const RunContext& context, ImportedMesh mesh);

}  // namespace relievo
