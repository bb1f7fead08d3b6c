#include "pipeline/runtime/scheduler.h"
#include "pipeline/stages/stages.h"
#include "tests/pipeline/synthetic_run.h"

namespace relievo {
namespace {

TEST(StageGraph, IsIndexedByIdInDependencyOrder) {
  int index = 0;
  for (const StageDefinition& stage : GetStageGraph()) {
    EXPECT_EQ(stage.id, static_cast<StageId>(index++));
    EXPECT_THAT(stage.dependencies, testing::Each(testing::Lt(stage.id))) << GetStageName(stage.id);
  }
}

TEST(StageGraph, MapsShardStepsToShardedStages) {
  using enum Shard::Step;
  EXPECT_EQ(FindShardedStage(GetStageGraph(), kFeatures), StageId::kFeatures);
  EXPECT_EQ(FindShardedStage(GetStageGraph(), kMatching), StageId::kMatching);
  EXPECT_EQ(FindShardedStage(GetStageGraph(), kDepth), StageId::kDepth);
  EXPECT_EQ(FindShardedStage(GetStageGraph(), kTiles), StageId::kMapTiles);
}

using Sharding = SyntheticRun;

TEST_F(Sharding, EachShardRunsOnlyItsOwnTasks) {
  RenderImages(4, 240);
  options.cameras.reset();
  for (const auto& [step, task_count] : {std::pair{"features", 2}, {"matching", 3}, {"depth", 2}}) {
    for (const int number : {1, 2}) {
      options.shard = Shard::Parse(std::format("{}:{}/2", step, number));
      RunReconstruction();
      EXPECT_EQ(progress.computed_task_counts[step], task_count) << step << number;
    }
  }
}

TEST(OptionDescriptions, ParseRestoresFormattedValues) {
  MapStageOptions original{.gsd_m = 0.1 / 3,
                           .boundary_path = "a, b.json",
                           .plane_points = {{5e5, 5e6 + 0.001, -1, 1e-4, 2, 3, 4, 5, 6}}};
  MapStageOptions restored;
  for (const auto& [source, target] :
       std::views::zip(DescribeOptions(original), DescribeOptions(restored))) {
    if (!source.format().empty()) target.parse(source.format());
  }
  EXPECT_EQ(restored.gsd_m, original.gsd_m);
  EXPECT_EQ(restored.contour_interval, std::nullopt);
  EXPECT_EQ(restored.boundary_path, original.boundary_path);
  EXPECT_EQ(restored.plane_points, original.plane_points);
}

TEST(OptionDescriptions, LibraryRejectsValueOutOfRange) {
  EXPECT_THAT(GetErrorMessage([] { CheckOptions({.maps = {.gsd_m = -1}}); }),
              testing::HasSubstr("--resolution: '-1' is not a number from"));
}

}  // namespace
}  // namespace relievo
