#include "relievo/align/panel_detection.h"

#include <zbar.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <opencv2/imgproc.hpp>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "relievo/core/resample.h"

namespace relievo {
namespace {

// Returns the uniform, approximately square regions that are brighter than their surroundings, in
// order of decreasing product of area and brightness.
std::vector<PanelDetection> FindPanelCandidates(const GrayImage& radiance) {
  constexpr int kMaxImageSidePx = 700, kMinPanelSidePx = 14;
  constexpr double kMaxRelativeGradient = 0.035, kMinFillRatio = 0.82, kMaxAspectRatio = 1.5,
                   kMinContrastRatio = 1.3;
  cv::Mat image(radiance.height(), radiance.width(), CV_32F, const_cast<float*>(radiance.begin()));
  int scale = 1;
  for (; std::max(image.cols, image.rows) > kMaxImageSidePx; scale *= 2)
    cv::pyrDown(image.clone(), image);
  cv::Mat blurred, gradient, labels, stats, centroids;
  cv::blur(image, blurred, {3, 3});
  cv::morphologyEx(blurred, gradient, cv::MORPH_GRADIENT, cv::Mat());
  const int label_count = cv::connectedComponentsWithStats(
      gradient < 2 * kMaxRelativeGradient * blurred, labels, stats, centroids, 4);
  std::vector<std::pair<double, PanelDetection>> scored_candidates;
  for (int label = 1; label < label_count; ++label) {
    const cv::Rect box(stats.at<int>(label, 0), stats.at<int>(label, 1), stats.at<int>(label, 2),
                       stats.at<int>(label, 3));
    const int area = stats.at<int>(label, cv::CC_STAT_AREA), margin_px = 4 + box.width / 10;
    const cv::Rect roi(box.x - margin_px, box.y - margin_px, box.width + 2 * margin_px,
                       box.height + 2 * margin_px);
    if (area < kMinPanelSidePx * kMinPanelSidePx || (roi & cv::Rect({}, image.size())) != roi)
      continue;
    const cv::Mat mask = labels(roi) == label;
    std::vector<cv::Point> points;
    cv::findNonZero(mask, points);
    const cv::Size2f size = cv::minAreaRect(points).size + cv::Size2f(1, 1);
    const auto [short_side_px, long_side_px] = std::minmax(size.width, size.height);
    const double brightness = cv::mean(image(roi), mask)[0];
    if (area < kMinFillRatio * size.area() || long_side_px > kMaxAspectRatio * short_side_px ||
        brightness < kMinContrastRatio * cv::mean(image(roi), ~mask)[0])
      continue;
    scored_candidates.emplace_back(
        area * brightness, PanelDetection{scale * Eigen::Vector2d(centroids.ptr<double>(label)),
                                          1.0 * scale * short_side_px});
  }
  std::ranges::stable_sort(scored_candidates, std::greater(),
                           [](const auto& entry) { return entry.first; });
  return scored_candidates | std::views::values | std::ranges::to<std::vector>();
}

// Returns the text of a QR code next to `panel`, or an empty string.
std::string DecodeAdjacentQrCode(const PanelDetection& panel, const GrayImage& radiance) {
  const double radius_px = 2.6 * panel.side_length_px,
               panel_radiance = ComputePanelMean(panel, radiance);
  // These sizes give about 4 px per QR module, at which ZBar is most reliable.
  for (const int crop_size_px : {800, 500}) {
    const double step_px = 2 * radius_px / crop_size_px;
    const GrayImage crop = RemapImage(
        radiance, crop_size_px, crop_size_px, [&](int y, std::span<float> xs, std::span<float> ys) {
          for (int x = 0; x < crop_size_px; ++x)
            xs[x] = static_cast<float>(panel.center_px.x() - radius_px + step_px * x);
          std::ranges::fill(ys, panel.center_px.y() - radius_px + step_px * y);
        });
    const Image<uint8_t> bytes = ToBytes(TransformImage(crop, [&](float value) {
      return std::max(0.0F, value * static_cast<float>(180 / panel_radiance));
    }));
    zbar::ImageScanner scanner;
    scanner.set_config(zbar::ZBAR_NONE, zbar::ZBAR_CFG_ENABLE, 0);
    scanner.set_config(zbar::ZBAR_QRCODE, zbar::ZBAR_CFG_ENABLE, 1);
    zbar::Image image(crop_size_px, crop_size_px, "Y800", bytes.begin(), bytes.size());
    if (scanner.scan(image) > 0) return image.symbol_begin()->get_data();
  }
  return "";
}

}  // namespace

std::optional<PanelDetection> DetectPanel(const GrayImage& radiance) {
  constexpr size_t kMaxCandidateCount = 3;
  std::vector<PanelDetection> candidates = FindPanelCandidates(radiance);
  candidates.resize(std::min(candidates.size(), kMaxCandidateCount));
  for (PanelDetection& candidate : candidates) {
    candidate.qr_code = DecodeAdjacentQrCode(candidate, radiance);
    if (!candidate.qr_code.empty()) return candidate;
  }
  return candidates.empty() ? std::nullopt : std::optional(candidates[0]);
}

double ComputePanelMean(const PanelDetection& panel, const GrayImage& image) {
  // This window lies inside the panel at any rotation.
  const auto radius_px = static_cast<int>(0.3 * panel.side_length_px);
  const Eigen::Vector2i center = panel.center_px.cast<int>();
  double sum = 0;
  for (int y = -radius_px; y <= radius_px; ++y) {
    for (int x = -radius_px; x <= radius_px; ++x)
      sum += image.AtClamped(center.x() + x, center.y() + y);
  }
  return sum / std::pow(2 * radius_px + 1, 2);
}

std::optional<double> ParseAlbedoFromQrCode(std::string_view qr_code, int wavelength_nm) {
  // The code ends with two samples, each a wavelength in nanometers (4 digits) and an albedo in
  // thousandths (3 digits).
  constexpr size_t kDigitCount = 14;
  if (!qr_code.starts_with("RP") || qr_code.substr(2, 2) < "04" || qr_code.size() < 4 + kDigitCount)
    return std::nullopt;
  const std::string digits(qr_code.substr(qr_code.size() - kDigitCount));
  if (digits.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
  const auto parse_field = [&](size_t offset, size_t length) {
    return std::stod(digits.substr(offset, length));
  };
  const double first_nm = parse_field(0, 4), second_nm = parse_field(7, 4);
  const double albedo = std::lerp(parse_field(4, 3), parse_field(11, 3),
                                  (wavelength_nm - first_nm) / (second_nm - first_nm)) /
                        1000;
  return albedo > 0 && albedo <= 1 ? std::optional(albedo) : std::nullopt;
}

}  // namespace relievo
