#pragma once

#include <map>
#include <string>

#include "pipeline/runtime/file_digests.h"

namespace relievo {

// Content digests by relative path.
using FileDigests = std::map<std::string, std::string>;

// Hashes the files below `directory`, except for hidden files and those in cache/.
inline FileDigests HashResultFiles(const Path& directory) {
  FileDigests digests;
  std::error_code not_found;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory, not_found)) {
    const std::string name = entry.path().lexically_relative(directory).string();
    if (entry.is_regular_file() && !name.starts_with("cache/") &&
        !entry.path().filename().string().starts_with('.'))
      digests[name] = HashFileContent(entry).digest();
  }
  return digests;
}

}  // namespace relievo
