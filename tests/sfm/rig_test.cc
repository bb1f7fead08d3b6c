#include "tests/sfm/synthetic_view_graph.h"

namespace relievo {
namespace {

class RigMapping : public SyntheticViewGraph {
 protected:
  // Adds a rig whose sensors face outward at `yaws_deg`, 0.2 m from its center, on a path through a
  // room.
  void AddRigWalk(const std::vector<double>& yaws_deg, bool has_sensor_poses) {
    constexpr int kFrameCount = 7;
    AddRoom(1500);
    view_graph_.cameras.assign(yaws_deg.size(), {.focal_length_px = 900});
    for (const double yaw_deg : yaws_deg) {
      const Pose sensor_from_center{Eigen::Quaterniond(Eigen::AngleAxisd(
                                        yaw_deg * kRadiansPerDegree, Eigen::Vector3d::UnitY())),
                                    {0, 0, -0.2}};
      sensors_from_rig_.push_back(sensor_from_center * Pose{.translation = {0, 0, 0.2}});
      view_graph_.rig_sensors.push_back({0, has_sensor_poses || yaw_deg == 0
                                                ? std::optional(sensors_from_rig_.back())
                                                : std::nullopt});
    }
    for (int frame_index = 0; frame_index < kFrameCount; ++frame_index) {
      for (int sensor_index = 0; sensor_index < std::ssize(yaws_deg); ++sensor_index) {
        ViewGraphImage& image = AddImage(sensors_from_rig_[sensor_index] *
                                         GetRoomPose(frame_index / (kFrameCount - 1.0)));
        image.camera_index = sensor_index;
        image.rig_slot = {frame_index, sensor_index};
      }
    }
    AddExhaustivePairs();
  }

  // Checks that each image has the pose that COLMAP derives from its frame.
  static void ExpectConsistentFrames(const SparseModel& model) {
    size_t image_count = 0;
    for (const auto& [frame_id, frame] : model.frames) {
      const std::vector<RigSensor>& sensors = model.rigs.at(frame.rig_id).sensors;
      for (const FrameData& data : frame.data) {
        const Pose expected = std::ranges::find(sensors, data.sensor, &RigSensor::sensor)
                                  ->sensor_from_rig.value_or(Pose()) *
                              frame.rig_from_world;
        const Pose& actual = model.images.at(data.id).cam_from_world;
        EXPECT_LT(actual.rotation.angularDistance(expected.rotation) +
                      (actual.translation - expected.translation).norm(),
                  1e-9);
        ++image_count;
      }
    }
    EXPECT_EQ(image_count, model.images.size());
  }

  std::vector<Pose> sensors_from_rig_;
};

TEST_P(RigMapping, JoinsSensorsWithoutOverlapAtMetricScale) {
  AddRigWalk({0, 180}, /*has_sensor_poses=*/true);
  const MappedModel mapped = MapAllImages();
  EXPECT_LT(ComputeRelativePositionError(mapped.model), 0.003);
  ExpectConsistentFrames(mapped.model);
  ASSERT_TRUE(mapped.is_scale_metric);
  const double path_length_m = (true_poses_.front().Center() - true_poses_.back().Center()).norm();
  EXPECT_NEAR((mapped.model.images.begin()->second.cam_from_world.Center() -
               mapped.model.images.rbegin()->second.cam_from_world.Center())
                  .norm(),
              path_length_m, 0.05 * path_length_m);
}

TEST_P(RigMapping, EstimatesUnknownSensorPoses) {
  AddRigWalk({0, 40, -40}, /*has_sensor_poses=*/false);
  const MappedModel mapped = MapAllImages();
  EXPECT_LT(ComputeRelativePositionError(mapped.model), 0.003);
  EXPECT_FALSE(mapped.is_scale_metric);
  ExpectConsistentFrames(mapped.model);
  ASSERT_EQ(mapped.model.rigs.size(), 1);
  for (const RigSensor& sensor : mapped.model.rigs.at(1).sensors) {
    EXPECT_LT(sensor.sensor_from_rig.value_or(Pose()).rotation.angularDistance(
                  sensors_from_rig_[sensor.sensor.id - 1].rotation),
              0.3 * kRadiansPerDegree);
  }
}

TEST_P(RigMapping, RegistersFeaturelessImageThroughItsFrame) {
  constexpr int kBlankIndex = 5;
  AddRigWalk({0, 40}, /*has_sensor_poses=*/false);
  std::erase_if(view_graph_.pairs, [](const ViewGraphPair& pair) {
    return pair.image_index1 == kBlankIndex || pair.image_index2 == kBlankIndex;
  });
  EXPECT_LT(ComputeRelativePositionError(MapAllImages().model), 0.003);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RigMapping, testing::Values(1, 2));

}  // namespace
}  // namespace relievo
