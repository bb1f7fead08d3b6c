#include "sfm/targets/coded_markers.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <opencv2/aruco/dictionary.hpp>
#include <vector>

#include "relievo/core/statistics.h"

namespace relievo {
namespace {

constexpr int kMinCodeSideBits = 4, kMaxCodeSideBits = 7;

// Returns the ID of `bits`, or -1. The smaller ArUco dictionaries are prefixes of these.
int IdentifyMarkerCode(const cv::Mat& bits) {
  constexpr double kMaxCorrectionRate = 0.5;
  static const auto dictionaries = [] {
    using namespace cv::aruco;
    std::vector<cv::Ptr<Dictionary>> values;
    for (const auto name :
         {DICT_APRILTAG_16h5, DICT_APRILTAG_25h9, DICT_APRILTAG_36h11, DICT_APRILTAG_36h10,
          DICT_ARUCO_ORIGINAL, DICT_4X4_1000, DICT_5X5_1000, DICT_6X6_1000, DICT_7X7_1000})
      values.push_back(getPredefinedDictionary(name));
    return values;
  }();
  for (const auto& dictionary : dictionaries) {
    int code = 0, rotation = 0;
    if (dictionary->markerSize == bits.rows &&
        dictionary->identify(bits, code, rotation, kMaxCorrectionRate))
      return code;
  }
  return -1;
}

// Samples a quadrilateral in the coordinates of the unit square.
class MarkerSampler {
 public:
  MarkerSampler(TargetPyramid& pyramid, const Quadrilateral& corners)
      : pyramid_(pyramid),
        level_(SelectPyramidLevel(ComputeMeanSideLength(corners), 64)),
        image_from_square_(ComputeImageFromSquare(corners)) {}

  Eigen::Vector2d ToPixel(double u, double v) const {
    return (image_from_square_ * Eigen::Vector3d(u, v, 1)).hnormalized();
  }
  float Sample(double u, double v) const { return SamplePyramid(pyramid_, level_, ToPixel(u, v)); }

  // Samples the square that is `inset` inside the outline.
  std::vector<float> SampleFrame(double inset) const {
    constexpr int kSideSampleCount = 8;
    std::vector<float> values;
    for (int i = 0; i < kSideSampleCount; ++i) {
      const double t = 0.15 + 0.7 * i / (kSideSampleCount - 1);
      values.insert(values.end(), {Sample(t, inset), Sample(t, 1 - inset), Sample(inset, t),
                                   Sample(1 - inset, t)});
    }
    return values;
  }

  // Samples the centers of `side_bits` x `side_bits` cells inside a border of one cell.
  std::vector<float> SampleCells(int side_bits) const {
    std::vector<float> values;
    for (int y = 0; y < side_bits; ++y) {
      for (int x = 0; x < side_bits; ++x)
        values.push_back(Sample((x + 1.5) / (side_bits + 2), (y + 1.5) / (side_bits + 2)));
    }
    return values;
  }

 private:
  TargetPyramid& pyramid_;
  int level_;
  Eigen::Matrix3d image_from_square_;
};

struct MarkerGrayLevels {
  float black, white;
};

// Returns the gray levels if a dark border lies between a bright margin and some bright cells.
// `outlier_fraction` of the border's and of the margin's samples may contradict that.
std::optional<MarkerGrayLevels> MeasureMarkerGrayLevels(const MarkerSampler& sampler,
                                                        double outlier_fraction) {
  constexpr double kHalfCell = 0.07;
  constexpr float kMinContrast = 30;
  const std::vector<float> border = sampler.SampleFrame(kHalfCell);
  const float black = ComputeMedian(border),
              white = ComputeQuantile(sampler.SampleCells(kMaxCodeSideBits), 0.9);
  const float contrast = white - black;
  if (contrast < kMinContrast ||
      ComputeQuantile(border, 1 - outlier_fraction) > black + contrast / 2)
    return std::nullopt;
  // Each sample of the margin is compared with its neighbor, since a part may be in shadow.
  std::vector<float> steps = sampler.SampleFrame(-kHalfCell);
  for (size_t i = 0; i < steps.size(); ++i) steps[i] -= border[i];
  if (ComputeQuantile(steps, outlier_fraction) < contrast / 8 ||
      ComputeMedian(steps) < contrast / 4)
    return std::nullopt;
  return MarkerGrayLevels{black, white};
}

// Tries each grid size, and returns the ID whose cells are most clearly black or white, or -1.
int ReadMarkerCode(const MarkerSampler& sampler, const MarkerGrayLevels& levels) {
  const float threshold = (levels.black + levels.white) / 2;
  int best_code = -1;
  float best_margin = 0.6F * (levels.white - threshold);
  for (int side_bits = kMinCodeSideBits; side_bits <= kMaxCodeSideBits; ++side_bits) {
    const std::vector<float> cells = sampler.SampleCells(side_bits);
    cv::Mat bits(side_bits, side_bits, CV_8U);
    float margin = 0;
    for (size_t i = 0; i < cells.size(); ++i) {
      bits.data[i] = cells[i] > threshold ? 1 : 0;
      margin += std::abs(cells[i] - threshold) / cells.size();
    }
    if (margin < best_margin) continue;
    if (const int code = IdentifyMarkerCode(bits); code >= 0) {
      best_code = code;
      best_margin = margin;
    }
  }
  return best_code;
}

}  // namespace

std::optional<TargetDetection> DetectCodedMarker(TargetPyramid& pyramid,
                                                 const Quadrilateral& outline) {
  constexpr double kUnreadableSaliencyFactor = 0.3;
  if (!MeasureMarkerGrayLevels(MarkerSampler(pyramid, outline), 0.35)) return std::nullopt;
  const std::optional<Quadrilateral> corners = RefineQuadrilateral(pyramid, outline);
  if (!corners || std::ranges::any_of(*corners, [&](const Eigen::Vector2d& corner) {
        return ComputeBorderDistance(pyramid.GetLevel(0), corner) < 0;
      }))
    return std::nullopt;
  const MarkerSampler sampler(pyramid, *corners);
  const std::optional<MarkerGrayLevels> levels = MeasureMarkerGrayLevels(sampler, 0.07);
  if (!levels) return std::nullopt;
  TargetDetection marker{.pixel = sampler.ToPixel(0.5, 0.5),
                         .radius_px = static_cast<float>(ComputeMeanSideLength(*corners) / 2),
                         .kind = TargetKind::kCoded,
                         .code = ReadMarkerCode(sampler, *levels)};
  marker.saliency = ComputeContrastSaliency(levels->black, levels->white) *
                    ComputeSizeSaliency(marker.radius_px) *
                    (marker.code < 0 ? kUnreadableSaliencyFactor : 1);
  return marker;
}

}  // namespace relievo
