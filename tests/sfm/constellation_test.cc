#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "relievo/synth/random.h"
#include "sfm/targets/constellation_matching.h"

namespace relievo {
namespace {

constexpr ConstellationPrior kConsumerGnssPrior{3, 0.01, 200 * 200};

// Targets on a site of 200 x 200 m. Point i belongs to target i, and the clutter follows.
class ConstellationMatching : public testing::Test {
 protected:
  void Reset(uint32_t seed) {
    random_ = SeededRandom(seed);
    constellation_ = {.min_stddev_m = 0.02};
  }
  Eigen::Vector3d SamplePosition() {
    return {random_.SampleUniform(-100, 100), random_.SampleUniform(-100, 100),
            random_.SampleUniform(0, 3)};
  }
  void AddPoint(const Eigen::Vector3d& position, double stddev_m = 0.03) {
    constellation_.points.push_back({position + stddev_m * random_.SampleNormalVector()});
    constellation_.targets.push_back({position, 1});
  }
  void AddRandomPoints(int count, double stddev_m = 0.03) {
    for (int i = 0; i < count; ++i) AddPoint(SamplePosition(), stddev_m);
  }
  void AddSquareWithCenter() {
    for (const auto& [x, y] : {std::pair{-80, -80}, {80, -80}, {80, 80}, {-80, 80}, {0, 0}})
      AddPoint(Eigen::Vector3d(x, y, 0));
  }
  // Five of them are as salient as the targets.
  void AddClutter() {
    for (int i = 0; i < 150; ++i)
      constellation_.targets.push_back({SamplePosition(), i < 5 ? 1 : 0.3 - 0.001 * i});
  }
  ConstellationMatch MatchInFrame(const Sim3& targets_from_world) {
    for (ConstellationTarget& target : constellation_.targets)
      target.position = targets_from_world * target.position;
    return MatchConstellation(constellation_);
  }
  ConstellationMatch MatchWithGnss(const Eigen::Vector3d& bias_m = {3, -4, 40}) {
    constellation_.prior = kConsumerGnssPrior;
    return MatchInFrame({1.005, Eigen::Quaterniond(1, 0.01, 0, 0.003).normalized(), bias_m});
  }
  ConstellationMatch MatchWithoutGnss() {
    return MatchInFrame({0.03, Eigen::Quaterniond(1, 0.04, -0.03, 1.7).normalized(), {5, 1, -2}});
  }
  TargetIndices GetTrueIndices() const {
    TargetIndices indices(constellation_.points.size());
    std::ranges::iota(indices, 0);
    return indices;
  }

  SeededRandom random_{0};
  Constellation constellation_{.min_stddev_m = 0.02};
};

TEST_F(ConstellationMatching, AssignsRandomLayoutsAmongClutter) {
  for (uint32_t seed = 0; seed < 8; ++seed) {
    Reset(seed);
    AddRandomPoints(6);
    AddClutter();
    const ConstellationMatch match = seed % 2 == 0 ? MatchWithGnss() : MatchWithoutGnss();
    EXPECT_EQ(match.target_indices, GetTrueIndices()) << seed;
  }
}

TEST_F(ConstellationMatching, AssignsHandheldCoordinatesWithoutHeights) {
  AddRandomPoints(10, 1);
  for (ConstellationPoint& point : constellation_.points) point.position_m.z() = NAN;
  AddClutter();
  EXPECT_EQ(MatchWithoutGnss().target_indices, GetTrueIndices());
}

TEST_F(ConstellationMatching, AssignsPointsOnWall) {
  for (int i = 0; i < 6; ++i)
    AddPoint(SamplePosition().cwiseProduct(Eigen::Vector3d(0.1, 0, 3)), 0.005);
  EXPECT_EQ(MatchWithoutGnss().target_indices, GetTrueIndices());
}

TEST_F(ConstellationMatching, OverridesGnssWithDatumOffset) {
  AddRandomPoints(6);
  AddClutter();
  EXPECT_EQ(MatchWithGnss({150, -90, 0}).target_indices, GetTrueIndices());
}

TEST_F(ConstellationMatching, DoesNotSubstituteNeighborForMissingTarget) {
  AddRandomPoints(7);
  AddClutter();
  constellation_.targets[6].position.x() += 2.5;
  EXPECT_THAT(MatchWithGnss().target_indices, testing::ElementsAre(0, 1, 2, 3, 4, 5, -1));
}

TEST_F(ConstellationMatching, RefusesSymmetricLayoutWithoutGnss) {
  AddSquareWithCenter();
  const ConstellationMatch match = MatchWithoutGnss();
  EXPECT_THAT(match.target_indices, testing::Each(-1));
  EXPECT_TRUE(match.is_ambiguous);
}

TEST_F(ConstellationMatching, ResolvesSymmetricLayoutByGnss) {
  AddSquareWithCenter();
  EXPECT_EQ(MatchWithGnss().target_indices, GetTrueIndices());
}

TEST_F(ConstellationMatching, ResolvesSymmetricLayoutByOneMark) {
  AddSquareWithCenter();
  constellation_.points[1].hinted_target_index = 1;
  constellation_.points[1].hint_probability = 1;
  EXPECT_EQ(MatchWithoutGnss().target_indices, GetTrueIndices());
}

TEST_F(ConstellationMatching, RefusesOnePointBetweenTwoTargets) {
  AddRandomPoints(1);
  constellation_.targets.push_back(
      {constellation_.targets[0].position - Eigen::Vector3d(4, -5, 0), 1});
  EXPECT_THAT(MatchWithGnss().target_indices, testing::ElementsAre(-1));
}

TEST_F(ConstellationMatching, AssignsNothingToUnrelatedPoints) {
  for (uint32_t seed = 0; seed < 12; ++seed) {
    Reset(seed);
    AddRandomPoints(4 + static_cast<int>(seed) / 2);
    constellation_.targets.clear();
    AddClutter();
    const ConstellationMatch match = seed % 2 == 0 ? MatchWithGnss() : MatchWithoutGnss();
    EXPECT_THAT(match.target_indices, testing::Each(-1)) << seed;
  }
}

}  // namespace
}  // namespace relievo
