#pragma once

#include <cmath>

#include "relievo/stereo/pair.h"
#include "tests/support/support.h"

namespace relievo {

// A rectified pair with ground truth.
struct StereoPair {
  GrayImage left;
  GrayImage right;
  Image<float> true_disparity;

  // Matches the pair and returns the fraction of pixels with an error above `tolerance_px`.
  double ComputeBadPixelRatio(const PairOptions& options, float tolerance_px = 1) const {
    const Image<float> disparity = MatchPair(left, right, options).disparity;
    return 1 - ComputePixelFraction(left.width(), left.height(), 0, [&](int x, int y) {
             return std::abs(disparity(x, y) - true_disparity(x, y)) <= tolerance_px;
           });
  }
};

// Returns a pair of two fronto-parallel textured planes: a central rectangle and a background.
inline StereoPair MakeTwoPlanePair(int width, int height, int background_disparity,
                                   int foreground_disparity) {
  const GrayImage background = MakeRandomTexture(3 * width, height, 1);
  const GrayImage foreground = MakeRandomTexture(3 * width, height, 2);
  const auto is_foreground = [&](int x, int y) {
    return std::abs(x - width / 2) < width / 6 && std::abs(y - height / 2) < height / 4;
  };
  StereoPair pair{{width, height}, {width, height}, {width, height}};
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      pair.left(x, y) = (is_foreground(x, y) ? foreground : background)(width + x, y);
      pair.right(x, y) = is_foreground(x + foreground_disparity, y)
                             ? foreground(width + x + foreground_disparity, y)
                             : background(width + x + background_disparity, y);
      pair.true_disparity(x, y) =
          static_cast<float>(is_foreground(x, y) ? foreground_disparity : background_disparity);
    }
  }
  return pair;
}

}  // namespace relievo
