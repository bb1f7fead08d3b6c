#pragma once

#include <optional>

#include "relievo/io/file.h"

namespace relievo {

// Returns the lowest memory limit of the control groups in /proc/self/cgroup and their ancestors.
// `filesystem_root` is "/" except in tests.
std::optional<size_t> ReadCgroupMemoryLimit(const Path& filesystem_root);

// Returns the lowest CPU quota of the same groups, rounded up to whole cores.
std::optional<int> ReadCgroupCpuLimit(const Path& filesystem_root);

}  // namespace relievo
