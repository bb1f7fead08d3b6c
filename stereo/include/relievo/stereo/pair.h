#pragma once

#include <array>
#include <functional>
#include <optional>

#include "relievo/stereo/engine.h"
#include "relievo/stereo/priors.h"
#include "relievo/stereo/rectified_costs.h"

namespace relievo {

enum class PlanePrior { kNone, kPlanes, kPlanes3d };

// The median filter replaces a pixel's confidence with the weighted support of its neighbors, which
// underestimates the probability that the label is correct. This table maps the support to 255
// times that probability. `relievo-lab train-forest` fits the built-in one.
using ConfidenceCalibration = std::array<uint8_t, 256>;
const ConfidenceCalibration& GetConfidenceCalibration();

struct PairOptions {
  // If `max_disparity` is unset, the range is estimated from the images. Otherwise `min_disparity`
  // defaults to 0.
  std::optional<int> min_disparity;
  std::optional<int> max_disparity;
  CostKind cost = CostKind::kCensus;
  // Required for `CostKind::kLearned`: pass `DescribeForStereo` from the `nn` module.
  DescriptorFunction describe;
  // Required for `CostKind::kLearnedAccurate`: pass `&GetStereoDecisionNetwork()` from `nn`.
  const DecisionNetwork* decision_network = nullptr;
  EngineOptions engine;

  // Defaults to `kNone` for `MatchingMethod::kBlock` and `kSgm`, and to `kPlanes` otherwise.
  std::optional<PlanePrior> plane_prior;
  // Returns prior surfaces of the left image for a disparity range. Overrides `plane_prior`.
  std::function<PriorSurfaces(LabelRange)> make_prior_surfaces;

  bool should_use_right_view = true;    // Pass the right disparities to the classifier.
  bool should_filter = true;            // Apply the weighted median (not `kBlock` or `kSgm`).
  bool should_check_left_right = true;  // Invalidate pixels that fail the left-right check.
  bool should_fill_occlusions = true;   // Fill the invalidated pixels from the background.
  const ConfidenceCalibration* confidence_calibration = &GetConfidenceCalibration();
};

template <typename Backend>
struct BasicDisparities {
  // Left x minus right x, in pixels; infinite where invalid.
  Image<float, Backend> disparity;
  // For a method with a classifier, 255 times the probability that the error is at most 1 pixel.
  Image<uint8_t, Backend> confidence;
};
using Disparities = BasicDisparities<Cpu>;

// Matches a rectified pair, coarse to fine. Throws if the images are empty or differ in size, or if
// `options` are invalid.
Disparities MatchPair(const GrayImage& left, const GrayImage& right,
                      const PairOptions& options = {});

}  // namespace relievo
