#include "tools/lab/align_set.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <chrono>
#include <deque>

#include "relievo/align/align.h"
#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "relievo/io/photo.h"

namespace relievo {

double BenchmarkAlignment(std::span<const Path> case_directories) {
  constexpr size_t kTrainingPairCount = 4;
  if (case_directories.size() <= kTrainingPairCount) {
    throw Error("CASES has {} directories; more than {} are required", case_directories.size(),
                kTrainingPairCount);
  }
  std::deque<std::array<GrayImage, 2>> image_pairs;  // Owns the images of each `AlignmentPair`.
  const auto read_pair = [&](const Path& directory) {
    std::array<GrayImage, 2>& pair = image_pairs.emplace_back();
    ParallelFor(
        2, [&](int i) { pair[i] = ReadGrey(directory / (i == 0 ? "fixed.png" : "moving.png")); });
    return AlignmentPair{&pair[0], &pair[1]};
  };
  std::vector<AlignmentPair> training_pairs(kTrainingPairCount);
  std::ranges::transform(case_directories.first(kTrainingPairCount), training_pairs.begin(),
                         read_pair);
  const std::vector<float> descriptor_weights =
      TrainAndAlignPairs(training_pairs).descriptor_weights;
  const auto start_time = std::chrono::steady_clock::now();
  for (const Path& directory : case_directories.subspan(kTrainingPairCount)) {
    image_pairs.clear();
    const AlignmentResult alignment = AlignWithDescriptor(descriptor_weights, read_pair(directory));
    if (alignment.is_aligned) {
      WriteFile(directory / "homography.txt", [&](std::ostream& stream) {
        stream << alignment.moving_from_fixed.format(Eigen::FullPrecision) << '\n';
      });
    }
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time).count() /
         static_cast<double>(case_directories.size() - kTrainingPairCount);
}

}  // namespace relievo
