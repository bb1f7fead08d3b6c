#include "relievo/device/stereo_backend.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <future>
#include <print>
#include <string>
#include <vector>

#include "device/cuda/image_cache.h"
#include "tests/device/on_gpu.h"
#include "tests/support/geometry.h"

namespace relievo {
namespace {

const Eigen::Vector3d kSceneCenter(0, 0, 0.6);

// Intensities are rounded to integers, which downsample exactly, so that the census transform is
// identical on both backends.
std::array<GrayImage, 2> RenderRectifiedPair(int width, int height) {
  const SyntheticScene scene({.seed = 5, .is_indoor = true});
  Pose cam_from_world = LookAt({0, -6, 2}, kSceneCenter);
  const auto render_image = [&] {
    return TransformImage(RenderView(scene, cam_from_world, width, height).gray_view.image,
                          [](float value) { return std::round(value); });
  };
  GrayImage left = render_image();
  cam_from_world.translation.x() -= 0.5;
  return {std::move(left), render_image()};
}

// A stub for the learned descriptor: the signs of the differences to six neighbors. Its norm
// slightly exceeds `kDescriptorNorm`.
DenseDescriptors ComputeSignDescriptors(const GrayImage& image) {
  DenseDescriptors channels;
  for (const auto& [dx, dy] : {std::pair(1, 0), {0, 1}, {-1, 0}, {0, -1}, {2, 1}, {-1, 2}}) {
    Image<int8_t> channel(image.width(), image.height());
    for (int y = 0; y < image.height(); ++y) {
      for (int x = 0; x < image.width(); ++x) {
        channel(x, y) = image.AtClamped(x + dx, y + dy) > image(x, y) ? 52 : -52;
      }
    }
    channels.emplace_back(channel, kDescriptorMarginPx);
  }
  return channels;
}

TEST_F(OnGpu, MatchPairIsIdenticalToCpuWithIntegerCosts) {
  const auto [left, right] =
      is_emulated() ? RenderRectifiedPair(131, 77) : RenderRectifiedPair(651, 403);
  const auto make_ramp_surface = [&image = left](LabelRange) {
    Image<float> surface(image.width(), image.height());
    for (size_t i = 0; i < surface.size(); ++i) surface[i] = 0.1F * i / image.width();
    return PriorSurfaces{surface};
  };
  const int max_disparity = left.width() / 4;
  const std::vector<PairOptions> cases = {
      {},
      {.max_disparity = max_disparity, .engine = {MatchingMethod::kSgm, 4}},
      {.min_disparity = -9,
       .max_disparity = max_disparity,
       .plane_prior = PlanePrior::kPlanes3d,
       .should_fill_occlusions = false},
      {.max_disparity = max_disparity,
       .make_prior_surfaces = make_ramp_surface,
       .should_use_right_view = false,
       .should_check_left_right = false},
      {.max_disparity = max_disparity,
       .cost = CostKind::kLearned,
       .describe = ComputeSignDescriptors}};
  for (const PairOptions& options : cases) {
    SCOPED_TRACE(&options - cases.data());
    const Disparities expected = MatchPair(left, right, options);
    const Disparities actual = gpu_backend->MatchPair(left, right, options);
    EXPECT_TRUE(AreImagesIdentical(expected.disparity, actual.disparity));
    EXPECT_TRUE(AreImagesIdentical(expected.confidence, actual.confidence));
  }
}

TEST_F(OnGpu, MatchPairAgreesWithCpuWithWindowCosts) {
  const auto [left, right] =
      is_emulated() ? RenderRectifiedPair(101, 67) : RenderRectifiedPair(651, 403);
  for (const CostKind cost : {CostKind::kNcc, CostKind::kSad, CostKind::kSsd}) {
    const PairOptions options{.max_disparity = left.width() / 4, .cost = cost};
    const Image<float> expected = MatchPair(left, right, options).disparity;
    const Image<float> actual = gpu_backend->MatchPair(left, right, options).disparity;
    const auto is_close = [&](int x, int y) {
      return std::abs(expected(x, y) - actual(x, y)) < 0.25;
    };
    EXPECT_GT(ComputePixelFraction(left.width(), left.height(), 0, is_close), 0.97);
  }
}

constexpr InverseDepthRange kSceneInverseDepthRange{0.15F, 0.6F};

struct ConcurrentDepthResults {
  std::vector<GrayView> views;
  std::vector<DepthMap> depth_maps;  // One per task.
  int image_load_count = 0;
};

// Renders three views, and runs one concurrent depth task for each of `reference_indices`.
ConcurrentDepthResults RunConcurrentDepthTasks(StereoBackend& backend, bool is_emulated,
                                               const std::vector<int>& reference_indices) {
  const int width = is_emulated ? 128 : 645, height = is_emulated ? 96 : 483;
  const SyntheticScene scene({.seed = 3, .is_indoor = true});
  ConcurrentDepthResults results;
  std::vector<LazyGrayView> lazy_views;
  std::atomic<int> load_count = 0;
  for (const Eigen::Vector3d& center : {Eigen::Vector3d(0, -6, 2), {1, -6, 2.2}, {-0.4, -5.5, 3}}) {
    const GrayView& gray_view = results.views.emplace_back(
        RenderView(scene, LookAt(center, kSceneCenter), width, height).gray_view);
    lazy_views.push_back({gray_view.view, std::to_string(results.views.size()),
                          [&load_count, image = gray_view.image] {
                            ++load_count;
                            return image;
                          }});
  }
  std::vector<std::future<DepthMap>> tasks;
  for (const int reference_index : reference_indices) {
    std::vector<LazyGrayView> task_views = lazy_views;
    std::ranges::rotate(task_views, task_views.begin() + reference_index);
    tasks.push_back(std::async(std::launch::async, [&backend, task_views] {
      return backend.EstimateDepth(task_views, kSceneInverseDepthRange, {});
    }));
  }
  for (std::future<DepthMap>& task : tasks) results.depth_maps.push_back(task.get());
  results.image_load_count = load_count;
  return results;
}

TEST_F(OnGpu, ConcurrentDepthTasksAgreeWithCpu) {
  ConcurrentDepthResults results = RunConcurrentDepthTasks(*gpu_backend, is_emulated(), {0, 1, 2});
  std::vector<GrayView>& views = results.views;
  const int width = views[0].image.width(), height = views[0].image.height();
  for (int i = 0; i < 3; ++i, std::ranges::rotate(views, views.begin() + 1)) {
    const DepthMap expected =
        EstimateDepth(views[0], std::span(views).subspan(1), kSceneInverseDepthRange);
    const DepthMap& actual = results.depth_maps[i];
    const auto compute_fraction = [&](const auto& predicate) {
      return ComputePixelFraction(width, height, 0, predicate);
    };
    EXPECT_GT(compute_fraction([&](int x, int y) { return expected.depth(x, y) > 0; }), 0.6);
    const double depth_agreement = compute_fraction([&](int x, int y) {
      return std::abs(actual.depth(x, y) - expected.depth(x, y)) <= 0.002F * expected.depth(x, y);
    });
    const double confidence_agreement = compute_fraction([&](int x, int y) {
      return std::abs(actual.confidence(x, y) - expected.confidence(x, y)) <= 25;
    });
    std::println("depth within 0.2%: {:.4f}; confidence within 0.1: {:.4f}", depth_agreement,
                 confidence_agreement);
    EXPECT_GT(depth_agreement, 0.97);
    EXPECT_GT(confidence_agreement, 0.95);
    ASSERT_EQ(actual.coarser_levels.size(), expected.coarser_levels.size());
    const Image<float>& expected_level = expected.coarser_levels.at(0).depth;
    const auto is_level_close = [&](int x, int y) {
      return std::abs(actual.coarser_levels[0].depth(x, y) - expected_level(x, y)) <=
             0.004F * expected_level(x, y);
    };
    EXPECT_GT(
        ComputePixelFraction(expected_level.width(), expected_level.height(), 0, is_level_close),
        0.95);
  }
}

TEST_F(OnGpu, ConcurrentDepthTasksAreDeterministic) {
  const ConcurrentDepthResults results =
      RunConcurrentDepthTasks(*gpu_backend, is_emulated(), {0, 0});
  EXPECT_TRUE(results.depth_maps[0] == results.depth_maps[1])
      << "the depth map depends on the stream";
}

TEST_F(OnGpu, ConcurrentDepthTasksLoadEachImageOnce) {
  EXPECT_EQ(RunConcurrentDepthTasks(*gpu_backend, is_emulated(), {0, 1}).image_load_count, 3);
}

TEST_F(OnGpu, PatchExpansionFromCornersAgreesWithCpu) {
  const int width = is_emulated() ? 97 : 645, height = is_emulated() ? 70 : 483;
  const SyntheticScene scene({.seed = 3, .is_indoor = true});
  std::vector<GrayView> views;
  std::vector<LazyGrayView> lazy_views;
  for (const double camera_x : {0.0, 0.8, -0.7}) {
    const GrayView& gray_view = views.emplace_back(
        RenderView(scene, LookAt({camera_x, -6, 2}, kSceneCenter), width, height).gray_view);
    lazy_views.push_back(
        {gray_view.view, std::to_string(camera_x), [image = gray_view.image] { return image; }});
  }
  const DepthOptions options{SeedMethod::kCorners};
  const Image<float> expected =
      EstimateDepth(views[0], std::span(views).subspan(1), {0.15F, 0.6F}, options).depth;
  const Image<float> actual = gpu_backend->EstimateDepth(lazy_views, {0.15F, 0.6F}, options).depth;
  const auto is_valid = [&](int x, int y) { return expected(x, y) > 0; };
  const auto is_close = [&](int x, int y) {
    return std::abs(actual(x, y) - expected(x, y)) <= 0.01F * expected(x, y);
  };
  EXPECT_GT(ComputePixelFraction(width, height, 0, is_valid), 0.5);
  EXPECT_GT(ComputePixelFraction(width, height, 0, is_close), 0.9);
}

TEST_F(OnGpu, PassesSelfTest) {
  RecordingProgress progress;
  EXPECT_THAT(CreateStereoBackend(DeviceType::kAuto, progress)->GetName(),
              testing::HasSubstr(gpu_backend->GetName()));
}

TEST_F(OnGpu, ImageCacheEvictsLeastRecentlyUsedImage) {
  BindStream();
  ImageCache cache(2 * sizeof(float) * 8 * 6);
  std::string loaded_keys;
  for (const char key : std::string("abacab")) {
    const LazyGrayView view{{{8, 6}}, {key}, [&] {
                              loaded_keys += key;
                              return GrayImage(8, 6, key);
                            }};
    const auto entry = cache.GetOrCreateEntry(view);
    entry->LoadImage(view);
    EXPECT_EQ(Gpu::ToHost(entry->GetDeviceImage()), GrayImage(8, 6, key));
  }
  EXPECT_EQ(loaded_keys, "abcb");
}

}  // namespace
}  // namespace relievo
