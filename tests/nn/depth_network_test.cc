#include "relievo/mvs/depth_network.h"

#include "pipeline/networks/depth_estimators.h"
#include "tests/nn/onnx_encoding.h"
#include "tests/support/files.h"
#include "tests/support/geometry.h"

namespace relievo {
namespace {

// A stand-in for a network that follows the contract exactly: a sweep of every label, with the
// absolute differences of the red channel in 5x5 windows as the cost.
std::vector<Image<float>> SweepByAbsoluteDifferences(std::span<const TensorView> inputs) {
  const TensorView &reference = inputs[0], &sources = inputs[1], &labels = inputs[3];
  const auto width = static_cast<int>(reference.shape[3]),
             height = static_cast<int>(reference.shape[2]);
  EXPECT_EQ(width % 32 + height % 32 + sources.shape[2] % 32 + sources.shape[3] % 32, 0);
  EXPECT_EQ(labels.shape[0] % 8, 0);
  std::vector<GrayImage> source_images;
  for (int i = 0; i < 2; ++i) {
    GrayImage& image = source_images.emplace_back(sources.shape[3], sources.shape[2]);
    std::copy_n(sources.values + 3 * i * image.size(), image.size(), image.begin());
  }
  Image<float> best_label(width, height, 0), min_cost(width, height, INFINITY);
  for (float label = labels.values[0]; label <= labels.values[labels.shape[0] - 1]; ++label) {
    GrayImage cost(width, height, 0);
    for (int i = 0; i < 2; ++i) {
      const float* matrix = inputs[2].values + 12 * i;
      const GrayImage warped = RemapImage(
          source_images[i], width, height, [&](int y, std::span<float> u, std::span<float> v) {
            for (int x = 0; x < width; ++x) {
              const auto multiply = [&](const float* row) {
                return row[0] * (x + 0.5F) + row[1] * (y + 0.5F) + row[2] + row[3] * label;
              };
              u[x] = multiply(matrix) / multiply(matrix + 8) - 0.5F;
              v[x] = multiply(matrix + 4) / multiply(matrix + 8) - 0.5F;
            }
          });
      for (size_t j = 0; j < cost.size(); ++j)
        cost[j] += std::min(20.0F, std::abs(warped[j] - reference.values[j]));
    }
    const PaddedImage<float> padded(cost, 2);
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        float sum = 0;
        for (int dy = -2; dy <= 2; ++dy) {
          const float* row = padded.At(x, y + dy);
          sum += row[-2] + row[-1] + row[0] + row[1] + row[2];
        }
        if (sum < min_cost(x, y))
          std::tie(min_cost(x, y), best_label(x, y)) = std::pair(sum, label);
      }
    }
  }
  return {best_label, TransformImage(min_cost, [](float cost) { return 1 - cost / 1000; })};
}

// A reference view between two sources, of which one is upside down and larger.
struct RenderedViewTriple {
  RenderedViewTriple(int width, int height) {
    const SyntheticScene scene({.seed = 3, .textureless_fraction = 0, .is_indoor = true});
    const auto add_view = [&](double camera_x, double roll_rad, double scale) {
      const Pose roll{Eigen::Quaterniond(Eigen::AngleAxisd(roll_rad, Eigen::Vector3d::UnitZ()))};
      const RenderedView rendered =
          RenderView(scene, roll * LookAt({camera_x, -6, 2}, {0, 0, 0.6}),
                     static_cast<int>(scale * width), static_cast<int>(scale * height));
      if (views.empty()) true_depth = rendered.depth;
      views.push_back({rendered.gray_view.view, "", [image = ToBytes(rendered.gray_view.image)] {
                         return TransformImage(
                             image, [](uint8_t gray) { return Color{gray, gray, gray, 0}; });
                       }});
    };
    add_view(0, 0, 1);
    add_view(-1, 0, 1);
    add_view(1, 3, 1.7);
  }

  // Returns the fraction of all pixels whose disparity at a baseline of 1 m is within 1 px.
  double ComputeCorrectFraction(const Image<float>& depth) const {
    return ComputePixelFraction(depth.width(), depth.height(), 0, [&](int x, int y) {
      return views[0].view.camera.fx * std::abs(1 / depth(x, y) - 1 / true_depth(x, y)) <= 1;
    });
  }

  static constexpr InverseDepthRange kRange{0.15F, 0.6F};
  std::vector<LazyColorView> views;
  Image<float> true_depth;
};

TEST(EstimateDepthByNetwork, AlignsRotatedAndScaledSourcesInEachTile) {
  const RenderedViewTriple triple(150, 100);
  const DepthMap whole =
      EstimateDepthByNetwork(triple.views, triple.kRange, 0, SweepByAbsoluteDifferences);
  const DepthMap tiled = EstimateDepthByNetwork(
      triple.views, triple.kRange, 0, SweepByAbsoluteDifferences, {{128, 32, 32}, {128, 32, 32}});
  EXPECT_GT(triple.ComputeCorrectFraction(whole.depth), 0.7);
  EXPECT_NEAR(triple.ComputeCorrectFraction(tiled.depth),
              triple.ComputeCorrectFraction(whole.depth), 0.02);
}

TEST(EstimateDepthByNetwork, SplitsWideRangeAndInvalidatesUnobservedPixels) {
  constexpr int kWidth = 400, kHeight = 16, kDisparityPx = 280;
  const PinholeCamera camera{kWidth, kHeight, kWidth, kWidth, kWidth / 2.0, kHeight / 2.0};
  const Image<uint8_t> texture = ToBytes(MakeRandomTexture(kWidth + kDisparityPx, kHeight, 1));
  const auto make_view = [&](int camera_x) -> LazyColorView {
    ColorImage image(kWidth, kHeight);
    Cpu::ForEachPixel(kWidth, kHeight, [&](int x, int y) {
      image(x, y) = {texture(x + kDisparityPx * camera_x, y), 0, 0, 0};
    });
    return {{camera, {.translation = {-1.0 * camera_x, 0, 0}}}, "", [image] { return image; }};
  };
  int max_plane_count = 0;
  const auto sweep = [&](std::span<const TensorView> inputs) {
    max_plane_count = std::max<int>(max_plane_count, inputs[3].shape[0]);
    return SweepByAbsoluteDifferences(inputs);
  };
  const DepthMap result =
      EstimateDepthByNetwork(std::array{make_view(0), make_view(1)}, {0.5F, 0.9F}, 0, sweep);
  EXPECT_LE(max_plane_count, 64);
  EXPECT_EQ(result.depth(0, 8), 0);
  EXPECT_GT(ComputePixelFraction(kWidth - kDisparityPx, kHeight, 0,
                                 [&](int x, int y) {
                                   return std::abs(kWidth / result.depth(kDisparityPx + x, y) -
                                                   kDisparityPx) <= 1;
                                 }),
            0.8);
  EXPECT_LT(result.normals(340, 8).z, -120);
}

TEST(EstimateDepthByNetwork, ReturnsNoDepthWithoutSources) {
  const RenderedViewTriple triple(40, 30);
  EXPECT_TRUE(
      EstimateDepthByNetwork(std::span(triple.views).first(1), triple.kRange, 1, {}).depth ==
      Image<float>(20, 15, 0));
}

TEST(CreateDepthEstimator, IdentifiesModelByContent) {
  const TempDirectory directory;
  const auto get_identity = [&](const std::string& file_name, const std::string& operation) {
    WriteFile(directory / file_name,
              EncodeOnnxModel(GetDepthNetworkSignature(), {{operation, {"reference"}, "label"},
                                                           {"Neg", {"reference"}, "confidence"}}));
    return CreateDepthEstimator(
               {}, {.method = DenseMethod::kDdl, .weights_path = directory / file_name})
        ->GetIdentity();
  };
  EXPECT_EQ(get_identity("a.onnx", "Abs"), get_identity("b.onnx", "Abs"));
  EXPECT_NE(get_identity("a.onnx", "Abs"), get_identity("a.onnx", "Exp"));
}

// 68% of the fountain must be explained.
void ExpectNetworkRecoversDepth(DenseMethod method) {
  const RenderedViewTriple triple(192, 128);
  const DepthMap result =
      CreateDepthEstimator({}, {.method = method})->EstimateDepth(triple.views, triple.kRange, {});
  EXPECT_GT(triple.ComputeCorrectFraction(result.depth), 0.68);
}

TEST(ShippedModels, MvsNetRecoversRenderedDepth) {
  ExpectNetworkRecoversDepth(DenseMethod::kMvsNet);
}
TEST(ShippedModels, DdlRecoversRenderedDepth) { ExpectNetworkRecoversDepth(DenseMethod::kDdl); }

}  // namespace
}  // namespace relievo
