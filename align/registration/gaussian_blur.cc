#include "align/registration/gaussian_blur.h"

#include <cmath>
#include <opencv2/imgproc.hpp>

namespace relievo {

Image<float> ApplyGaussianBlur(const Image<float>& image, double stddev_px) {
  const int kernel_size = 2 * static_cast<int>(std::ceil(2.5 * stddev_px)) + 1;
  Image<float> blurred(image.width(), image.height());
  const cv::Mat source(image.height(), image.width(), CV_32F, const_cast<float*>(image.begin()));
  cv::GaussianBlur(source, cv::Mat(source.size(), CV_32F, blurred.begin()),
                   {kernel_size, kernel_size}, stddev_px);
  return blurred;
}

}  // namespace relievo
