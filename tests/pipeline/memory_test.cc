#include "relievo/pipeline/memory.h"

#include "pipeline/runtime/system_resources.h"
#include "relievo/pipeline/check.h"
#include "tests/pipeline/synthetic_run.h"

namespace relievo {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(CgroupMemoryLimit, IsUnsetWithoutCgroups) {
  const TempDirectory root;
  EXPECT_FALSE(ReadCgroupMemoryLimit(root.path()));
}

TEST(CgroupMemoryLimit, UsesMinimumOverAncestorsInV2) {
  const TempDirectory root;
  WriteTextFile(root / "proc/self/cgroup", "0::/parent/child\n");
  WriteTextFile(root / "sys/fs/cgroup/parent/memory.max", "4000\n");
  WriteTextFile(root / "sys/fs/cgroup/parent/child/memory.max", "max\n");
  WriteTextFile(root / "sys/fs/cgroup/unrelated/memory.max", "10\n");
  EXPECT_EQ(ReadCgroupMemoryLimit(root.path()), 4000);
}

TEST(CgroupMemoryLimit, UsesMemoryControllerInV1) {
  const TempDirectory root;
  WriteTextFile(root / "proc/self/cgroup", "5:cpu:/unrelated\n4:memory:/docker/unmounted\n");
  WriteTextFile(root / "sys/fs/cgroup/unrelated/memory.max", "10\n");
  WriteTextFile(root / "sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n");
  EXPECT_EQ(ReadCgroupMemoryLimit(root.path()), 3000);
}

TEST(CgroupCpuLimit, RoundsUpMinimumOverAncestorsInV2) {
  const TempDirectory root;
  WriteTextFile(root / "proc/self/cgroup", "0::/parent/child\n");
  WriteTextFile(root / "sys/fs/cgroup/parent/child/cpu.max", "max 100000\n");
  EXPECT_FALSE(ReadCgroupCpuLimit(root.path()));
  WriteTextFile(root / "sys/fs/cgroup/cpu.max", "800000 100000\n");
  WriteTextFile(root / "sys/fs/cgroup/parent/cpu.max", "125000 50000\n");
  EXPECT_EQ(ReadCgroupCpuLimit(root.path()), 3);
}

TEST(CgroupCpuLimit, UsesCpuControllerInV1) {
  const TempDirectory root;
  WriteTextFile(root / "proc/self/cgroup", "5:cpuset:/unrelated\n4:cpu,cpuacct:/job\n");
  for (const auto& [group, quota_us] :
       {std::pair{".", "-1\n"}, {"job", "400000\n"}, {"unrelated", "100000\n"}}) {
    WriteTextFile(root / "sys/fs/cgroup/cpu" / group / "cpu.cfs_quota_us", quota_us);
    WriteTextFile(root / "sys/fs/cgroup/cpu" / group / "cpu.cfs_period_us", "100000\n");
  }
  EXPECT_EQ(ReadCgroupCpuLimit(root.path()), 4);
}

TEST(MemoryBudget, LimitsThreadCount) {
  constexpr size_t kBudgetBytes = size_t{1000} << 20;
  EXPECT_EQ(ClampThreadCount(kBudgetBytes, 64), 8);
  EXPECT_EQ(ClampThreadCount(kBudgetBytes, 1), 1);
}

TEST(MemoryBudget, AcceptsTasksUpToTaskBudget) {
  constexpr size_t kBudgetBytes = size_t{1000} << 20;
  const auto get_error = [&](size_t task_bytes) {
    return GetErrorMessage([&] { CheckMemoryLimit(kBudgetBytes, task_bytes, "the task"); });
  };
  EXPECT_EQ(get_error(GetTaskMemoryBudget(kBudgetBytes)), "no error");
  EXPECT_THAT(get_error(GetTaskMemoryBudget(kBudgetBytes) + 100),
              HasSubstr("the task requires --memory 1001M"));
}

// The limit suffices for the cloud, but not for the later stages.
class LowMemoryLimit : public SyntheticRun {
 protected:
  LowMemoryLimit() {
    RenderImages({.image_count = 3, .width = 400, .height = 300, .angular_step_deg = 6});
    options = {.memory_bytes = 200'000'000};
  }
};

TEST_F(LowMemoryLimit, IsReportedByPreflightCheck) {
  EXPECT_THAT(RunPreflightCheck(image_directory, options).problems,
              testing::ElementsAre(testing::Field(&PreflightProblem::message,
                                                  HasSubstr("the mesh requires --memory"))));
}

TEST_F(LowMemoryLimit, RejectsRunBeforeProcessing) {
  EXPECT_THAT(GetRunError(), AllOf(HasSubstr("requires --memory"), HasSubstr("use --until cloud")));
  EXPECT_FALSE(exists(output_directory));
}

TEST_F(LowMemoryLimit, AllowsRunUntilCloud) {
  options.until = Phase::kCloud;
  EXPECT_GT(RunReconstruction().points, 10'000);
}

}  // namespace
}  // namespace relievo
