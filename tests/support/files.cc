#include "tests/support/files.h"

#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "relievo/core/error.h"
#include "relievo/io/process.h"

namespace relievo {

std::string GetCommandOutput(const std::vector<std::string>& command) {
  std::string output;
  EXPECT_EQ(RunProgram(command, [&](std::string_view line) { output.append(line).append("\n"); }),
            0)
      << output.substr(0, 2000);
  return output;
}

bool IsProgramInstalled(const std::string& program) { return exists("/usr/bin" / Path(program)); }

Path FindTestData(const Path& relative_path) {
  const char* data_directory = std::getenv("RELIEVO_DATA");
  const Path path =
      Path(data_directory ? data_directory : RELIEVO_SOURCE "/../shared/data") / relative_path;
  return exists(path) ? path : Path();
}

void WriteTextFile(const Path& path, std::string_view text) {
  create_directories(path.parent_path());
  WriteFile(path, [&](std::ostream& stream) { stream << text; });
}

TempDirectory::TempDirectory() {
  std::string path_template =
      (std::filesystem::temp_directory_path() / "relievo-test-XXXXXX").string();
  if (mkdtemp(path_template.data()) == nullptr) {
    throw Error("cannot create the temporary directory {}", path_template);
  }
  path_ = path_template;
}

TempDirectory::~TempDirectory() {
  std::error_code ignored_error;
  std::filesystem::remove_all(path_, ignored_error);
}

}  // namespace relievo
