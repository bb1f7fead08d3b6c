#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "relievo/core/view.h"

namespace relievo {

// Returns the indices of the `max_count` `views` nearest to `reference`, nearest first, among those
// whose optical axis is within 70 degrees of its own.
std::vector<int> FindNearbyViews(std::span<const View> views, const View& reference,
                                 size_t max_count);

}  // namespace relievo
