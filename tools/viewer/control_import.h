#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/control/control_project.h"
#include "relievo/core/progress.h"
#include "tools/viewer/marking_run.h"
#include "tools/viewer/session.h"

// Loads control points and scale bars into a project.
namespace relievo {

inline constexpr const char* kGcpListFileName = "gcp_list.txt";
inline constexpr const char* kScaleBarFileName = "scale_bars.txt";

// What the user states about a list. Each member overrides the file.
struct ControlListOverrides {
  std::optional<std::string> crs_text;
  std::optional<bool> is_northing_first;  // Applies unless the file names its columns.
};

void ImportControlList(const ViewerSession& session, const MarkingRun& run, std::string_view bytes,
                       const std::string& source_name, const ControlListOverrides& overrides,
                       ControlProject& project, Progress& progress);

struct KnownControlFile {
  Path path;
  bool has_scale_bars = false;  // Instead of control points.
  bool is_run_input = false;
  bool has_detected_marks = false;  // Those that a run found for its unmarked points.
};

// Lists the files that the run used, then its detected marks, and then the latest ones in the
// output directory.
std::vector<KnownControlFile> ListKnownControlFiles(const ViewerSession& session);

void ImportKnownControlFile(const ViewerSession& session, const MarkingRun& run,
                            const KnownControlFile& file, ControlProject& project,
                            Progress& progress);

}  // namespace relievo
