#include "align/registration/orientation_descriptor.h"

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <vector>

#include "align/registration/gaussian_blur.h"
#include "relievo/core/parallel.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

auto MapPixels(Image<float>& image) {
  return Eigen::ArrayXf::Map(image.begin(), static_cast<Eigen::Index>(image.size()));
}

// Central differences. All three images are 0 where the gradient is undefined.
struct ImageGradients {
  explicit ImageGradients(const GrayImage& image)
      : dx(image.width(), image.height(), 0), dy(dx), valid_mask(dx) {
    for (int y = 1; y + 1 < image.height(); ++y) {
      for (int x = 1; x + 1 < image.width(); ++x) {
        const float horizontal = image(x + 1, y) - image(x - 1, y),
                    vertical = image(x, y + 1) - image(x, y - 1);
        if (!std::isfinite(horizontal + vertical)) continue;
        dx(x, y) = horizontal;
        dy(x, y) = vertical;
        valid_mask(x, y) = 1;
      }
    }
  }

  Image<float> dx, dy, valid_mask;
};

// Returns the median of a sample of the nonzero `values`.
float EstimatePositiveMedian(const Image<float>& values) {
  std::vector<float> samples = {1e-12F};
  for (size_t i = 0; i < values.size(); i += 11) {
    if (values[i] > 0) samples.push_back(values[i]);
  }
  return ComputeMedian(std::move(samples));
}

}  // namespace

DescriptorMap ComputeOrientationDescriptors(const GrayImage& image, int margin_px) {
  constexpr double kNoiseStddevPx = 1, kContrastStddevPx = 2, kMeanStddevPx = 4;
  // Limits the amplification of noise in flat regions, relative to the median squared gradient.
  constexpr float kNoiseEnergyRatio = 0.25F;
  const int width = image.width(), height = image.height();
  ImageGradients gradients(ApplyGaussianBlur(image, kNoiseStddevPx));
  const auto dx = MapPixels(gradients.dx), dy = MapPixels(gradients.dy),
             valid_mask = MapPixels(gradients.valid_mask);
  Image<float> energy(width, height);
  MapPixels(energy) = dx.square() + dy.square();
  Image<float> local_energy = ApplyGaussianBlur(energy, kContrastStddevPx);
  const Eigen::ArrayXf scale =
      ((MapPixels(local_energy) + kNoiseEnergyRatio * EstimatePositiveMedian(energy)).sqrt() *
           MapPixels(energy).sqrt() +
       1e-20F)
          .inverse();
  // With m the normalized magnitude and a the angle, the channels are m, m cos 2a and m sin 2a.
  std::array<Image<float>, 3> channels;
  channels.fill({width, height});
  MapPixels(channels[0]) = scale * MapPixels(energy);
  MapPixels(channels[1]) = scale * (dx.square() - dy.square());
  MapPixels(channels[2]) = scale * 2 * dx * dy;
  // Without the local mean, extended edges and textures would correlate at every shift.
  Image<float> valid_fraction = ApplyGaussianBlur(gradients.valid_mask, kMeanStddevPx);
  DescriptorMap descriptors(channels.size());
  ParallelFor(static_cast<int>(channels.size()), [&](int i) {
    Image<float> local_sum = ApplyGaussianBlur(channels[i], kMeanStddevPx);
    MapPixels(channels[i]) -=
        valid_mask * MapPixels(local_sum) / MapPixels(valid_fraction).max(1e-6F);
    descriptors[i] = PaddedImage<float>(channels[i], margin_px + kDescriptorVectorMarginPx, 0);
  });
  return descriptors;
}

}  // namespace relievo
