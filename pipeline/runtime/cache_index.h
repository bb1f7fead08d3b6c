#pragma once

#include <functional>
#include <set>
#include <string>

#include "relievo/io/file.h"

// Each stage's cache directory has an index: the digests of the entries that the last completed run
// of that stage used.
namespace relievo {

inline constexpr const char* kScratchName = "scratch";

// Returns an empty set if there is no index.
std::set<std::string> ReadCacheIndex(const Path& stage_directory);
void WriteCacheIndex(const Path& stage_directory, const std::set<std::string>& digests);

// Removes the entries for which `should_remove` is true. A file whose name is not that of an entry
// is never removed.
void RemoveCacheEntries(const Path& stage_directory,
                        const std::function<bool(const std::string& digest)>& should_remove);

}  // namespace relievo
