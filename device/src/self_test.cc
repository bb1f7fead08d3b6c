#include <cmath>
#include <format>
#include <vector>

#include "device/src/gpu_backend.h"
#include "device/src/gpu_error.h"
#include "relievo/core/hash.h"

namespace relievo {
namespace {

constexpr int kTestWidthPx = 80;
constexpr int kTestHeightPx = 40;
constexpr int kTestFocalLengthPx = 80;

// Renders two textured fronto-parallel planes from a camera at x = `camera_x` baselines.
GrayImage RenderTestScene(int camera_x) {
  GrayImage image(kTestWidthPx, kTestHeightPx);
  for (int y = 0; y < kTestHeightPx; ++y) {
    for (int x = 0; x < kTestWidthPx; ++x) {
      const int texel_index = 1000 * y + x + camera_x * (y < kTestHeightPx / 2 ? 5 : 9);
      image(x, y) =
          static_cast<float>(HashUint32(texel_index) % 128 + HashUint32(texel_index + 1) % 128);
    }
  }
  return image;
}

bool AreImagesConsistent(const Image<float>& expected, const Image<float>& actual) {
  constexpr float kRelativeTolerance = 0.002F;
  size_t inlier_count = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    inlier_count +=
        std::abs(expected[i] - actual[i]) <= kRelativeTolerance * std::abs(expected[i]) ? 1 : 0;
  }
  return inlier_count >= expected.size() * 95 / 100;
}

}  // namespace

void RunGpuSelfTest(StereoBackend& cpu_backend, StereoBackend& gpu_backend) {
  PairOptions options;
  options.max_disparity = 15;
  std::vector<LazyGrayView> views;
  for (const int camera_x : {0, 1}) {
    views.push_back({{{kTestWidthPx, kTestHeightPx, kTestFocalLengthPx, kTestFocalLengthPx,
                       kTestWidthPx / 2.0, kTestHeightPx / 2.0},
                      {.translation = {-1.0 * camera_x, 0, 0}}},
                     std::format("self-test {}", camera_x),
                     [camera_x] { return RenderTestScene(camera_x); }});
  }
  const auto compute_disparity = [&](StereoBackend& backend) {
    return backend.MatchPair(RenderTestScene(0), RenderTestScene(1), options).disparity;
  };
  const auto compute_depth = [&](StereoBackend& backend) {
    return backend.EstimateDepth(views, {0.1F, 0.2F}, {}).depth;
  };
  if (!AreImagesConsistent(compute_disparity(cpu_backend), compute_disparity(gpu_backend)) ||
      !AreImagesConsistent(compute_depth(cpu_backend), compute_depth(gpu_backend))) {
    throw GpuError("{} failed the self-test: its results on a test scene differ from the CPU's",
                   gpu_backend.GetName());
  }
}

}  // namespace relievo
