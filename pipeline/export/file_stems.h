#pragma once

#include <span>
#include <string>
#include <vector>

#include "relievo/core/pinhole_view.h"

namespace relievo {

// Derives a unique stem for each of `views` from the name of its image in `model`. The stems have
// no slashes, dots or spaces, at which some readers truncate a name.
std::vector<std::string> CreateFileStems(const SparseModel& model,
                                         std::span<const PinholeView> views);

}  // namespace relievo
