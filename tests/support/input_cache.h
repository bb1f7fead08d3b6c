#pragma once

#include <functional>
#include <string>

#include "relievo/io/file.h"

namespace relievo {

// Copies the files that `generate(directory)` writes into `destination`. Under CTest, which sets
// RELIEVO_TEST_CACHE and empties that directory first, tests with equal `key` share one generation.
void CopyGeneratedInput(const std::string& key, const Path& destination,
                        const std::function<void(const Path&)>& generate);

}  // namespace relievo
