#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <functional>
#include <vector>

namespace relievo {

// Returns the indices in [0, `count`) in k-d tree order, so that each consecutive group of
// `leaf_size` indices is spatially compact. `get_position` must be thread-safe.
std::vector<uint32_t> ComputeKdTreeOrder(
    size_t count, size_t leaf_size, const std::function<Eigen::Vector3f(size_t)>& get_position);

}  // namespace relievo
