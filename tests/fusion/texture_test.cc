#include "relievo/fusion/texture.h"

#include <array>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "relievo/core/resample.h"
#include "relievo/fusion/view_selection.h"
#include "relievo/io/photo.h"
#include "relievo/synth/model_rendering.h"
#include "relievo/synth/scene.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

constexpr int kImageSizePx = 240;
constexpr Color kMagenta{255, 0, 255, 0};

// A textured ground plane over [-1, 1] x [-1, 1], with a red square occluder at z = 1.
class OccludedPlaneSource final : public ImageSource {
 public:
  static constexpr float kOccluderHalfSize = 0.15F;

  OccludedPlaneSource() {
    for (const auto& [x, y] :
         {std::pair{0.0, -0.1}, {-1.4, -1.4}, {1.4, -1.4}, {-1.4, 1.4}, {1.4, 1.4}}) {
      views.push_back(
          {{kImageSizePx, kImageSizePx, 260, 260, kImageSizePx / 2.0, kImageSizePx / 2.0},
           LookAt({x, y, 3}, {0, 0, 0})});
      images.push_back(RenderGroundTruth(views.back()));
    }
    masks.resize(views.size());
  }

  static Mesh MakeMesh() {
    return {{{-1, -1, 0},
             {1, -1, 0},
             {1, 1, 0},
             {-1, 1, 0},
             {-kOccluderHalfSize, -kOccluderHalfSize, 1},
             {kOccluderHalfSize, -kOccluderHalfSize, 1},
             {kOccluderHalfSize, kOccluderHalfSize, 1},
             {-kOccluderHalfSize, kOccluderHalfSize, 1}},
            {{0, 1, 2}, {0, 2, 3}, {4, 5, 6}, {4, 6, 7}}};
  }

  static ColorImage RenderGroundTruth(const View& view) {
    ColorImage image(kImageSizePx, kImageSizePx);
    for (int i = 0; i < kImageSizePx * kImageSizePx; ++i) {
      const Eigen::Vector3d occluder_point =
          IntersectPlane(view, i % kImageSizePx, i / kImageSizePx, 1);
      const Eigen::Vector3d ground_point =
          IntersectPlane(view, i % kImageSizePx, i / kImageSizePx, 0);
      const auto sample_sinusoid = [](double phase_rad) {
        return static_cast<uint8_t>(120 + 40 * std::sin(phase_rad));
      };
      image[i] =
          occluder_point.head<2>().cwiseAbs().maxCoeff() < kOccluderHalfSize
              ? Color{200, 20, 20}
              : Color{sample_sinusoid(9 * ground_point.x()), sample_sinusoid(11 * ground_point.y()),
                      sample_sinusoid(7 * ground_point.sum())};
    }
    return image;
  }

  // Intersects the ray of pixel (`x`, `y`) with the horizontal plane at `plane_z`.
  static Eigen::Vector3d IntersectPlane(const View& view, int x, int y, double plane_z) {
    const Pose world_from_cam = view.cam_from_world.Inverse();
    const Eigen::Vector3d ray = world_from_cam.rotation * view.camera.GetRay(x, y);
    return world_from_cam.translation + ray * (plane_z - world_from_cam.translation.z()) / ray.z();
  }

  std::span<const View> GetViews() const override { return views; }
  ColorImage ReadColorImage(int view_index) const override { return images[view_index]; }
  // Only the occluder has a depth.
  DepthMap ReadDepthMap(int view_index) const override {
    const View& view = views[view_index];
    Image<float> depth(kImageSizePx, kImageSizePx, 0);
    for (int i = 0; i < kImageSizePx * kImageSizePx; ++i) {
      const Eigen::Vector3d point = IntersectPlane(view, i % kImageSizePx, i / kImageSizePx, 1);
      if (point.head<2>().cwiseAbs().maxCoeff() < kOccluderHalfSize)
        depth[i] = static_cast<float>((view.cam_from_world * point).z());
    }
    return {depth};
  }
  Image<uint8_t> ReadMask(int view_index) const override { return masks[view_index]; }
  Camera GetOriginalCamera(int /*view_index*/) const override {
    return {CameraModel::kSimplePinhole,
            kImageSizePx,
            kImageSizePx,
            {260, kImageSizePx / 2.0, kImageSizePx / 2.0}};
  }
  ColorImage ReadOriginalImage(int view_index, int width, int height) const override {
    return ResizeByArea(images[view_index], width, height);
  }

  std::vector<View> views;
  std::vector<ColorImage> images;
  std::vector<Image<uint8_t>> masks;
};

class Texturing : public testing::Test {
 protected:
  // Textures the mesh, stores its `atlases_`, and renders it from a held-out oblique view that
  // includes the ground below the occluder. Returns the fraction of ground pixels whose color is
  // within `color_tolerance` of the ground truth.
  double EvaluateAccuracy(int color_tolerance, int max_atlas_size_px = 4096,
                          size_t memory_budget_bytes = 1 << 30) {
    Progress progress;
    const TextureOptions options{
        .encode_atlas = [](const ColorImage& atlas) { return EncodeJpeg(atlas, 100); },
        .max_atlas_size_px = max_atlas_size_px,
        .memory_budget_bytes = memory_budget_bytes};
    const TexturedModel model = BuildTexture(mesh_, {0, 0, 0}, source_, options, progress);
    atlases_.clear();
    for (const TexturedSubmesh& submesh : model)
      atlases_.push_back(DecodeJpeg(submesh.texture_jpeg, 0));
    const View view{source_.views[0].camera, LookAt({0.3, -2.6, 1.7}, {0, 0, 0})};
    const ColorImage rendered = RenderTexturedModel(model, atlases_, {&view, 1}, {})[0];
    const ColorImage expected = OccludedPlaneSource::RenderGroundTruth(view);
    double inlier_count = 0, pixel_count = 0;
    for (int i = 0; i < kImageSizePx * kImageSizePx; ++i) {
      const Eigen::Vector3d ground_point =
          OccludedPlaneSource::IntersectPlane(view, i % kImageSizePx, i / kImageSizePx, 0);
      if (ground_point.cwiseAbs().maxCoeff() > 0.99) continue;
      inlier_count += ComputeColorDistance(rendered[i], expected[i]) <= color_tolerance ? 1 : 0;
      ++pixel_count;
    }
    return inlier_count / pixel_count;
  }

  void DrawMagentaSquare(int view_index, int left, int top, int size_px) {
    for (int i = 0; i < size_px * size_px; ++i)
      source_.images[view_index](left + i % size_px, top + i / size_px) = kMagenta;
  }

  OccludedPlaneSource source_;
  Mesh mesh_ = OccludedPlaneSource::MakeMesh();
  std::vector<ColorImage> atlases_;
};

TEST_F(Texturing, TexturesLargeOccludedFacesAccuratelyInOneAtlas) {
  EXPECT_GT(EvaluateAccuracy(5), 0.995);
  EXPECT_EQ(atlases_.size(), 1);
}

TEST_F(Texturing, SplitsIntoSeveralAtlasesAtSizeLimit) {
  EXPECT_GT(EvaluateAccuracy(7, 200), 0.995);
  EXPECT_GT(atlases_.size(), 1);
}

TEST_F(Texturing, CompensatesExposureDifferences) {
  const std::array gains = {1.0, 0.75, 1.25, 1.15, 0.93};
  for (size_t view_index = 0; view_index < gains.size(); ++view_index) {
    for (Color& color : source_.images[view_index]) {
      for (uint8_t* channel : {&color.r, &color.g, &color.b})
        *channel = static_cast<uint8_t>(std::lround(*channel * gains[view_index]));
    }
  }
  EXPECT_GT(EvaluateAccuracy(6), 0.995);
}

TEST_F(Texturing, RejectsPhotometricOutlier) {
  DrawMagentaSquare(0, 50, 130, 50);
  EXPECT_GT(EvaluateAccuracy(12), 0.985);
}

TEST_F(Texturing, NeverSamplesMaskedPixels) {
  // With two views, photometric outlier rejection is inactive and cannot remove the square.
  source_.views.resize(2);
  DrawMagentaSquare(0, 140, 60, 9);
  source_.masks[0] = TransformImage(
      source_.images[0], [](Color color) -> uint8_t { return color == kMagenta ? 0 : 1; });
  EXPECT_GT(EvaluateAccuracy(5), 0.9);
  for (const Color texel : atlases_[0]) ASSERT_LT(texel.r + texel.b - 2 * texel.g, 215);
}

TEST_F(Texturing, NeverProjectsDeletedOccluderOntoGround) {
  source_.views.resize(2);
  mesh_.faces.resize(2);
  EvaluateAccuracy(5);
  EXPECT_EQ(std::ranges::count_if(atlases_.at(0),
                                  [](Color texel) { return texel.r > 180 && texel.g < 50; }),
            0);
}

TEST_F(Texturing, ReducesResolutionToFitMemoryBudget) {
  EvaluateAccuracy(5);
  const size_t full_texel_count = atlases_.at(0).size();
  EXPECT_GT(EvaluateAccuracy(8, 4096, 200'000), 0.97);
  EXPECT_LT(atlases_.at(0).size(), full_texel_count / 2);
}

TEST(EstimateExposureGains, DoesNotAccumulateCommonBrightnessGradient) {
  constexpr int kViewCount = 40;
  std::vector<View> views;
  ViewSelectionGraph graph;
  for (int view_index = 0; view_index < kViewCount; ++view_index) {
    views.push_back({{}, {.translation = {1.0 * view_index, 0, 0}}});
    for (int node = 0; node < 20 && view_index > 0; ++node) {
      graph.candidates.emplace_back().Insert({view_index - 1, 1, {100, 100, 100}});
      graph.candidates.back().Insert({view_index, 1, {104, 104, 104}});
    }
  }
  for (const ColorVector& gain : EstimateExposureGains(graph, views)) EXPECT_NEAR(gain[1], 1, 0.08);
}

// Returns the offsets for a chain of 200 nodes with a seam between nodes 99 and 100, at which the
// color changes from (100, 100, 100) to (120, 100, 90).
std::vector<ColorVector> ComputeOffsetsForSingleSeam() {
  constexpr int kNodeCount = 200;
  ViewSelectionGraph graph;
  std::vector<int> selected_views;
  for (int node = 0; node < kNodeCount; ++node) {
    graph.neighbors.push_back({node - 1, node + 1 < kNodeCount ? node + 1 : -1, -1, -1});
    graph.candidates.emplace_back().Insert({0, 1, {100, 100, 100}});
    graph.candidates.back().Insert({1, 1, {120, 100, 90}});
    selected_views.push_back(node < kNodeCount / 2 ? 0 : 1);
  }
  return ComputeSeamLevelingOffsets(graph, selected_views,
                                    std::vector<ColorVector>(2, ColorVector::Ones()), 10);
}

TEST(SeamLeveling, EqualizesColorsAtSeam) {
  const std::vector<ColorVector> offsets = ComputeOffsetsForSingleSeam();
  EXPECT_NEAR(100 + offsets[99][0], 120 + offsets[100][0], 2.5);
  EXPECT_NEAR(100 + offsets[99][2], 90 + offsets[100][2], 1.5);
}

TEST(SeamLeveling, DecaysWithDistanceFromSeam) {
  EXPECT_NEAR(ComputeOffsetsForSingleSeam()[20][0], 0, 0.1);
}

}  // namespace
}  // namespace relievo
