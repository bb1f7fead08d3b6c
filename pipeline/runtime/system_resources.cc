#include "pipeline/runtime/system_resources.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "relievo/core/text.h"

namespace relievo {
namespace {

// Returns the directories of this process's control groups for `controller`, and their ancestors.
std::vector<Path> ListCgroupDirectories(const Path& filesystem_root, std::string_view controller) {
  std::vector<Path> directories;
  std::ifstream stream(filesystem_root / "proc/self/cgroup");
  for (std::string hierarchy_id, controllers, group; std::getline(stream, hierarchy_id, ':') &&
                                                     std::getline(stream, controllers, ':') &&
                                                     std::getline(stream, group);) {
    const bool is_cgroup_v1 = !controllers.empty();
    if (is_cgroup_v1 && !std::ranges::contains(SplitFields(controllers, ","), controller)) continue;
    Path directory = filesystem_root / "sys/fs/cgroup";
    if (is_cgroup_v1) directory /= controller;
    for (const Path& component : Path(group)) {
      if (!component.is_absolute()) directory /= component;
      directories.push_back(directory);
    }
  }
  return directories;
}

}  // namespace

std::optional<size_t> ReadCgroupMemoryLimit(const Path& filesystem_root) {
  std::optional<size_t> min_limit_bytes;
  for (const Path& directory : ListCgroupDirectories(filesystem_root, "memory")) {
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      if (size_t limit_bytes = 0; std::ifstream(directory / name) >> limit_bytes)
        min_limit_bytes = std::min(min_limit_bytes.value_or(limit_bytes), limit_bytes);
    }
  }
  return min_limit_bytes;
}

std::optional<int> ReadCgroupCpuLimit(const Path& filesystem_root) {
  std::optional<int> min_core_count;
  for (const Path& directory : ListCgroupDirectories(filesystem_root, "cpu")) {
    // Without a limit, the quota is "max" in version 2 and -1 in version 1.
    double quota_us = 0, period_us = 0;
    if (!(std::ifstream(directory / "cpu.max") >> quota_us >> period_us)) {
      std::ifstream(directory / "cpu.cfs_quota_us") >> quota_us;
      std::ifstream(directory / "cpu.cfs_period_us") >> period_us;
    }
    if (quota_us <= 0 || period_us <= 0) continue;
    const auto core_count = static_cast<int>(std::ceil(quota_us / period_us));
    min_core_count = std::min(min_core_count.value_or(core_count), core_count);
  }
  return min_core_count;
}

}  // namespace relievo
