#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <span>
#include <vector>

#include "align/registration/descriptor_network.h"
#include "relievo/core/image.h"

namespace relievo {

// A sensor's image after warping by its homography, so that only parallax remains.
struct WarpedSensorImage {
  GrayImage image;
  Eigen::Vector2d baseline;  // Its length is at most 1.
};

// Both members are on the pixel grid of the reference image.
struct ParallaxMap {
  Image<float> parallax_px;
  std::vector<Image<uint8_t>> occlusion_masks;  // One per sensor; 1 marks an occluded pixel.
};

// Estimates dense parallax by a plane sweep over all `sensors` jointly. The sweep covers
// [`min_parallax_px`, `max_parallax_px`] plus a margin.
ParallaxMap EstimateParallaxMap(const DescriptorNetwork& network, const GrayImage& reference,
                                std::span<const WarpedSensorImage> sensors, double min_parallax_px,
                                double max_parallax_px);

}  // namespace relievo
