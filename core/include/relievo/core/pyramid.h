#pragma once

#include <deque>
#include <iterator>

namespace relievo {

// A lazily built pyramid over any type that has a `Downsample2x(const Level&)` overload.
template <typename Level>
class Pyramid {
 public:
  // `base_level` is level 0 and must outlive the pyramid.
  explicit Pyramid(const Level& base_level) : base_level_(&base_level) {}
  Pyramid(Pyramid&&) noexcept = default;

  const Level& GetLevel(int level) {
    while (std::ssize(coarser_levels_) < level) {
      coarser_levels_.push_back(
          Downsample2x(coarser_levels_.empty() ? *base_level_ : coarser_levels_.back()));
    }
    return level == 0 ? *base_level_ : coarser_levels_[level - 1];
  }

 private:
  const Level* base_level_;
  std::deque<Level> coarser_levels_;
};

}  // namespace relievo
