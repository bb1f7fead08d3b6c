#include "relievo/align/training_captures.h"

#include <algorithm>
#include <utility>

namespace relievo {

std::vector<const Capture*> SelectTrainingCaptures(const MultispectralDataset& dataset) {
  constexpr size_t kTargetPairCount = 8, kMaxCaptureCount = 4;
  const auto get_priority = [](const Capture& capture) {
    return std::pair(!capture.has_panel, capture.images.size());
  };
  const auto max_priority =
      get_priority(*std::ranges::max_element(dataset.captures, {}, get_priority));
  std::vector<const Capture*> candidates, training_captures;
  for (const Capture& capture : dataset.captures) {
    if (get_priority(capture) == max_priority) candidates.push_back(&capture);
  }
  const size_t pairs_per_capture = std::max<size_t>(1, max_priority.second - 1);
  const size_t capture_count =
      std::min({candidates.size(), kMaxCaptureCount,
                std::max<size_t>(2, kTargetPairCount / pairs_per_capture)});
  training_captures.reserve(capture_count);
  for (size_t i = 0; i < capture_count; ++i)
    training_captures.push_back(candidates[(2 * i + 1) * candidates.size() / (2 * capture_count)]);
  return training_captures;
}

}  // namespace relievo
