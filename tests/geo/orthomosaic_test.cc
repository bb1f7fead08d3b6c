#include "relievo/geo/orthomosaic.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "geo/raster/morphology.h"
#include "geo/raster/seam_optimization.h"
#include "relievo/core/undistort.h"
#include "relievo/geo/elevation.h"
#include "relievo/synth/random.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

// Nadir views from 40 m, with a GSD of 0.1 m, of level ground with a red building or a green tree.
// Blue is white noise in each image.
class AnalyticSurvey : public ImageSource {
 public:
  static constexpr double kCrownRadiusM = 4, kCrownCenterHeightM = 8;

  void AddView(double x_m, double y_m, double heading_rad = 0) {
    const Eigen::Quaterniond rotation =
        Eigen::AngleAxisd(heading_rad, Eigen::Vector3d::UnitZ()) *
        Eigen::AngleAxisd(std::numbers::pi, Eigen::Vector3d::UnitX());
    const Eigen::Vector3d center(x_m, y_m, 40);
    const View& view = views_.emplace_back(PinholeCamera{480, 480, 400, 400, 240, 240},
                                           Pose{rotation, -(rotation * center)});
    SeededRandom random(views_.size());
    ColorImage& image = images.emplace_back(view.camera.width, view.camera.height);
    std::vector<CloudPoint>& cloud = points.emplace_back();
    for (int y = 0; y < image.height(); ++y) {
      for (int x = 0; x < image.width(); ++x) {
        const auto [position, color] =
            CastRay(center, (rotation.conjugate() * view.camera.GetRay(x, y)).normalized());
        image(x, y) = {color.r, color.g, static_cast<uint8_t>(random.SampleUniform(50, 200)), 255};
        CloudPoint point{.color = {color.r, color.g, 0}, .stddev = 0.04F};
        Eigen::Vector3f::Map(point.position.data()) = position.cast<float>();
        cloud.push_back(point);
      }
    }
  }

  void ScaleGeometry(double scale) {
    for (View& view : views_) view.cam_from_world.translation *= scale;
    for (CloudPoint& point : points | std::views::join) {
      Eigen::Vector3f::Map(point.position.data()) *= static_cast<float>(scale);
      point.stddev *= static_cast<float>(scale);
    }
  }

  std::span<const View> GetViews() const override { return views_; }
  ColorImage ReadColorImage(int view_index) const override { return images[view_index]; }
  DepthMap ReadDepthMap(int /*view_index*/) const override { return {}; }
  // Only the remaining `points` have a depth.
  Image<float> ReadDepthChannel(int view_index) const override {
    const View& view = views_[view_index];
    Image<float> depths(view.camera.width, view.camera.height, 0);
    for (const CloudPoint& point : points[view_index]) {
      const Eigen::Vector3d point_in_cam =
          view.cam_from_world *
          Eigen::Vector3d(Eigen::Vector3f(point.position.data()).cast<double>());
      if (!view.camera.IsInFrustum(point_in_cam)) continue;
      const Eigen::Vector2i pixel = view.camera.Project(point_in_cam).cast<int>();
      depths(pixel.x(), pixel.y()) = static_cast<float>(point_in_cam.z());
    }
    return depths;
  }
  Image<uint8_t> ReadMask(int /*view_index*/) const override { return {}; }
  Camera GetOriginalCamera(int view_index) const override {
    return ToCamera(views_[view_index].camera);
  }
  ColorImage ReadOriginalImage(int view_index, int /*width*/, int /*height*/) const override {
    return images[view_index];
  }

  std::optional<Eigen::AlignedBox3d> building;
  bool has_tree = false;  // At the origin.
  std::vector<ColorImage> images;
  std::vector<std::vector<CloudPoint>> points;

 private:
  std::pair<Eigen::Vector3d, Color> CastRay(const Eigen::Vector3d& origin,
                                            const Eigen::Vector3d& direction) const {
    if (building) {
      const Eigen::Array3d a = (building->min() - origin).array() / direction.array();
      const Eigen::Array3d b = (building->max() - origin).array() / direction.array();
      if (const double distance = a.min(b).maxCoeff(); distance < a.max(b).minCoeff()) {
        const bool is_roof = distance == b.z();
        return {origin + distance * direction, is_roof ? Color{220, 60} : Color{60, 60}};
      }
    }
    const Eigen::Vector3d to_crown = Eigen::Vector3d(0, 0, kCrownCenterHeightM) - origin;
    const double closest_m = to_crown.dot(direction);
    const double discriminant =
        kCrownRadiusM * kCrownRadiusM - to_crown.squaredNorm() + closest_m * closest_m;
    if (has_tree && discriminant > 0)
      return {origin + (closest_m - std::sqrt(discriminant)) * direction, {60, 220}};
    return {origin - origin.z() / direction.z() * direction, {60, 60}};
  }

  std::vector<View> views_;
};

class Orthomosaic : public testing::Test {
 protected:
  static constexpr double kCellSizeM = 0.1;

  void ComputeMaps(double meters_per_unit = 1) {
    survey.ScaleGeometry(1 / meters_per_unit);
    const Eigen::Affine3d map_from_model(Eigen::Scaling(meters_per_unit));
    const MapSource source{.views = survey,
                           .read_points = [&](int view_index) { return survey.points[view_index]; },
                           .origin = Eigen::Vector3d::Zero(),
                           .frame = MapFrame::FromAffine(map_from_model, {0, 0, 0})};
    Progress progress;
    const MapPlan plan = ComputeMapPlan(source, {.pixel_size_m = kCellSizeM}, progress);
    ASSERT_EQ(plan.tile_count(), 1);
    ASSERT_EQ(plan.pixels_per_cell, 1);
    grid = plan.dsm_grid();
    dsm = ComputeDsmTile(source, plan, 0);
    ortho = ComputeOrthoTile(source, plan, 0, [&](int /*tile_index*/) { return dsm; });
    dsm = MaskDsmTile(plan, {0, 0}, dsm);
  }

  void AddFourViews() {
    for (const double x_m : {-9, 9}) {
      for (const double y_m : {-9, 9}) survey.AddView(x_m, y_m);
    }
  }

  // Makes the crown's points imprecise and noisy, and removes a third of them in patches.
  void DegradeCrown() {
    SeededRandom random(1);
    for (std::vector<CloudPoint>& cloud : survey.points) {
      std::erase_if(cloud, [](const CloudPoint& point) {
        return point.color[1] > 128 &&
               std::sin(4 * point.position[0]) * std::sin(4 * point.position[1]) > 0.2;
      });
      for (CloudPoint& point : cloud) {
        if (point.color[1] < 128) continue;
        point.stddev = 0.3F;
        point.position[2] += 0.4F * std::sin(3 * point.position[0] + 2 * point.position[1]) +
                             static_cast<float>(random.SampleUniform(-0.3, 0.3));
      }
    }
  }

  // Returns the number of cells for which `predicate(position_m, cell_index)` is true.
  template <typename Predicate>
  int CountCells(Predicate predicate) const {
    int count = 0;
    for (int y = 0; y < grid.height; ++y) {
      for (int x = 0; x < grid.width; ++x)
        count += predicate(grid.CellToMapPosition({x + 0.5, y + 0.5}), y * grid.width + x) ? 1 : 0;
    }
    return count;
  }

  // Expects the roof color exactly on the roof, to within `tolerance_m`.
  void ExpectSingleRoof(double tolerance_m) const {
    const Eigen::AlignedBox2d roof(survey.building->min().head<2>(),
                                   survey.building->max().head<2>());
    const Eigen::AlignedBox2d interior(roof.min().array() + tolerance_m,
                                       roof.max().array() - tolerance_m);
    EXPECT_EQ(CountCells([&](const Eigen::Vector2d& position, int i) {
                return ortho[i].r > 140 && roof.exteriorDistance(position) > tolerance_m;
              }),
              0);
    EXPECT_EQ(CountCells([&](const Eigen::Vector2d& position, int i) {
                return ortho[i].r < 140 && interior.contains(position);
              }),
              0);
  }

  AnalyticSurvey survey;
  MapGrid grid;
  Image<float> dsm;
  ColorImage ortho;
};

TEST_F(Orthomosaic, DoesNotDependOnUnitOfModel) {
  survey.has_tree = true;
  AddFourViews();
  DegradeCrown();
  ComputeMaps();
  const Image<float> expected_dsm = dsm;
  ComputeMaps(0.25);  // A power of two adds no rounding errors.
  ASSERT_EQ(dsm.size(), expected_dsm.size());
  EXPECT_EQ(CountCells([&](const Eigen::Vector2d& /*position*/, int i) {
              return std::abs(dsm[i] - expected_dsm[i]) > 1e-3;
            }),
            0);
}

TEST_F(Orthomosaic, InterpolatesNarrowOcclusionInsteadOfRepeatingRoof) {
  survey.building.emplace(Eigen::Vector3d(-5, -5, 0), Eigen::Vector3d(5, 5, 6));
  for (const double y_m : {-8, 0, 8}) survey.AddView(-10, y_m);
  ComputeMaps();
  ExpectSingleRoof(3 * kCellSizeM);
  EXPECT_EQ(CountCells([&](const Eigen::Vector2d& position, int i) {
              return position.norm() < 10 && ortho[i].padding == 0;
            }),
            0);
}

TEST_F(Orthomosaic, DoesNotDoubleEdgeOfErodedRoof) {
  survey.building.emplace(Eigen::Vector3d(-5, -5, 0), Eigen::Vector3d(5, 5, 6));
  AddFourViews();
  // Matching fails on the walls, and on the outer 0.3 m of the roof.
  for (std::vector<CloudPoint>& cloud : survey.points) {
    std::erase_if(cloud, [](const CloudPoint& point) {
      return point.position[2] > 0.01 &&
             std::max(std::abs(point.position[0]), std::abs(point.position[1])) > 4.7;
    });
  }
  ComputeMaps();
  ExpectSingleRoof(2 * kCellSizeM);
}

TEST_F(Orthomosaic, ImprecisePointsDoNotSmearRoofEdge) {
  survey.building.emplace(Eigen::Vector3d(-5, -5, 0), Eigen::Vector3d(5, 5, 6));
  AddFourViews();
  SeededRandom random(3);
  for (int i = 0; i < 3000; ++i) {
    const auto distance_m = static_cast<float>(random.SampleUniform(0, 1.5));
    const auto y_m = static_cast<float>(random.SampleUniform(-5, 5));
    survey.points[0].push_back(
        {.position = {5 + distance_m, y_m, 6 - 4 * distance_m}, .stddev = 0.3F});
  }
  ComputeMaps();
  EXPECT_EQ(CountCells([&](const Eigen::Vector2d& position, int i) {
              return position.x() > 5.3 && dsm[i] > 0.2;
            }),
            0);
}

TEST_F(Orthomosaic, DsmHasCrownAboveGroundSeenFromSide) {
  survey.has_tree = true;
  AddFourViews();
  DegradeCrown();
  ComputeMaps();
  constexpr double kRadiusM = AnalyticSurvey::kCrownRadiusM;
  const int correct_count = CountCells([&](const Eigen::Vector2d& position, int i) {
    return std::abs(AnalyticSurvey::kCrownCenterHeightM +
                    std::sqrt(kRadiusM * kRadiusM - position.squaredNorm()) - dsm[i]) < 1;
  });
  EXPECT_GT(correct_count, 0.9 * std::numbers::pi * std::pow(kRadiusM / kCellSizeM, 2));
  EXPECT_EQ(CountCells([&](const Eigen::Vector2d& position, int i) {
              return position.norm() > kRadiusM + 0.5 && dsm[i] > 1;
            }),
            0);
}

TEST_F(Orthomosaic, DsmCompletesCrownThatMatchesOnlyAtItsTop) {
  survey.has_tree = true;
  AddFourViews();
  DegradeCrown();
  for (std::vector<CloudPoint>& cloud : survey.points) {
    std::erase_if(cloud, [](const CloudPoint& point) {
      return point.color[1] > 128 && std::hypot(point.position[0], point.position[1]) > 1.5;
    });
  }
  ComputeMaps();
  EXPECT_EQ(CountCells([&](const Eigen::Vector2d& position, int i) {
              return position.norm() < 2.5 ? !(dsm[i] > 10) : position.norm() > 5 && dsm[i] > 1;
            }),
            0);
}

TEST_F(Orthomosaic, TreeSeenFromOneSideHasNoGhostOrStreaks) {
  survey.has_tree = true;
  for (const double y_m : {-6, 0, 6}) survey.AddView(-10, y_m);
  DegradeCrown();
  ComputeMaps();
  // One convex blob crosses no row or column twice.
  const auto is_crown = [&](int x, int y) { return ortho.AtClamped(x, y).g > 140; };
  for (int y = 0; y < grid.height; ++y) {
    int run_count = 0;
    for (int x = 0; x < grid.width; ++x) {
      run_count += is_crown(x, y) && !is_crown(x - 1, y) && !is_crown(x - 2, y) ? 1 : 0;
    }
    ASSERT_LE(run_count, 1) << "row " << y;
  }
  EXPECT_GT(
      CountCells([&](const Eigen::Vector2d& /*position*/, int i) { return ortho[i].g > 140; }),
      std::numbers::pi * std::pow(AnalyticSurvey::kCrownRadiusM / kCellSizeM, 2));
  // In a streak, one pixel of the noise is stretched over many.
  EXPECT_EQ(CountCells([&](const Eigen::Vector2d& /*position*/, int i) {
              if (ortho[i].g < 140) return false;
              const auto [darkest, brightest] =
                  std::ranges::minmax(std::span(&ortho[i], 12), {}, &Color::b);
              return brightest.b - darkest.b < 8;
            }),
            0);
}

TEST_F(Orthomosaic, SharesStraightBorderWithDsm) {
  constexpr double kHeadingRad = 0.5;
  for (int i = 0; i < 2; ++i) survey.AddView(0, 0, kHeadingRad);
  ComputeMaps();
  EXPECT_EQ(CountCells([&](const Eigen::Vector2d& /*position*/, int i) {
              return std::isnan(dsm[i]) != (ortho[i].padding == 0);
            }),
            0);
  // The distances from the center to the cells on either side of the border overlap by less than a
  // third of the steps of the coarse grid.
  double max_inside_m = 0, min_outside_m = INFINITY;
  CountCells([&](const Eigen::Vector2d& position, int i) {
    const Eigen::Vector2d aligned = Eigen::Rotation2Dd(-kHeadingRad) * position;
    if (std::abs(aligned.y()) > 15 || aligned.x() < 0) return false;
    if (std::isnan(dsm[i])) min_outside_m = std::min(min_outside_m, aligned.x());
    if (!std::isnan(dsm[i])) max_inside_m = std::max(max_inside_m, aligned.x());
    return true;
  });
  EXPECT_LT(max_inside_m - min_outside_m, 2.5 * kCellSizeM);
  EXPECT_THAT(max_inside_m, testing::AllOf(testing::Gt(23), testing::Lt(24)));
}

TEST_F(Orthomosaic, OmitsWideAreaThatNoViewShows) {
  survey.building.emplace(Eigen::Vector3d(-8, -7, 0), Eigen::Vector3d(0, 7, 20));
  for (const double y_m : {-1, 1}) survey.AddView(-10, y_m);
  ComputeMaps();
  // The building hides the ground from x = 0 to 10 m.
  EXPECT_EQ(CountCells([&](const Eigen::Vector2d& position, int i) {
              return (position - Eigen::Vector2d(5, 0)).norm() < 3 &&
                     (ortho[i].padding != 0 || !std::isnan(dsm[i]));
            }),
            0);
  EXPECT_EQ(CountCells([&](const Eigen::Vector2d& position, int i) {
              return (position - Eigen::Vector2d(-4, 0)).norm() < 2 && !(dsm[i] > 19.9);
            }),
            0);
}

TEST(SeamOptimization, RoutesSeamAroundObjectThatViewsShowDifferently) {
  constexpr int kSize = 200;
  const auto is_object = [](int x, int y) { return std::hypot(x - 103, y - 128) < 12; };
  std::vector<ViewCandidateList> candidates(size_t{kSize} * kSize);
  for (int i = 0; i < kSize * kSize; ++i) {
    const float log_ratio = static_cast<float>(i % kSize - 100) / 200;
    candidates[i].Insert({0, 1, {100, 100, 100}});
    const uint8_t red = is_object(i % kSize, i / kSize) ? 200 : 100;
    candidates[i].Insert({1, std::exp(log_ratio), {red, 100, 100}});
  }
  const std::vector<int> labels = OptimizeSeams(
      candidates, std::vector<ColorVector>(2, ColorVector::Ones()), {kSize, kSize, 0.5F});
  const auto has_expected_label = [&](int x, int y) {
    const int label = labels[y * kSize + x];
    return is_object(x, y) ? label == 1 : std::abs(x - 100) < 16 || label == (x < 100 ? 0 : 1);
  };
  EXPECT_EQ(ComputePixelFraction(kSize, kSize, 0, has_expected_label), 1);
}

TEST(Morphology, DilationMatchesWindowMaximum) {
  SeededRandom random(4);
  Image<float> image(31, 23);
  for (float& value : image) value = static_cast<float>(random.SampleUniform(0, 1));
  for (int radius = 0; radius < 12; ++radius) {
    const Image<float> dilated = DilateImage(image, radius);
    const auto matches_reference = [&](int x, int y) {
      float expected = 0;
      for (int dy = -radius; dy <= radius; ++dy) {
        for (int dx = -radius; dx <= radius; ++dx)
          expected = std::max(expected, image.AtClamped(x + dx, y + dy));
      }
      return dilated(x, y) == expected;
    };
    EXPECT_EQ(ComputePixelFraction(31, 23, 0, matches_reference), 1) << "radius " << radius;
  }
}

}  // namespace
}  // namespace relievo
