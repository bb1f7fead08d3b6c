#include "relievo/sfm/global_mapper.h"

#include "relievo/sfm/gravity.h"
#include "relievo/sfm/model_selection.h"
#include "relievo/synth/trajectory.h"
#include "tests/sfm/synthetic_view_graph.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

class GlobalMapper : public SyntheticViewGraph {
 protected:
  // Copies the keypoints of image `duplicated_index` into image `image_index2` and matches those,
  // which simulates repeated structure.
  void AddFalsePair(int image_index1, int image_index2, int duplicated_index) {
    std::vector<FeatureMatch> matches = CreateMatches(image_index1, duplicated_index);
    matches.resize(std::min<size_t>(matches.size(), 80));
    std::vector<FeatureKeypoint>& keypoints2 = view_graph_.images[image_index2].keypoints;
    for (FeatureMatch& match : matches) {
      keypoints2.push_back(view_graph_.images[duplicated_index].keypoints[match.index2]);
      match.index2 = keypoints2.size() - 1;
    }
    AddPair(image_index1, image_index2, std::move(matches));
  }

  void AddOrbit(int image_count) {
    AddPoints({-1, -1, 0}, {1, 1, 1.5}, 400);
    for (int i = 0; i < image_count; ++i) AddImage(GetOrbitPose(i, image_count));
  }

  // Adds an orbit of 12 images: connected components of 4 and 7 images, and one isolated image.
  void AddDisconnectedOrbit() {
    AddOrbit(12);
    for (int i = 0; i < 11; ++i) {
      for (int j = i + 1; j < (i < 4 ? 4 : 11); ++j) AddPair(i, j);
    }
  }

  // Adds an orbit around a building whose opposite walls are identical, on unique ground.
  void AddSymmetricBuilding() {
    constexpr size_t kWallPointCount = 600;
    constexpr int kImageCount = 23;
    AddPoints({2, -2, 0}, {2, 2, 4}, kWallPointCount);
    AddPoints({-2, 2, 0}, {2, 2, 4}, kWallPointCount);
    for (size_t i = 0; i < 2 * kWallPointCount; ++i) {
      points_.push_back(points_[i].cwiseProduct(Eigen::Vector3d(-1, -1, 1)));
      descriptor_ids_.push_back(i);
    }
    AddPoints({-7, -7, 0}, {7, 7, 0}, 5000);
    for (int i = 0; i < kImageCount; ++i) {
      const double angle_rad = 2 * std::numbers::pi * i / kImageCount;
      const Eigen::Vector3d center(11 * std::sin(angle_rad), 11 * std::cos(angle_rad), 5);
      const auto is_visible = [&](size_t point_index) {
        const Eigen::Vector3d& point = points_[point_index];
        const Eigen::Vector3d offset = center - point;
        if (point.z() > 0)
          return offset.dot(point.cwiseProduct(
                     Eigen::Vector3d::Unit(std::abs(point.x()) == 2 ? 0 : 1))) > offset.norm() / 2;
        return point.head<2>().lpNorm<Eigen::Infinity>() > 2 && point.dot(center) > 0;
      };
      AddImage(LookAt(center, {0, 0, 0.5}), {.is_visible = is_visible});
    }
  }

  double ComputeGravityErrorDeg(const SparseModel& model) const {
    const Eigen::Vector3d up_in_model = EstimateGravity(model, {}).up_in_model;
    Eigen::Vector3d up_sum = Eigen::Vector3d::Zero();
    for (const auto& [image_id, image] : model.images)
      up_sum += true_poses_[image_id - 1].rotation.conjugate() *
                (image.cam_from_world.rotation * up_in_model);
    return std::acos(up_sum.normalized().z()) / kRadiansPerDegree;
  }

  // Runs the mapper, and checks that it registers all images accurately in one model.
  MappedModel ExpectAllImagesRegistered(double max_position_error_m) {
    MappedModel mapped = MapAllImages();
    EXPECT_LT(ComputePositionErrors(mapped.model).maxCoeff(), max_position_error_m);
    EXPECT_LT(ComputeGravityErrorDeg(mapped.model), 3);
    return mapped;
  }
};

TEST_P(GlobalMapper, SelfCalibratesOrbitWithoutExif) {
  view_graph_.cameras[0].focal_length_px.reset();
  AddOrbit(14);
  AddExhaustivePairs();
  EXPECT_NEAR(ExpectAllImagesRegistered(0.01).model.cameras.at(1).parameters[0], 900, 5);
}

TEST_P(GlobalMapper, ReconstructsSingleStripOverPlanarGround) {
  AddPoints({-3, -10, 0}, {3, 10, 0}, 3000);
  for (const auto& [image_id, image] :
       GenerateTrajectory({.seed = GetParam(), .image_count = 12, .images_per_strip = 12}).images)
    AddImage(image.cam_from_world);
  AddExhaustivePairs();
  // Radial distortion and doming are nearly ambiguous here. The bound is under 1% of the strip
  // length.
  ExpectAllImagesRegistered(0.1);
}

TEST_P(GlobalMapper, HandlesForwardMotion) {
  AddPoints({-3.2, 0, 0}, {-3, 40, 4}, 1200);
  AddPoints({3, 0, 0}, {3.2, 40, 4}, 1200);
  image_options_.max_distance_m = 20;
  for (int i = 0; i < 12; ++i)
    AddImage(LookAt({0.05 * random_.SampleNormal(), 1.5 * i, 1.6},
                    {random_.SampleNormal(), 1.5 * i + 20, 1.6 + 0.2 * random_.SampleNormal()}));
  AddExhaustivePairs();
  ExpectAllImagesRegistered(0.03);
}

TEST_P(GlobalMapper, RejectsFalsePairsFromRepeatedStructure) {
  AddOrbit(16);
  for (int i = 0; i < 16; ++i) {
    for (const int offset : {1, 2})
      AddPair(std::min(i, (i + offset) % 16), std::max(i, (i + offset) % 16));
  }
  for (int i = 0; i < 6; ++i) AddFalsePair(i, i + 8, i + 1);
  ExpectAllImagesRegistered(0.02);
}

TEST_P(GlobalMapper, UnfoldsSymmetricBuilding) {
  AddSymmetricBuilding();
  AddExhaustivePairs();
  const MappedModel mapped = MapAllImages();
  EXPECT_LT(ComputeRelativePositionError(mapped.model), 0.01);
  EXPECT_EQ(mapped.validation.conflict_fraction, 0);
  EXPECT_FALSE(ShouldRunFallbackMapper(view_graph_, {{mapped}}));
}

TEST_P(GlobalMapper, SortsDisconnectedModelsBySize) {
  AddDisconnectedOrbit();
  const std::vector<MappedModel> models = RunGlobalMapper(view_graph_, progress_).models;
  ASSERT_EQ(models.size(), 2);
  EXPECT_EQ(models[0].model.images.size(), 7);
  EXPECT_EQ(models[1].model.images.size(), 4);
}

TEST_P(GlobalMapper, EstimatesAccuratePosesInLargestComponent) {
  AddDisconnectedOrbit();
  const std::vector<MappedModel> models = RunGlobalMapper(view_graph_, progress_).models;
  ASSERT_FALSE(models.empty());
  EXPECT_LT(ComputePositionErrors(models[0].model).maxCoeff(), 0.02);
  EXPECT_GT(models[0].validation.epipolar_inlier_ratio, 0.97);
}

TEST_P(GlobalMapper, DeregistersImageWithUnconstrainedBaseline) {
  AddOrbit(12);
  // Image index 3 observes only two-view tracks.
  std::erase_if(keypoint_indices_[3], [](const auto& entry) { return entry.first >= 150; });
  for (const int image_index : {0, 1})
    std::erase_if(keypoint_indices_[image_index],
                  [](const auto& entry) { return entry.first < 150; });
  for (const auto& [image_index1, image_index2] : {std::pair(0, 1), {0, 2}, {1, 2}, {2, 3}})
    AddPair(image_index1, image_index2);
  ASSERT_EQ(view_graph_.pairs.size(), 4);
  const std::vector<MappedModel> models = RunGlobalMapper(view_graph_, progress_).models;
  ASSERT_EQ(models.size(), 1);
  EXPECT_THAT(models[0].model.images,
              testing::ElementsAre(testing::Key(1), testing::Key(2), testing::Key(3)));
}

TEST_P(GlobalMapper, DetectsPureRotationWithAndWithoutExif) {
  AddPoints({-8, 5, -3}, {8, 9, 3}, 1000);
  image_options_.camera.parameters[0] = 1600;
  for (int i = 0; i < 6; ++i) AddImage(LookAt({0, 0, 0}, {0.7 * (i - 2.5), 5, 0.1 * (i % 2)}));
  AddExhaustivePairs();
  for (const std::optional<double> focal_length_px :
       {std::optional(1600.0), std::optional<double>()}) {
    view_graph_.cameras[0].focal_length_px = focal_length_px;
    const MapperResult result = RunGlobalMapper(view_graph_, progress_);
    EXPECT_TRUE(result.is_pure_rotation);
    EXPECT_EQ(result.models.size(), 0);
    EXPECT_FALSE(ShouldRunFallbackMapper(view_graph_, result));
  }
}

TEST_P(GlobalMapper, IsIndependentOfThreadCount) {
  AddOrbit(30);
  for (int i = 0; i < 30; ++i) {
    for (int j = i + 1; j < std::min(30, i + 5); ++j) AddPair(i, j);
  }
  const auto map_with_threads = [&](int thread_count) {
    std::vector<Eigen::Vector3d> translations;
    RunWithThreadCount(thread_count, [&] {
      for (const auto& [image_id, image] : MapAllImages().model.images)
        translations.push_back(image.cam_from_world.translation);
    });
    return translations;
  };
  EXPECT_EQ(map_with_threads(1), map_with_threads(5));
}

INSTANTIATE_TEST_SUITE_P(Seeds, GlobalMapper, testing::Values(1, 2, 3));

}  // namespace
}  // namespace relievo
