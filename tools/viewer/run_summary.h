#pragma once

#include <optional>
#include <string>

#include "relievo/geo/crs.h"
#include "tools/viewer/session.h"

namespace relievo {

// What report.json and the cloud's header state about the results. Either file may be missing.
struct RunSummary {
  std::string verdict;              // Empty without a report.
  std::string georeference_source;  // As in the current report schema, or empty.
  std::optional<Crs> crs;
  size_t point_count = 0;
};

RunSummary ReadRunSummary(const ViewerSession& session);

}  // namespace relievo
