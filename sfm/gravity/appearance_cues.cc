#include <cmath>
#include <opencv2/imgproc.hpp>

#include "relievo/core/image_size.h"
#include "relievo/core/resample.h"
#include "relievo/sfm/gravity.h"

namespace relievo {
namespace {

// Shorter segments are mostly texture, and their direction is biased toward the pixel grid.
constexpr float kMinSegmentLengthPx = 14;

std::vector<LineSegment> DetectLineSegments(const ColorImage& image) {
  Image<uint8_t> gray = ToBytes(ToGray(image));
  std::vector<cv::Vec4f> lines;
  cv::createLineSegmentDetector()->detect(cv::Mat(gray.height(), gray.width(), CV_8U, gray.begin()),
                                          lines);
  const Eigen::Array2f size_px(image.width(), image.height());
  std::vector<LineSegment> segments;
  for (const cv::Vec4f& line : lines) {
    const Eigen::Array2f start(line[0], line[1]), end(line[2], line[3]);
    if ((end - start).matrix().norm() >= kMinSegmentLengthPx)
      segments.push_back({(start + 0.5F) / size_px, (end + 0.5F) / size_px});
  }
  return segments;
}

Eigen::Vector2f ComputeBrightnessTrend(const ColorImage& image) {
  Image<uint8_t> blue = TransformImage(image, [](Color color) { return color.b; });
  const cv::Mat pixels(blue.height(), blue.width(), CV_8U, blue.begin());
  cv::Scalar mean, stddev;
  cv::meanStdDev(pixels, mean, stddev);
  if (stddev[0] < 1) return Eigen::Vector2f::Zero();
  const cv::Moments moments = cv::moments(pixels);
  const Eigen::Array2d size_px(image.width(), image.height());
  const Eigen::Array2d covariance =
      Eigen::Array2d(moments.m10, moments.m01) / size_px.prod() - mean[0] * (size_px - 1) / 2;
  return (covariance / (stddev[0] * size_px / std::sqrt(12))).cast<float>();
}

}  // namespace

AppearanceCues DetectAppearanceCues(const ColorImage& image) {
  constexpr int kLongSidePx = 512;
  const ImageSize size = LimitLongSide({image.width(), image.height()}, kLongSidePx);
  if (std::min(size.width, size.height) < kMinSegmentLengthPx) return {};
  const ColorImage thumbnail = ResizeByArea(image, size.width, size.height);
  return {DetectLineSegments(thumbnail), ComputeBrightnessTrend(thumbnail)};
}

}  // namespace relievo
