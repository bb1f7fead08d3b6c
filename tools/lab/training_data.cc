#include "tools/lab/training_data.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iterator>
#include <set>
#include <utility>

#include "relievo/core/error.h"
#include "relievo/core/resample.h"
#include "relievo/io/photo.h"
#include "relievo/synth/random.h"
#include "relievo/synth/scene.h"

namespace relievo {
namespace {

// Smaller seeds are reserved for tests and benchmarks.
constexpr uint32_t kFirstTrainingSeed = 100'000;
constexpr int kRenderWidth = 512;
constexpr int kRenderHeight = 384;

Image<float> MirrorImage(Image<float> image) {
  FlipHorizontally(image);
  return image;
}

// Renders views of a random scene around a random camera position.
class RandomSceneRenderer {
 public:
  explicit RandomSceneRenderer(uint32_t seed)
      : random_(seed),
        scene_({.seed = seed,
                .object_count = random_.SampleInt(10, 60),
                .textureless_fraction = random_.SampleUniform(0, 0.5),
                .reflective_fraction = random_.SampleUniform(0, 0.5),
                .is_indoor = random_.SampleBernoulli(0.6)}),
        focal_length_px_(kRenderWidth * random_.SampleUniform(0.6, 1.3)),
        camera_center_{random_.SampleUniform(-3, 3), random_.SampleUniform(-6.5, -3.5),
                       0.5 + 3 * std::pow(random_.SampleUniform(0, 1), 2)},
        target_{random_.SampleUniform(-1.5, 1.5), random_.SampleUniform(-1, 1),
                random_.SampleUniform(0, 1.2)} {}

  SeededRandom& random() { return random_; }
  double focal_length_px() const { return focal_length_px_; }
  double target_distance_m() const { return (target_ - camera_center_).norm(); }

  // Returns cam_from_world for a camera that is displaced by `offset_m` and faces the target.
  Pose GetPose(const Eigen::Vector3d& offset_m) const {
    return LookAt(camera_center_ + offset_m, target_);
  }

  // Returns a view and its ground-truth inverse depth.
  std::pair<GrayView, Image<float>> RenderView(const Pose& cam_from_world, double noise_stddev) {
    const PinholeCamera camera{kRenderWidth,     kRenderHeight,      focal_length_px_,
                               focal_length_px_, kRenderWidth / 2.0, kRenderHeight / 2.0};
    const Rendering rendering = scene_.Render({CameraModel::kSimplePinhole,
                                               kRenderWidth,
                                               kRenderHeight,
                                               {focal_length_px_, camera.cx, camera.cy}},
                                              cam_from_world,
                                              {.gain = random_.SampleUniform(0.85, 1.1),
                                               .noise_stddev = noise_stddev,
                                               .seed = random_.SampleUint32()});
    return {
        {{camera, cam_from_world}, ToGray(rendering.color_image)},
        TransformImage(rendering.depth, [](float depth) { return depth > 0 ? 1 / depth : NAN; })};
  }

 private:
  SeededRandom random_;
  SyntheticScene scene_;
  double focal_length_px_;
  Eigen::Vector3d camera_center_;
  Eigen::Vector3d target_;
};

struct AugmentationParameters {
  double contrast;
  double blur_weight;
  double noise_stddev;
  double noise_blur_weight;  // Models the noise correlation from demosaicing or rectification.
  double vertical_offset_px;
};

// Blends pixel (`x`, `y`) with the mean of its four neighbors, which gets `blur_weight`.
double ComputeBlurredPixel(const GrayImage& image, int x, int y, double blur_weight) {
  const double neighbor_sum = image.AtClamped(x - 1, y) + image.AtClamped(x + 1, y) +
                              image.AtClamped(x, y - 1) + image.AtClamped(x, y + 1);
  return std::lerp<double>(image.AtClamped(x, y), neighbor_sum / 4, blur_weight);
}

GrayImage AugmentImage(const GrayImage& image, const AugmentationParameters& parameters,
                       SeededRandom& random) {
  const double gain = parameters.contrast * random.SampleUniform(0.85, 1.15);
  const double gamma = random.SampleUniform(0.85, 1.15);
  const double gain_slope_per_px = random.SampleUniform(-0.15, 0.15) / image.width();
  const GrayImage noise = TransformImage(image, [&](float) {
    return static_cast<float>(parameters.noise_stddev * random.SampleNormal());
  });
  GrayImage result(image.width(), image.height());
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      const double intensity =
          std::lerp(ComputeBlurredPixel(image, x, y, parameters.blur_weight),
                    ComputeBlurredPixel(image, x, y + 1, parameters.blur_weight),
                    parameters.vertical_offset_px);
      const double value =
          255 * std::pow(intensity / 255, gamma) * gain * (1 + gain_slope_per_px * x) +
          ComputeBlurredPixel(noise, x, y, parameters.noise_blur_weight);
      result(x, y) = static_cast<float>(std::round(std::clamp(value, 0.0, 255.0)));
    }
  }
  return result;
}

std::vector<TrainingPair> RenderTrainingPairs(int pair_count) {
  std::vector<TrainingPair> pairs;
  for (int i = 0; i < pair_count; ++i) {
    RandomSceneRenderer renderer(kFirstTrainingSeed + 2 * i);
    const double baseline_m = renderer.random().SampleUniform(8, 44) *
                              renderer.target_distance_m() / renderer.focal_length_px();
    Pose cam_from_world = renderer.GetPose(Eigen::Vector3d::Zero());
    auto [left_view, inverse_depth] = renderer.RenderView(cam_from_world, 0.5);
    cam_from_world.translation.x() -= baseline_m;
    const auto disparity_scale = static_cast<float>(baseline_m * renderer.focal_length_px());
    TrainingPair& pair = pairs.emplace_back(TrainingPair{
        std::move(left_view.image), renderer.RenderView(cam_from_world, 0.5).first.image,
        TransformImage(inverse_depth, [&](float value) { return value * disparity_scale; }), 64});
    for (const float disparity : pair.disparity) {
      if (disparity > 64) pair.max_disparity = 128;
    }
  }
  return pairs;
}

}  // namespace

std::vector<TrainingPair> ReadMiddleburyPairs(const Path& directory) {
  constexpr int kMaxDisparity = 80;
  const std::set<Path> scene_directories(std::filesystem::directory_iterator(directory), {});
  const auto read_disparity = [](const Path& path) {
    return TransformImage(ReadGrey(path), [](float value) { return value > 0 ? value / 3 : NAN; });
  };
  std::vector<TrainingPair> pairs;
  for (const Path& scene_directory : scene_directories) {
    const GrayImage left = ReadGrey(scene_directory / "view1.png");
    const GrayImage right = ReadGrey(scene_directory / "view5.png");
    pairs.push_back({left, right, read_disparity(scene_directory / "disp1.png"), kMaxDisparity});
    pairs.push_back({MirrorImage(right), MirrorImage(left),
                     MirrorImage(read_disparity(scene_directory / "disp5.png")), kMaxDisparity});
  }
  if (pairs.empty()) throw Error("{} contains no stereo pairs", directory.string());
  return pairs;
}

std::vector<TrainingPair> LoadTrainingPairs(const Path& middlebury_directory) {
  std::vector<TrainingPair> pairs = ReadMiddleburyPairs(middlebury_directory);
  std::ranges::move(RenderTrainingPairs(44), std::back_inserter(pairs));
  return pairs;
}

std::vector<TrainingViewSet> RenderTrainingViewSets(int set_count) {
  std::vector<TrainingViewSet> view_sets;
  for (int i = 0; i < set_count; ++i) {
    RandomSceneRenderer renderer(kFirstTrainingSeed + 2 * i + 1);
    SeededRandom& random = renderer.random();
    const double noise_stddev = random.SampleUniform(0.5, 3);
    auto [reference_view, inverse_depth] =
        renderer.RenderView(renderer.GetPose(Eigen::Vector3d::Zero()), noise_stddev);
    TrainingViewSet& view_set = view_sets.emplace_back(
        TrainingViewSet{std::move(reference_view), {}, std::move(inverse_depth)});
    for (const double x_sign : {-1, 1}) {
      const Eigen::Vector3d direction{x_sign * random.SampleUniform(0.2, 1),
                                      random.SampleUniform(-0.5, 0.5),
                                      random.SampleUniform(-0.2, 0.7)};
      const double baseline_m = random.SampleUniform(0.05, 0.3) * renderer.target_distance_m();
      const Pose source_from_world = renderer.GetPose(baseline_m * direction.normalized());
      view_set.source_views.push_back(renderer.RenderView(source_from_world, noise_stddev).first);
    }
  }
  return view_sets;
}

TrainingPair DownsamplePair(const TrainingPair& pair) {
  TrainingPair result{Downsample2x(pair.left), Downsample2x(pair.right),
                      Downsample2x(pair.disparity), pair.max_disparity / 2};
  for (int y = 0; y < result.left.height(); ++y) {
    for (int x = 0; x < result.left.width(); ++x) {
      // An average across a discontinuity lies on neither surface, so a point sample replaces it.
      const float point_sample = pair.disparity(2 * x, 2 * y);
      const float average = result.disparity(x, y);
      result.disparity(x, y) =
          (std::abs(average - point_sample) < 0.75F ? average : point_sample) / 2;
    }
  }
  return result;
}

Image<float> MaskOccludedDisparities(const TrainingPair& pair) {
  Image<float> disparity = pair.disparity;
  for (int y = 0; y < disparity.height(); ++y) {
    float min_right_x = INFINITY;
    for (int x = disparity.width() - 1; x >= 0; --x) {
      const float right_x = static_cast<float>(x) - disparity(x, y);
      if (right_x < 0 || right_x > min_right_x + 0.5F) disparity(x, y) = NAN;
      min_right_x = std::fmin(min_right_x, right_x);
    }
  }
  return disparity;
}

TrainingPair AugmentPair(TrainingPair pair, uint32_t seed) {
  SeededRandom random(seed);
  AugmentationParameters parameters{
      .contrast = random.SampleBernoulli(0.7) ? random.SampleUniform(0.6, 1.4)
                                              : random.SampleUniform(0.15, 0.6),
      .blur_weight = random.SampleBernoulli(0.4) ? random.SampleUniform(0, 0.7) : 0,
      .noise_stddev = 4 * std::pow(random.SampleUniform(0, 1), 3),
      .noise_blur_weight = random.SampleUniform(0.2, 0.8)};
  pair.left = AugmentImage(pair.left, parameters, random);
  parameters.vertical_offset_px = random.SampleUniform(0, 0.3);
  pair.right = AugmentImage(pair.right, parameters, random);
  return pair;
}

}  // namespace relievo
