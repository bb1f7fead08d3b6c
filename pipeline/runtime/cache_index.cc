#include "pipeline/runtime/cache_index.h"

#include <iterator>

namespace relievo {
namespace {

constexpr const char* kCacheIndexName = "index";

bool IsHexDigest(std::string_view text) {
  constexpr size_t kDigitCount = 32;
  return text.size() == kDigitCount &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

std::set<std::string> ReadCacheIndex(const Path& stage_directory) {
  std::ifstream stream(stage_directory / kCacheIndexName);
  return {std::istream_iterator<std::string>(stream), std::istream_iterator<std::string>()};
}

void WriteCacheIndex(const Path& stage_directory, const std::set<std::string>& digests) {
  if (digests == ReadCacheIndex(stage_directory)) return;
  WriteFile(stage_directory / kCacheIndexName, [&](std::ostream& stream) {
    for (const std::string& digest : digests) stream << digest << '\n';
  });
}

void RemoveCacheEntries(const Path& stage_directory,
                        const std::function<bool(const std::string&)>& should_remove) {
  std::set<Path> paths;
  std::error_code not_a_directory;
  for (const auto& entry : std::filesystem::directory_iterator(stage_directory, not_a_directory)) {
    const std::string digest = entry.path().stem().string();
    if (IsHexDigest(digest) && should_remove(digest)) paths.insert(entry.path());
  }
  // In sorted order, so that an interruption never leaves an entry without its DIGEST.* files.
  for (const Path& path : paths) remove_all(path);
}

}  // namespace relievo
