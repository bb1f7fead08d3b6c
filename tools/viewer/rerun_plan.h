#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pipeline/report/json.h"
#include "relievo/pipeline/recorded_command.h"
#include "tools/viewer/session.h"

namespace relievo {

struct RerunPlan {
  std::vector<std::string> arguments;  // Those after the program's name.
  std::string until;                   // The value of --until.
  bool has_all_options = true;         // See `RecordedCommand`.
  std::optional<std::string> error;    // Why the command must not be run.
};

// Returns the recorded command with `resource_options`, and then with `changes`: a JSON object with
// a string for each option to set, and null for each to remove. Throws if a change is invalid, or
// names a file outside the output directory.
RerunPlan PlanRerun(const ViewerSession& session, const OptionValues& resource_options,
                    const OrderedJson& changes);

// Returns `relievo ARGUMENTS`, quoted for a POSIX shell.
std::string FormatCommandLine(const std::vector<std::string>& arguments);

}  // namespace relievo
