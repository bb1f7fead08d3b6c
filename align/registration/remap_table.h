#pragma once

#include <Eigen/Core>
#include <span>
#include <tuple>
#include <utility>

#include "relievo/core/image.h"
#include "relievo/core/resample.h"

namespace relievo {

// A subsampled lookup table for a smooth but expensive mapping of pixel coordinates. Pixel centers
// have integer coordinates.
class RemapTable {
 public:
  // Tabulates `map_pixel` over the image and a border of `margin_px`. Lookups outside return NaN.
  template <typename Function>
  RemapTable(int width, int height, int margin_px, Function map_pixel)
      : origin_index_(margin_px / kGridStepPx + 1),
        mapped_x_(width / kGridStepPx + 2 * origin_index_ + 2,
                  height / kGridStepPx + 2 * origin_index_ + 2),
        mapped_y_(mapped_x_.width(), mapped_x_.height()) {
    for (int row = 0; row < mapped_x_.height(); ++row) {
      for (int column = 0; column < mapped_x_.width(); ++column) {
        const Eigen::Vector2d mapped =
            map_pixel(Eigen::Vector2d(column - origin_index_, row - origin_index_) * kGridStepPx);
        std::tie(mapped_x_(column, row), mapped_y_(column, row)) =
            std::pair(mapped.x(), mapped.y());
      }
    }
  }

  // Maps the coordinates `xs` and `ys` in place.
  void MapCoordinates(std::span<float> xs, std::span<float> ys) const {
    const auto count = static_cast<Eigen::Index>(xs.size());
    const Eigen::ArrayXf columns =
        Eigen::ArrayXf::Map(xs.data(), count) / kGridStepPx + origin_index_;
    Eigen::ArrayXf::Map(ys.data(), count) =
        Eigen::ArrayXf::Map(ys.data(), count) / kGridStepPx + origin_index_;
    SampleBilinear(mapped_x_, {columns.data(), xs.size()}, ys, xs);
    SampleBilinear(mapped_y_, {columns.data(), xs.size()}, ys, ys);
  }

 private:
  static constexpr int kGridStepPx = 8;  // The interpolation error is 0.01 px for a fisheye lens.

  int origin_index_;  // Table row and column of pixel (0, 0).
  GrayImage mapped_x_, mapped_y_;
};

}  // namespace relievo
