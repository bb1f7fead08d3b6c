#include "relievo/core/cancellation.h"

#include <gtest/gtest.h>

#include <atomic>

#include "relievo/core/parallel.h"
#include "relievo/io/process.h"

namespace relievo {
namespace {

TEST(Cancellation, StopsNestedLoopsOnAllThreads) {
  constexpr int kCount = 1000;
  std::stop_source stop_source;
  const CancellationScope scope(stop_source.get_token());
  std::atomic<int> late_call_count = 0;
  const auto run_inner_loop = [&](int /*outer_index*/) {
    ParallelFor(kCount, [&](int index) {
      if (stop_source.stop_requested()) ++late_call_count;
      if (index == kCount / 2) stop_source.request_stop();
    });
  };
  EXPECT_THROW(ParallelForWithMemoryLimit(SIZE_MAX, 1, kCount, run_inner_loop), Cancelled);
  EXPECT_LT(late_call_count, kCount / 2);  // At most one per thread.
}

TEST(Cancellation, EndsWithItsScope) {
  std::stop_source stop_source;
  stop_source.request_stop();
  {
    const CancellationScope scope(stop_source.get_token());
    EXPECT_THROW(ParallelFor(8, [](int /*index*/) {}), Cancelled);
  }
  std::atomic<int> call_count = 0;
  ParallelFor(8, [&](int /*index*/) { ++call_count; });
  EXPECT_EQ(call_count, 8);
}

TEST(Cancellation, KillsChildProcess) {
  std::stop_source stop_source;
  const CancellationScope scope(stop_source.get_token());
  int line_count = 0;
  const auto on_line = [&](std::string_view /*line*/) {
    ++line_count;
    stop_source.request_stop();
  };
  EXPECT_THROW(
      RunProgram({"bash", "-c", "echo first; while ((SECONDS < 20)); do :; done; echo last"},
                 on_line),
      Cancelled);
  EXPECT_EQ(line_count, 1);
}

}  // namespace
}  // namespace relievo
