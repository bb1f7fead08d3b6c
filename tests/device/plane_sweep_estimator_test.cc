#include "relievo/device/plane_sweep_estimator.h"

#include <array>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "relievo/core/resample.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

// Records the arguments of the last `EstimateDepth` call.
class RecordingBackend final : public StereoBackend {
 public:
  std::string GetName() const override { return "mock"; }
  Disparities MatchPair(const GrayImage& /*left*/, const GrayImage& /*right*/,
                        const PairOptions& /*options*/) override {
    return {};
  }
  DepthMap EstimateDepth(std::span<const LazyGrayView> views,
                         InverseDepthRange /*inverse_depth_range*/,
                         const DepthOptions& options) override {
    reference = views[0];
    depth_options = options;
    return {};
  }

  LazyGrayView reference;
  DepthOptions depth_options;
};

StereoBackend& ThrowOnBackendAccess() { throw std::logic_error("unexpected backend access"); }

class PlaneSweepEstimatorTest : public testing::Test {
 protected:
  void EstimateDepth(DepthResolution resolution) {
    const std::array views = {
        LazyColorView{{{40, 30, 40, 40, 20, 15}}, "key", [&] { return image; }}};
    estimator->EstimateDepth(views, {}, resolution);
  }

  const ColorImage image = TransformImage(ToBytes(MakeRandomTexture(40, 30, 1)),
                                          [](uint8_t value) { return Color{value, 0, 90, 0}; });
  RecordingBackend backend;
  int backend_request_count = 0;
  const std::unique_ptr<DepthEstimator> estimator = CreatePlaneSweepEstimator(
      [this]() -> StereoBackend& {
        ++backend_request_count;
        return backend;
      },
      {});
};

TEST_F(PlaneSweepEstimatorTest, ReturnsIdentityWithoutRequestingBackend) {
  EXPECT_THAT(estimator->GetIdentity(), testing::StartsWith("plane-sweep"));
  EXPECT_EQ(backend_request_count, 0);
}

TEST_F(PlaneSweepEstimatorTest, EstimatesMemoryWithoutRequestingBackend) {
  EXPECT_EQ(estimator->EstimateMemoryBytes(1000), 200'000);
  EXPECT_EQ(backend_request_count, 0);
}

TEST_F(PlaneSweepEstimatorTest, RequestsBackendOnceOnFirstEstimate) {
  EXPECT_EQ(backend_request_count, 0);
  EstimateDepth({});
  EstimateDepth({});
  EXPECT_EQ(backend_request_count, 1);
}

TEST_F(PlaneSweepEstimatorTest, ConvertsToGrayBeforeDownsampling) {
  EstimateDepth({.pyramid_level = 2});
  EXPECT_EQ(backend.reference.load_image(), Downsample2x(Downsample2x(ToGray(image))));
  EXPECT_EQ(backend.reference.view.camera.fx, 10);
}

TEST_F(PlaneSweepEstimatorTest, UsesDistinctContentKeyPerPyramidLevel) {
  EstimateDepth({});
  const std::string full_resolution_key = backend.reference.content_key;
  EstimateDepth({.pyramid_level = 1});
  EXPECT_NE(backend.reference.content_key, full_resolution_key);
}

TEST_F(PlaneSweepEstimatorTest, AppliesHalfResolutionSearchPerCall) {
  EstimateDepth({.should_search_half_resolution = true});
  EXPECT_TRUE(backend.depth_options.should_sweep_half_resolution);
  EstimateDepth({});
  EXPECT_FALSE(backend.depth_options.should_sweep_half_resolution);
}

TEST_F(PlaneSweepEstimatorTest, IncludesOptionsAndWeightsInIdentity) {
  Forest modified_forest = GetCandidateForest();
  modified_forest.trees[0].leaves[0] ^= 1;
  const std::vector<DepthOptions> cases = {{},
                                           {.seed_method = SeedMethod::kCorners},
                                           {.engine = {.method = MatchingMethod::kSgm}},
                                           {.engine = {.forest = &modified_forest}},
                                           {.should_use_slant_prior = false},
                                           {.should_expand_patches = false},
                                           {.should_sweep_half_resolution = true}};
  std::set<std::string> identities;
  for (const DepthOptions& options : cases) {
    identities.insert(CreatePlaneSweepEstimator(ThrowOnBackendAccess, options)->GetIdentity());
  }
  EXPECT_EQ(identities.size(), cases.size());
}

}  // namespace
}  // namespace relievo
