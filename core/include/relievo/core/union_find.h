#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

namespace relievo {

// Disjoint sets over [0, `element_count`). The representative of a set is its smallest element.
class UnionFind {
 public:
  explicit UnionFind(size_t element_count) : parents_(element_count) {
    std::iota(parents_.begin(), parents_.end(), 0U);
  }

  uint32_t Find(size_t element) {
    while (parents_[element] != element) element = parents_[element] = parents_[parents_[element]];
    return static_cast<uint32_t>(element);
  }

  void Union(size_t a, size_t b) {
    const uint32_t root_a = Find(a);
    const uint32_t root_b = Find(b);
    parents_[std::max(root_a, root_b)] = std::min(root_a, root_b);
  }

  // Returns, for each element, whether it belongs to the largest set.
  std::vector<bool> ComputeLargestSetMask() {
    std::vector<uint32_t> set_sizes(parents_.size());
    for (size_t element = 0; element < set_sizes.size(); ++element) ++set_sizes[Find(element)];
    const auto largest_root = std::ranges::max_element(set_sizes) - set_sizes.begin();
    std::vector<bool> mask(set_sizes.size());
    for (size_t element = 0; element < set_sizes.size(); ++element)
      mask[element] = Find(element) == largest_root;
    return mask;
  }

 private:
  std::vector<uint32_t> parents_;
};

}  // namespace relievo
