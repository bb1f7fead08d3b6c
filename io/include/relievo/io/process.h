#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace relievo {

// Runs `arguments[0]`, looked up on PATH, without a shell, stdin or display. Calls `on_line` for
// each line of stdout and stderr. Returns the exit status, or 128 plus the terminating signal's
// number.
int RunProgram(std::vector<std::string> arguments,
               const std::function<void(std::string_view)>& on_line);

struct ProgramResult {
  int exit_status = 0;      // As for `RunProgram`.
  std::string stderr_tail;  // The last 2,000 bytes.
};

// Like `RunProgram`, but passes stdout to `read_output` as a binary stream.
ProgramResult ReadProgramOutput(std::vector<std::string> arguments,
                                const std::function<void(std::FILE*)>& read_output);

}  // namespace relievo
