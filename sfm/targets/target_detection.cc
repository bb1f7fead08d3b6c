#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "relievo/sfm/targets.h"
#include "sfm/targets/coded_markers.h"
#include "sfm/targets/radial_targets.h"
#include "sfm/targets/ring_response.h"
#include "sfm/targets/target_lattices.h"

namespace relievo {
namespace {

void AppendCodedMarkers(TargetPyramid& pyramid, int level, const Image<uint8_t>& level_image,
                        int min_contrast, std::vector<TargetDetection>& targets) {
  for (Quadrilateral outline : FindDarkQuadrilaterals(level_image, min_contrast)) {
    for (Eigen::Vector2d& corner : outline) corner *= 1 << level;
    if (const std::optional<TargetDetection> marker = DetectCodedMarker(pyramid, outline))
      targets.push_back(*marker);
  }
}

// Removes repeated detections from other pyramid levels, and the corners among a marker's cells.
// Unless `should_ignore_kind` is set, a pattern may remain as both a checker and a cross.
std::vector<TargetDetection> SuppressDuplicateTargets(std::vector<TargetDetection> targets,
                                                      bool should_ignore_kind) {
  std::ranges::stable_sort(targets, std::greater(), [](const TargetDetection& target) {
    // At a coarse level, a board also looks like a cross.
    return std::pair(target.code >= 0,
                     target.saliency * (target.kind == TargetKind::kBoard ? 2 : 1));
  });
  std::vector<TargetDetection> kept;
  for (const TargetDetection& target : targets) {
    const auto is_duplicate = [&](const TargetDetection& other) {
      const bool is_coded = other.kind == TargetKind::kCoded;
      const double radius_px =
          is_coded ? other.radius_px : std::min(other.radius_px, target.radius_px) / 2;
      return (other.pixel - target.pixel).squaredNorm() < radius_px * radius_px &&
             (is_coded || should_ignore_kind || other.kind == target.kind);
    };
    if (std::ranges::none_of(kept, is_duplicate)) kept.push_back(target);
  }
  return kept;
}

// Removes the parts of a larger target, such as a quadrant of a cross with a number in it.
std::vector<TargetDetection> RemoveNestedTargets(const std::vector<TargetDetection>& targets) {
  std::vector<TargetDetection> kept;
  for (const TargetDetection& part : targets) {
    const auto contains_part = [&](const TargetDetection& whole) {
      return whole.radius_px > 1.5 * part.radius_px && whole.radius_px < 4 * part.radius_px &&
             whole.saliency > part.saliency / 2 &&
             (whole.pixel - part.pixel).norm() < whole.radius_px;
    };
    if (std::ranges::none_of(targets, contains_part)) kept.push_back(part);
  }
  return kept;
}

void KeepMostSalientTargets(size_t max_count, std::vector<TargetDetection>& targets) {
  std::ranges::stable_sort(targets, std::greater(), &TargetDetection::saliency);
  targets.resize(std::min(targets.size(), max_count));
}

// `expected` is in the coordinates of `pyramid`.
std::optional<TargetDetection> RedetectCodedMarker(TargetPyramid& pyramid,
                                                   const TargetDetection& expected) {
  const int level = SelectPyramidLevel(expected.radius_px, 32);
  const Image<uint8_t> level_image = ToBytes(pyramid.GetLevel(level));
  std::vector<TargetDetection> markers;
  // A high threshold separates the border from dark ground, and a low one closes a blurred border.
  for (const int min_contrast : {0, 7, 15, 30})
    AppendCodedMarkers(pyramid, level, level_image, min_contrast, markers);
  std::erase_if(markers, [&](const TargetDetection& marker) {
    return std::abs(std::log2(marker.radius_px / expected.radius_px)) > 0.6;
  });
  if (markers.empty()) return std::nullopt;
  return std::ranges::min(markers, {}, [&](const TargetDetection& marker) {
    return (marker.pixel - expected.pixel).norm();
  });
}

std::optional<TargetDetection> RedetectCodedMarkerInCrop(const GrayImage& image,
                                                         TargetDetection expected) {
  const int half_size = static_cast<int>(2.5 * expected.radius_px) + 12;
  const Eigen::Array2i center = expected.pixel.cast<int>(), size(image.width(), image.height());
  const Eigen::Array2i begin = (center - half_size).max(0), end = (center + half_size).min(size);
  GrayImage crop(end.x() - begin.x(), end.y() - begin.y());
  for (int y = 0; y < crop.height(); ++y)
    std::copy_n(&image(begin.x(), begin.y() + y), crop.width(), crop.Row(y));
  TargetPyramid pyramid(crop);
  expected.pixel -= begin.cast<double>().matrix();
  std::optional<TargetDetection> marker = RedetectCodedMarker(pyramid, expected);
  if (marker) marker->pixel += begin.cast<double>().matrix();
  return marker;
}

}  // namespace

std::vector<TargetDetection> DetectTargets(const GrayImage& image) {
  // The coarsest ring has a radius of 96 pixels.
  constexpr int kLevelCount = 6, kMinLevelSizePx = 16, kMinOutlineContrast = 15;
  constexpr size_t kMaxUnmergedCount = 4000, kMaxCandidateCount = 128;
  TargetPyramid pyramid(image);
  std::vector<TargetDetection> targets;
  for (int level = 0; level < kLevelCount; ++level) {
    if (std::min(image.width(), image.height()) >> level < kMinLevelSizePx) break;
    const Image<uint8_t> level_image = ToBytes(pyramid.GetLevel(level));
    for (const Eigen::Vector2i& seed : FindRingResponsePeaks(level_image)) {
      if (const std::optional<TargetDetection> target = DetectRadialTarget(pyramid, level, seed))
        targets.push_back(*target);
    }
    // An outline is found over a wide range of scales.
    if (level % 2 == 0)
      AppendCodedMarkers(pyramid, level, level_image, kMinOutlineContrast, targets);
  }
  KeepMostSalientTargets(kMaxUnmergedCount, targets);
  targets = MergeTargetLattices(
      pyramid, SuppressDuplicateTargets(std::move(targets), /*should_ignore_kind=*/false));
  targets = SuppressDuplicateTargets(std::move(targets), /*should_ignore_kind=*/true);
  KeepMostSalientTargets(kMaxCandidateCount, targets);
  targets = RemoveNestedTargets(targets);
  for (TargetDetection& target : targets) {
    if (target.kind != TargetKind::kCoded) RefineTargetCenter(pyramid, target);
  }
  return targets;
}

std::optional<TargetDetection> RedetectTarget(const GrayImage& image,
                                              const TargetPrediction& prediction) {
  const TargetDetection& expected = prediction.target;
  if (ComputeBorderDistance(image, expected.pixel) < 1) return std::nullopt;
  TargetPyramid pyramid(image);
  std::optional<TargetDetection> target = expected.kind == TargetKind::kCoded
                                              ? RedetectCodedMarkerInCrop(image, expected)
                                              : RedetectSymmetricTarget(pyramid, expected);
  if (target && (target->pixel - expected.pixel).norm() > prediction.tolerance_px) target.reset();
  return target;
}

}  // namespace relievo
