#include <array>
#include <filesystem>
#include <map>
#include <print>

#include "relievo/io/pfm.h"
#include "relievo/io/photo.h"
#include "relievo/nn/stereo_descriptor.h"
#include "tests/support/files.h"
#include "tests/support/stereo_pair.h"

// Tests of `MatchPair` that depend on `nn` or `io`, which the GPU test program does not link.

namespace relievo {
namespace {

TEST(MatchPair, RecoversTwoPlanesWithEveryCostAndMethod) {
  const StereoPair pair = MakeTwoPlanePair(200, 120, 4, 12);
  for (const CostKind cost :
       {CostKind::kCensus, CostKind::kNcc, CostKind::kSad, CostKind::kSsd, CostKind::kLearned}) {
    for (const MatchingMethod method :
         {MatchingMethod::kForest, MatchingMethod::kSgm, MatchingMethod::kBlock,
          MatchingMethod::kGraphCut, MatchingMethod::kSvm, MatchingMethod::kMlp}) {
      EXPECT_LT(pair.ComputeBadPixelRatio({.max_disparity = 60,
                                           .cost = cost,
                                           .describe = DescribeForStereo,
                                           .engine = {.method = method}}),
                method == MatchingMethod::kBlock ? 0.08 : 0.03)
          << "cost " << static_cast<int>(cost) << ", method " << static_cast<int>(method);
    }
  }
}

TEST(MatchPair, ConfidenceIsCalibratedOnRealPairs) {
  const Path data_directory = FindTestData("stereo");
  if (data_directory.empty()) GTEST_SKIP() << "the stereo test data is not installed";
  struct ConfidenceBin {
    double pixel_count = 0, confidence_sum = 0, inlier_count = 0;
  };
  std::map<std::string, std::array<ConfidenceBin, 10>> histograms;  // By dataset.
  for (const char* dataset : {"middlebury2014", "eth3d", "kitti2015"}) {
    for (const auto& entry : std::filesystem::directory_iterator(data_directory / dataset)) {
      const Path& directory = entry.path();
      const bool is_kitti = exists(directory / "image_2.png");
      const Image<float> true_disparity =
          is_kitti
              ? TransformImage(ReadGrey(directory / "disp_noc_0.png"),
                               [](float value) { return value > 0 ? value * 257 / 256 : INFINITY; })
              : ReadPfm(directory / "disp0GT.pfm");
      const Disparities result =
          MatchPair(ReadGrey(directory / (is_kitti ? "image_2.png" : "im0.png")),
                    ReadGrey(directory / (is_kitti ? "image_3.png" : "im1.png")));
      for (auto* histogram : std::array{&histograms[dataset], &histograms["all"]}) {
        for (size_t i = 0; i < true_disparity.size(); ++i) {
          if (!std::isfinite(true_disparity[i])) continue;
          ConfidenceBin& bin = (*histogram)[result.confidence[i] * 10 / 256];
          ++bin.pixel_count;
          bin.confidence_sum += result.confidence[i] / 255.0;
          bin.inlier_count += std::abs(result.disparity[i] - true_disparity[i]) <= 1 ? 1 : 0;
        }
      }
    }
  }
  // Prints the reliability diagram as "mean confidence>inlier ratio" per bin.
  for (const auto& [dataset, histogram] : histograms) {
    std::print("{:>15}:", dataset);
    for (const ConfidenceBin& bin : histogram) {
      std::print(" {:.2f}>{:.2f}", bin.confidence_sum / bin.pixel_count,
                 bin.inlier_count / bin.pixel_count);
    }
    std::print("\n");
  }
  for (const ConfidenceBin& bin : histograms["all"])
    EXPECT_LE(std::abs(bin.inlier_count - bin.confidence_sum), 0.1 * bin.pixel_count);
}

}  // namespace
}  // namespace relievo
