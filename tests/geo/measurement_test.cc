#include "relievo/geo/measurement.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "relievo/synth/random.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

constexpr double kConeVolumeM3 = std::numbers::pi * 8 * 8 * 5 / 3;

// A cone of radius 8 m and height 5 m around the origin.
double GetConeHeightM(const Eigen::Vector2d& position) {
  return std::max(0.0, 5 - position.norm() * 5 / 8);
}

// Covers 60 x 60 m around the origin, so that polygons span several blocks.
HeightField SampleHeightFunction(
    const std::function<double(const Eigen::Vector2d&)>& get_height_m) {
  const MapGrid grid{{-30, 30}, {0.1, -0.1}, 600, 600};
  Image<float> heights_m(grid.width, grid.height);
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; ++x)
      heights_m(x, y) = get_height_m(grid.CellToMapPosition({x + 0.5, y + 0.5}));
  }
  return CreateHeightField(grid, std::move(heights_m));
}

PolygonRing CreateRegularRing(int vertex_count, const std::function<double()>& get_radius) {
  PolygonRing ring;
  for (int i = 0; i < vertex_count; ++i) {
    const double angle_rad = 2 * std::numbers::pi * i / vertex_count;
    ring.emplace_back(get_radius() * Eigen::Vector2d(std::cos(angle_rad), std::sin(angle_rad)));
  }
  ring.push_back(ring[0]);
  return ring;
}

MeasuredShape CreateDisk(double radius) {
  return {{CreateRegularRing(180, [&] { return radius; })}};
}

TEST(ComputeVolume, PrismEqualsAreaTimesHeightForRandomPolygons) {
  const HeightField surface = SampleHeightFunction([](const Eigen::Vector2d&) { return 3; });
  SeededRandom random(1);
  for (int trial = 0; trial < 20; ++trial) {
    MeasuredShape polygon{
        {CreateRegularRing(6 + trial, [&] { return random.SampleUniform(5, 29); })},
        {CreateRegularRing(3 + trial, [&] { return random.SampleUniform(0.1, 3); })}};
    if (trial % 2 == 0) std::ranges::reverse(polygon.outlines[0]);
    polygon.meters_from_map *= random.SampleUniform(0.3, 2);
    const Volume volume = ComputeVolume(surface, polygon, {BaseKind::kHeight, 5}, {});
    EXPECT_NEAR(volume.fill_m3, 2 * volume.area_m2, 1e-6 * volume.area_m2);
    EXPECT_EQ(volume.cut_m3, 0);
  }
}

TEST(ComputeVolume, PlaneFollowsSlopeAndIgnoresObjectOnBoundary) {
  const HeightField surface = SampleHeightFunction([](const Eigen::Vector2d& position) {
    const bool is_vehicle = position.x() > 8.9 && std::abs(position.y()) < 4;
    return 200 + 0.2 * position.x() + GetConeHeightM(position) + (is_vehicle ? 2 : 0);
  });
  for (const double radius_m : {8.0, 8.9}) {
    const Volume volume = ComputeVolume(surface, CreateDisk(radius_m), {}, {});
    EXPECT_NEAR(volume.GetNetVolumeM3(), kConeVolumeM3, 0.002 * kConeVolumeM3);
    EXPECT_NEAR(volume.base_slope_deg, std::atan(0.2) * 180 / std::numbers::pi, 0.01);
    EXPECT_NEAR(volume.base_height_m, 200, 0.01);
    EXPECT_LT(volume.GetStddevM3(), 0.02 * kConeVolumeM3);
  }
  // A boundary on the flank cuts off a cone of half the size.
  EXPECT_NEAR(ComputeVolume(surface, CreateDisk(4), {}, {}).GetNetVolumeM3(), kConeVolumeM3 / 8,
              0.2);
}

TEST(ComputeVolume, LowestPointIgnoresFalsePit) {
  const HeightField surface = SampleHeightFunction([](const Eigen::Vector2d& position) {
    return (position - Eigen::Vector2d(0, 10)).norm() < 0.15 ? -5 : 0.1 * position.x();
  });
  const Volume volume = ComputeVolume(surface, CreateDisk(10), {BaseKind::kLowest}, {});
  EXPECT_NEAR(volume.base_height_m, -1, 0.002);
}

TEST(ComputeVolume, StddevCoversHiddenCurvatureOfGround) {
  const HeightField surface = SampleHeightFunction([](const Eigen::Vector2d& position) {
    return GetConeHeightM(position) - 0.003 * position.squaredNorm();
  });
  const Volume volume = ComputeVolume(surface, CreateDisk(8), {}, {});
  const double error_m3 = volume.GetNetVolumeM3() - kConeVolumeM3;
  EXPECT_GT(error_m3, 0.04 * kConeVolumeM3);
  EXPECT_NEAR(volume.GetStddevM3(), error_m3, 0.3 * error_m3);
}

TEST(ComputeVolume, GapsAreInterpolatedAndRaiseStddev) {
  const auto is_measured = [](const Eigen::Vector2d& position) { return position.norm() > 3; };
  const Volume volume =
      ComputeVolume(SampleHeightFunction([&](const Eigen::Vector2d& position) {
                      return is_measured(position) ? GetConeHeightM(position) : NAN;
                    }),
                    CreateDisk(9), {}, {});
  EXPECT_NEAR(volume.missing_fraction, 1.0 / 9, 0.005);
  EXPECT_LT(kConeVolumeM3 - volume.GetNetVolumeM3(), 3 * volume.GetStddevM3());
  EXPECT_LT(volume.GetStddevM3(), 0.05 * kConeVolumeM3);

  const Volume filled = ComputeVolume(SampleHeightFunction(GetConeHeightM), CreateDisk(9), {},
                                      {.is_measured = is_measured});
  EXPECT_NEAR(filled.interpolated_fraction, 1.0 / 9, 0.005);
  EXPECT_NEAR(filled.gap_stddev_m3, volume.gap_stddev_m3, 0.1 * volume.gap_stddev_m3);
}

TEST(ComputeVolume, RejectsPolygonMostlyOutsideSurface) {
  const HeightField surface = SampleHeightFunction(GetConeHeightM);
  const auto get_error = [&](double radius_m) {
    return GetErrorMessage(
        [&] { ComputeVolume(surface, CreateDisk(radius_m), {BaseKind::kHeight, 0}, {}); });
  };
  EXPECT_THAT(get_error(50), testing::HasSubstr("54% of its area has no height"));
  EXPECT_THAT(get_error(1e12), testing::HasSubstr("outside the surface"));
}

TEST(ComputeProfile, FollowsEachSegmentAndLeavesGapsEmpty) {
  const std::vector<ProfileSample> samples = ComputeProfile(
      SampleHeightFunction(GetConeHeightM), {{{{-4, 0}, {0, 0}, {0, 40.5}}}}, BaseSurface(), 1);
  ASSERT_EQ(samples.size(), 46);
  EXPECT_EQ(samples.back().distance_m, 44.5);
  EXPECT_NEAR(samples[0].height_m, 2.5, 0.002);
  EXPECT_NEAR(samples[6].height_m, 3.75, 0.002);
  EXPECT_NEAR(samples[0].base_height_m, 2.5, 0.002);
  EXPECT_TRUE(std::isnan(samples[40].height_m));
}

}  // namespace
}  // namespace relievo
