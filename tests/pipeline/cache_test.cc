#include "pipeline/runtime/cache.h"

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "pipeline/runtime/task_runner.h"
#include "relievo/core/error.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

CacheKey MakeVersionedKey(int version) { return CacheKey(StageId::kDepth, "test", version); }

std::vector<CacheKey> MakeDistinctKeys(int key_count) {
  std::vector<CacheKey> keys(key_count, MakeVersionedKey(1));
  for (int index = 0; index < key_count; ++index) keys[index].Add(index);
  return keys;
}

TEST(CacheKey, IsDeterministic) {
  EXPECT_EQ(MakeVersionedKey(1).Add("bc").digest(), MakeVersionedKey(1).Add("bc").digest());
}

TEST(CacheKey, DependsOnVersion) {
  EXPECT_NE(MakeVersionedKey(1).Add("bc").digest(), MakeVersionedKey(2).Add("bc").digest());
}

TEST(CacheKey, DependsOnFieldBoundaries) {
  EXPECT_NE(MakeVersionedKey(1).Add("bc").Add("d").digest(),
            MakeVersionedKey(1).Add("b").Add("cd").digest());
}

// With a budget of one task, the tasks run sequentially in index order.
class SequentialTaskRunner : public testing::Test {
 protected:
  void RunBatch(std::string_view label, int failing_index = -1) const {
    runner.Run({label, keys, 1, [&](int index, const Path& path) {
                  if (index == failing_index) throw Error("disk is full");
                  WriteTextFile(path, "result");
                }});
  }

  TempDirectory directory;
  RecordingProgress progress;
  const Cache cache{directory.path()};
  const TaskRunner runner{cache, 1, progress};
  const std::vector<CacheKey> keys = MakeDistinctKeys(6);
};

TEST_F(SequentialTaskRunner, ResumesAfterTaskFailure) {
  EXPECT_EQ(GetErrorMessage([&] { RunBatch("first", 4); }), "disk is full");
  RunBatch("second");
  EXPECT_EQ(progress.computed_task_counts["first"], 4);
  EXPECT_EQ(progress.computed_task_counts["second"], 2);
}

TEST_F(SequentialTaskRunner, RecomputesEmptyEntry) {
  RunBatch("first");
  resize_file(cache.GetPath(keys[0]), 0);
  RunBatch("second");
  EXPECT_EQ(progress.computed_task_counts["second"], 1);
}

TEST(TaskRunner, LimitsConcurrencyToMemoryBudget) {
  const TempDirectory directory;
  const Cache cache(directory.path());
  Progress silent_progress;
  std::atomic<int> running_count = 0;
  std::vector<int> concurrent_counts(12);
  const auto run_task = [&](int index, const Path& /*path*/) {
    concurrent_counts[index] = ++running_count;
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
    --running_count;
  };
  RunWithThreadCount(6, [&] {
    TaskRunner(cache, 250, silent_progress).Run({"", MakeDistinctKeys(12), 100, run_task});
  });
  EXPECT_THAT(concurrent_counts, testing::Each(testing::AnyOf(1, 2)));
}

}  // namespace
}  // namespace relievo
