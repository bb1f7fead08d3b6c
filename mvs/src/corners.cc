#include "mvs/src/corners.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace relievo {
namespace {

// Returns an image of the size of `size_template` with the pixels `compute_pixel(x, y)`.
template <typename PixelFunction>
GrayImage GenerateImage(const GrayImage& size_template, PixelFunction compute_pixel) {
  GrayImage image(size_template.width(), size_template.height());
  const ImageSpan<float> output = image.pixels();
  Cpu::ForEachPixel(output.width, output.height,
                    [=](int x, int y) { output(x, y) = compute_pixel(x, y); });
  return image;
}

// Applies the separable binomial filter [1 4 6 4 1] / 16, whose standard deviation is 1 px.
GrayImage BlurImage(GrayImage image) {
  for (const bool is_horizontal : {true, false}) {
    const PaddedImage<float> padded(image, 2);
    const ptrdiff_t stride = is_horizontal ? 1 : padded.stride();
    image = GenerateImage(image, [stride, input = padded.pixels()](int x, int y) {
      const float* center = input.At(x, y);
      return (6 * center[0] + 4 * (center[-stride] + center[stride]) + center[-2 * stride] +
              center[2 * stride]) /
             16;
    });
  }
  return image;
}

GrayImage ComputeHarrisResponse(const GrayImage& smoothed) {
  const PaddedImage<float> padded(smoothed, 1);
  const auto compute_tensor_element = [&](ptrdiff_t stride_a, ptrdiff_t stride_b) {
    return BlurImage(GenerateImage(smoothed, [=, input = padded.pixels()](int x, int y) {
      const float* center = input.At(x, y);
      return (center[stride_a] - center[-stride_a]) * (center[stride_b] - center[-stride_b]);
    }));
  };
  const ptrdiff_t row_stride = padded.stride();
  const GrayImage tensor_xx = compute_tensor_element(1, 1);
  const GrayImage tensor_xy = compute_tensor_element(1, row_stride);
  const GrayImage tensor_yy = compute_tensor_element(row_stride, row_stride);
  return GenerateImage(smoothed, [xx = tensor_xx.pixels(), xy = tensor_xy.pixels(),
                                  yy = tensor_yy.pixels()](int x, int y) {
    const float trace = xx(x, y) + yy(x, y);
    return xx(x, y) * yy(x, y) - xy(x, y) * xy(x, y) - 0.06F * trace * trace;
  });
}

GrayImage ComputeDogResponse(const GrayImage& smoothed) {
  const GrayImage fine_image = BlurImage(smoothed), coarse_image = BlurImage(BlurImage(fine_image));
  return GenerateImage(smoothed, [fine = fine_image.pixels(), coarse = coarse_image.pixels()](
                                     int x, int y) { return std::abs(fine(x, y) - coarse(x, y)); });
}

bool IsLocalMaximum(const GrayImage& response, int x, int y) {
  for (int i = 0; i < 9; ++i) {
    if (response.AtClamped(x + i % 3 - 1, y + i / 3 - 1) > response(x, y)) return false;
  }
  return true;
}

void AppendStrongestCorners(const GrayImage& response, Corner::Type type,
                            std::vector<Corner>& corners) {
  constexpr int kCellSizePx = 32;
  for (int top = 0; top < response.height(); top += kCellSizePx) {
    for (int left = 0; left < response.width(); left += kCellSizePx) {
      std::array<std::pair<float, Corner>, 2> strongest{};  // By descending response.
      for (int y = top; y < std::min(top + kCellSizePx, response.height()); ++y) {
        for (int x = left; x < std::min(left + kCellSizePx, response.width()); ++x) {
          if (response(x, y) <= strongest[1].first || !IsLocalMaximum(response, x, y)) continue;
          strongest[1] = {response(x, y), {x, y, type}};
          if (strongest[1].first > strongest[0].first) std::swap(strongest[0], strongest[1]);
        }
      }
      for (const auto& [strength, corner] : strongest) {
        if (strength > 0) corners.push_back(corner);
      }
    }
  }
}

}  // namespace

std::vector<Corner> DetectCorners(const GrayImage& image) {
  const GrayImage smoothed = BlurImage(image);
  std::vector<Corner> corners;
  AppendStrongestCorners(ComputeHarrisResponse(smoothed), Corner::kHarris, corners);
  AppendStrongestCorners(ComputeDogResponse(smoothed), Corner::kDifferenceOfGaussians, corners);
  return corners;
}

}  // namespace relievo
