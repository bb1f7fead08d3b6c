#include "geo/raster/ortho_inpainting.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "relievo/fusion/color_vector.h"

namespace relievo {
namespace {

// `decode(pixel)` returns the pixel's value, or nullopt for no data, and `encode` is its inverse.
template <typename T, typename Decode, typename Encode>
void InpaintCells(const DsmWindow& window, std::span<const Eigen::Vector2i> cells, Image<T>& tile,
                  Decode decode, Encode encode) {
  constexpr int kDirectionCount = 16, kMaxDistanceCells = 96;
  // A surface at another height, usually the occluder, counts only if there is no other.
  constexpr float kMaxStepCells = 16, kOtherSurfaceWeight = 1e-4F;
  const int pixels_per_cell = tile.width() / window.tile_box.sizes().x();
  const auto max_step_m = static_cast<float>(kMaxStepCells * window.grid.cell_size.x());
  const auto get_pixel = [&](const Eigen::Vector2i& cell) -> Eigen::Vector2i {
    return (cell - window.tile_box.min()) * pixels_per_cell;
  };
  std::vector<Eigen::Vector2f> directions;
  for (int i = 0; i < kDirectionCount; ++i) {
    const float angle_rad = 2 * std::numbers::pi_v<float> * static_cast<float>(i) / kDirectionCount;
    directions.emplace_back(std::cos(angle_rad), std::sin(angle_rad));
  }
  std::vector<T> values;
  for (const Eigen::Vector2i& cell : cells) {
    ColorVector sum = ColorVector::Zero();
    float weight_sum = 0;
    for (const Eigen::Vector2f& direction : directions) {
      for (int distance = 1; distance < kMaxDistanceCells; distance += 1 + distance / 8) {
        const Eigen::Vector2i source_cell =
            ((cell.cast<float>() + distance * direction).array() + 0.5F).cast<int>();
        const Eigen::Vector2i pixel = get_pixel(source_cell);
        if (!tile.Contains(pixel.x(), pixel.y())) break;
        const std::optional<ColorVector> value = decode(tile(pixel.x(), pixel.y()));
        if (!value) continue;
        const float step_m =
            window.heights(source_cell.x(), source_cell.y()) - window.heights(cell.x(), cell.y());
        const float weight = (std::abs(step_m) < max_step_m ? 1 : kOtherSurfaceWeight) / distance;
        sum += weight * *value;
        weight_sum += weight;
        break;
      }
    }
    const Eigen::Vector2i pixel = get_pixel(cell);
    values.push_back(weight_sum > 0 ? encode(sum / weight_sum) : tile(pixel.x(), pixel.y()));
  }
  for (size_t i = 0; i < cells.size(); ++i) {
    const Eigen::Vector2i pixel = get_pixel(cells[i]);
    for (int row = 0; row < pixels_per_cell; ++row)
      std::fill_n(&tile(pixel.x(), pixel.y() + row), pixels_per_cell, values[i]);
  }
}

}  // namespace

void InpaintOccludedCells(const DsmWindow& window, std::span<const Eigen::Vector2i> occluded_cells,
                          ColorImage& tile) {
  const auto decode = [](Color color) {
    return color.padding == 0 ? std::nullopt : std::optional(ToColorVector(color));
  };
  InpaintCells(window, occluded_cells, tile, decode, ToColor);
}

void InpaintOccludedCells(const DsmWindow& window, std::span<const Eigen::Vector2i> occluded_cells,
                          GrayImage& tile) {
  const auto decode = [](float value) {
    return std::isnan(value) ? std::nullopt : std::optional(ColorVector(value, 0, 0, 0));
  };
  InpaintCells(window, occluded_cells, tile, decode,
               [](const ColorVector& value) { return value[0]; });
}

}  // namespace relievo
