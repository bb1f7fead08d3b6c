#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "relievo/io/process.h"

namespace relievo {

struct SubprocessResult {
  int exit_status = 0;
  std::string output;  // Both stdout and stderr.
};

inline SubprocessResult RunSubprocess(const std::vector<std::string>& command) {
  SubprocessResult result;
  result.exit_status =
      RunProgram(command, [&](std::string_view line) { result.output.append(line).append("\n"); });
  return result;
}

}  // namespace relievo
