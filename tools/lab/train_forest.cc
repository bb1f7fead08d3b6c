#include "tools/lab/train_forest.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "relievo/core/text.h"
#include "relievo/stereo/pair.h"
#include "tools/lab/boosting.h"
#include "tools/lab/candidate_samples.h"
#include "tools/lab/training_data.h"
#include "tools/lab/weights_file.h"

namespace relievo {
namespace {

// Maps each raw confidence to the fraction of such pixels in `pairs` whose error is at most 1 px,
// smoothed over neighboring values and made monotonic.
ConfidenceCalibration CalibrateConfidence(const Forest& forest,
                                          const std::vector<TrainingPair>& pairs) {
  constexpr int kSmoothingRadius = 4;
  ConfidenceCalibration identity{};
  std::iota(identity.begin(), identity.end(), 0);
  std::array<double, 256> pixel_counts{}, inlier_counts{};
  for (const TrainingPair& pair : pairs) {
    const Disparities result = MatchPair(pair.left, pair.right,
                                         {.max_disparity = pair.max_disparity,
                                          .engine = {.forest = &forest},
                                          .confidence_calibration = &identity});
    for (size_t i = 0; i < result.disparity.size(); ++i) {
      pixel_counts[result.confidence[i]] += std::isnan(pair.disparity[i]) ? 0 : 1;
      inlier_counts[result.confidence[i]] +=
          std::abs(result.disparity[i] - pair.disparity[i]) <= 1 ? 1 : 0;
    }
  }
  ConfidenceCalibration calibration{};
  double inlier_probability = 0;
  for (int raw_confidence = 0; raw_confidence < 256; ++raw_confidence) {
    const auto sum_window = [&](const std::array<double, 256>& histogram) {
      return std::accumulate(
          histogram.begin() + std::max(0, raw_confidence - kSmoothingRadius),
          histogram.begin() + std::min(256, raw_confidence + kSmoothingRadius + 1), 0.0);
    };
    inlier_probability =
        std::max(inlier_probability, sum_window(inlier_counts) / (sum_window(pixel_counts) + 1));
    calibration[raw_confidence] = static_cast<uint8_t>(std::lround(255 * inlier_probability));
  }
  return calibration;
}

}  // namespace

void TrainForest(const Path& middlebury_directory, const Path& weights_directory) {
  const CandidateScenes scenes = LoadCandidateScenes(middlebury_directory);

  // The features depend on the forest through the coarser levels and the right view, so each round
  // collects its samples with the forest of the previous round.
  Forest forest;
  for (const int tree_count : {24, 64}) {
    forest = TrainBoostedForest(CollectCandidateSamples(scenes, forest), tree_count);
  }
  WriteForest(weights_directory / "candidates.inc", forest);
  const ConfidenceCalibration calibration =
      CalibrateConfidence(forest, ReadMiddleburyPairs(middlebury_directory));
  WriteFile(weights_directory / "confidence.inc", [&](std::ostream& stream) {
    stream << kWeightsFileHeader << JoinValues(calibration, ",") << '\n';
  });
}

}  // namespace relievo
