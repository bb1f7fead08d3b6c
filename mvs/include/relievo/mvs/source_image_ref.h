#pragma once

#include <array>
#include <cstdint>

#include "relievo/core/image_span.h"

namespace relievo {

// A `PixelTransfer` without Eigen types, so that a kernel can take it by value.
struct KernelPixelTransfer {
  struct Matrix {
    std::array<float, 9> elements;  // Row-major.

    constexpr float operator()(int row, int column) const { return elements[3 * row + column]; }
  };

  template <typename EigenTransfer>
  static KernelPixelTransfer FromEigen(const EigenTransfer& transfer) {
    KernelPixelTransfer copy{};
    for (int i = 0; i < 9; ++i)
      copy.infinite_homography.elements[i] = transfer.infinite_homography(i / 3, i % 3);
    for (int i = 0; i < 3; ++i) copy.epipole[i] = transfer.epipole[i];
    return copy;
  }

  Matrix infinite_homography;
  std::array<float, 3> epipole;
};

// A non-owning form of `SourceImage` that a kernel can take by value.
struct SourceImageRef {
  KernelPixelTransfer transfer;
  ImageSpan<const int32_t> quads;
  float inverse_depth_step;
};

}  // namespace relievo
