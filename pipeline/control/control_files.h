#pragma once

#include <optional>
#include <string>

#include "pipeline/control/control_project.h"
#include "relievo/core/progress.h"

namespace relievo {

// The inputs of a run. Each is unset if the project has nothing for it.
struct ControlFileContents {
  std::optional<std::string> gcp_list, scale_bars;
};

// Omits the proposals, and the scale bars that a run would reject. Warns about them, and about
// points with too few marks.
ControlFileContents FormatControlFiles(const ControlProject& project, Progress& progress);

}  // namespace relievo
