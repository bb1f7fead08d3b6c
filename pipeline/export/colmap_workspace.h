#pragma once

#include "pipeline/stages/run_context.h"

namespace relievo {

// Writes COLMAP's dense workspace, at the matching resolution. The cloud stage must have run.
void WriteColmapWorkspace(const RunContext& context, OutputDirectory& directory);

}  // namespace relievo
