#include "mvs/src/shading_correlator.h"

#include <array>
#include <cmath>

#include "mvs/src/textureless_regions.h"

namespace relievo {
namespace {

// Interpolates `image` bilinearly at the homogeneous `point`; NaN outside the image.
float SampleHomogeneous(const GrayImage& image, const Eigen::Vector3f& point) {
  const Eigen::Vector2f pixel = point.hnormalized();
  if (!(point.z() > 0 && pixel.x() >= 0 && pixel.y() >= 0 &&
        pixel.x() < static_cast<float>(image.width() - 1) &&
        pixel.y() < static_cast<float>(image.height() - 1))) {
    return NAN;
  }
  const int x = static_cast<int>(pixel.x()), y = static_cast<int>(pixel.y());
  const float fraction_x = pixel.x() - static_cast<float>(x);
  const float fraction_y = pixel.y() - static_cast<float>(y);
  const auto interpolate_row = [&](int row) {
    return image(x, row) + fraction_x * (image(x + 1, row) - image(x, row));
  };
  return interpolate_row(y) + fraction_y * (interpolate_row(y + 1) - interpolate_row(y));
}

GrayView DownsampleToCells(const View& view, const ColorImage& image) {
  static_assert(kRegionCellSizePx == 4);
  return Downsample2x(Downsample2x(GrayView{view, ToGray(image)}));
}

}  // namespace

CellViews::CellViews(const ViewSource& view_source, int reference_index,
                     const ColorImage& reference_image, std::span<const int> source_indices)
    : reference(DownsampleToCells(view_source.GetViews()[reference_index], reference_image)) {
  for (const int index : source_indices) {
    sources.push_back(
        DownsampleToCells(view_source.GetViews()[index], view_source.ReadColorImage(index)));
  }
}

// Returns the discrete Laplacian of `get_intensity(index)` at each cell. It is 0 where an input is
// missing.
template <typename IntensityFunction>
Eigen::ArrayXf ShadingCorrelator::ComputeHighPass(IntensityFunction get_intensity) const {
  constexpr int kRadius = kHighPassRadiusCells;
  const Eigen::Vector2i origin = bounds_.min().array() - kRadius;
  Image<float> intensity(bounds_.sizes().x() + 2 * kRadius + 1,
                         bounds_.sizes().y() + 2 * kRadius + 1, NAN);
  Eigen::ArrayXf high_pass(cells_.size());
  for (int i = 0; i < high_pass.size(); ++i)
    intensity(cells_[i].x() - origin.x(), cells_[i].y() - origin.y()) = get_intensity(i);
  for (int i = 0; i < high_pass.size(); ++i) {
    const int x = cells_[i].x() - origin.x(), y = cells_[i].y() - origin.y();
    const float laplacian =
        intensity(x, y) - (intensity(x - kRadius, y) + intensity(x + kRadius, y) +
                           intensity(x, y - kRadius) + intensity(x, y + kRadius)) /
                              4;
    high_pass[i] = std::abs(laplacian) < max_contrast_ ? laplacian : 0;
  }
  return high_pass;
}

ShadingCorrelator::ShadingCorrelator(const CellViews& views, std::span<const Eigen::Vector2i> cells,
                                     float max_contrast)
    : views_(views), cells_(cells), max_contrast_(max_contrast) {
  for (const Eigen::Vector2i& cell : cells_) bounds_.extend(cell);
  reference_high_pass_ =
      ComputeHighPass([&](int i) { return views.reference.image(cells_[i].x(), cells_[i].y()); });
}

Eigen::ArrayXf ShadingCorrelator::ComputeCorrelations(const Eigen::ArrayXf& inverse_depths) const {
  Eigen::ArrayXf source_sum = Eigen::ArrayXf::Zero(reference_high_pass_.size());
  for (const GrayView& source : views_.sources) {
    const PixelTransfer transfer(views_.reference.view, source.view);
    source_sum += ComputeHighPass([&](int i) {
      const Eigen::Vector2f cell = cells_[i].cast<float>();
      return SampleHomogeneous(source.image, transfer(cell.x(), cell.y(), inverse_depths[i]));
    });
  }
  return reference_high_pass_ * source_sum;
}

ShadingCorrelator::Evidence ShadingCorrelator::ComputeEvidence(const Eigen::ArrayXf& inverse_depths,
                                                               float inverse_depth_step) const {
  const float offset = kHighPassRadiusCells * kRegionCellSizePx * inverse_depth_step;
  const Eigen::ArrayXf zeros = Eigen::ArrayXf::Zero(inverse_depths.size());
  Eigen::ArrayXf static_sum = zeros;
  for (const GrayView& source : views_.sources) {
    static_sum += ComputeHighPass(
        [&](int i) { return source.image.AtClamped(cells_[i].x(), cells_[i].y()); });
  }
  return {ComputeCorrelations(inverse_depths) - (ComputeCorrelations(inverse_depths + offset) +
                                                 ComputeCorrelations(inverse_depths - offset)) /
                                                    2,
          ComputeCorrelations(zeros), reference_high_pass_ * static_sum};
}

Eigen::ArrayX<bool> ShadingCorrelator::FindConfirmedCells(const Eigen::ArrayXf& inverse_depths,
                                                          float inverse_depth_step) const {
  constexpr int kBlockSizeCells = 8;
  constexpr float kMinZScore = 5;
  const auto [peak_height, infinity_correlation, static_correlation] =
      ComputeEvidence(inverse_depths, inverse_depth_step);
  const auto get_block = [&](int i) -> Eigen::Vector2i {
    return (cells_[i] - bounds_.min()) / kBlockSizeCells;
  };
  // Sums of: peak height, its square, and the correlations of the two alternatives.
  Image<std::array<float, 4>> block_sums(bounds_.sizes().x() / kBlockSizeCells + 1,
                                         bounds_.sizes().y() / kBlockSizeCells + 1, {});
  for (int i = 0; i < peak_height.size(); ++i) {
    Eigen::Array4f::Map(block_sums(get_block(i).x(), get_block(i).y()).data()) +=
        Eigen::Array4f(peak_height[i], peak_height[i] * peak_height[i], infinity_correlation[i],
                       static_correlation[i]);
  }
  Image<bool> is_confirmed(block_sums.width(), block_sums.height());
  Cpu::ForEachPixel(block_sums.width(), block_sums.height(), [&](int x, int y) {
    Eigen::Array4f sum = Eigen::Array4f::Zero();
    for (int i = 0; i < 9; ++i) {
      if (block_sums.Contains(x + i % 3 - 1, y + i / 3 - 1))
        sum += Eigen::Array4f::Map(block_sums(x + i % 3 - 1, y + i / 3 - 1).data());
    }
    is_confirmed(x, y) =
        sum[0] > kMinZScore * std::sqrt(sum[1]) && sum[0] > 2 * std::max(sum[2], sum[3]);
  });
  return Eigen::ArrayX<bool>::NullaryExpr(peak_height.size(), [&](Eigen::Index i) {
    const Eigen::Vector2i block = get_block(static_cast<int>(i));
    return is_confirmed(block.x(), block.y());
  });
}

}  // namespace relievo
