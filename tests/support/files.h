#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "relievo/io/file.h"
#include "tests/support/support.h"

// Test helpers for files and subprocesses. They depend on `io`.

namespace relievo {

// Runs `command`, expects exit status 0, and returns its output.
std::string GetCommandOutput(const std::vector<std::string>& command);

bool IsProgramInstalled(const std::string& program);

// Resolves `relative_path` in the public test data. Returns an empty path if it does not exist.
Path FindTestData(const Path& relative_path);

// Writes `text` to `path`, creating parent directories as needed.
void WriteTextFile(const Path& path, std::string_view text);

// A unique temporary directory that the destructor removes recursively.
class TempDirectory {
 public:
  TempDirectory();
  ~TempDirectory();

  const Path& path() const { return path_; }
  Path operator/(const Path& relative_path) const { return path_ / relative_path; }

 private:
  Path path_;
};

}  // namespace relievo
