#include "relievo/pipeline/memory.h"

#include <tbb/info.h>
#include <unistd.h>

#include <cstdlib>

#include "pipeline/runtime/system_resources.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

// 1/kReserveDivisor of a budget is reserved for per-thread buffers and allocator overhead.
constexpr size_t kReserveDivisor = 5;
constexpr size_t kBytesPerThread = 25 << 20;

size_t GetSystemMemoryLimit() {
  const size_t physical_bytes = size_t{1} * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE);
  return std::min(physical_bytes, ReadCgroupMemoryLimit("/").value_or(physical_bytes));
}

}  // namespace

size_t GetMemoryBudget(std::optional<size_t> user_limit_bytes) {
  return user_limit_bytes ? *user_limit_bytes : GetSystemMemoryLimit() / 4 * 3;
}

size_t GetTaskMemoryBudget(std::optional<size_t> user_limit_bytes, size_t resident_bytes) {
  const size_t budget_bytes =
      GetMemoryBudget(user_limit_bytes) / kReserveDivisor * (kReserveDivisor - 1);
  return budget_bytes - std::min(budget_bytes, kBaseProcessBytes + resident_bytes);
}

int GetAvailableCoreCount() {
  static const std::optional<int> quota_core_count = ReadCgroupCpuLimit("/");
  const int core_count = tbb::info::default_concurrency();
  return std::min(core_count, quota_core_count.value_or(core_count));
}

int ClampThreadCount(size_t budget_bytes, int requested_count) {
  const size_t max_count = std::max<size_t>(2, budget_bytes / kReserveDivisor / kBytesPerThread);
  return static_cast<int>(std::min<size_t>(requested_count, max_count));
}

void CheckMemoryLimit(std::optional<size_t> user_limit_bytes, size_t task_bytes,
                      std::string_view task_name, std::string_view hint) {
  const size_t limit_bytes = user_limit_bytes ? *user_limit_bytes : GetSystemMemoryLimit();
  const size_t required_bytes =
      (kBaseProcessBytes + task_bytes) / (kReserveDivisor - 1) * kReserveDivisor;
  if (required_bytes <= limit_bytes) return;
  throw Error("insufficient memory: {} requires --memory {}M, but {} is {}M{}{}", task_name,
              (required_bytes >> 20) + 1, user_limit_bytes ? "the limit" : "the system limit",
              limit_bytes >> 20, hint.empty() ? "" : "; ", hint);
}

size_t GetRetainedByteCount(size_t budget_bytes) {
  return std::min<size_t>(256 << 20, budget_bytes / 16);
}

void RaiseMmapThreshold(size_t budget_bytes) {
  constexpr size_t kMaxAdaptiveThresholdBytes = 31 << 20;
  // Volatile, or the compiler would omit the allocation. Its pages are never touched.
  void* volatile block =
      std::malloc(std::min(kMaxAdaptiveThresholdBytes, GetRetainedByteCount(budget_bytes) / 4));
  std::free(block);
}

std::string FormatByteCount(double byte_count) {
  return byte_count < 1e9 ? std::format("{:.0f} MB", byte_count / 1e6)
                          : std::format("{:.1f} GB", byte_count / 1e9);
}

}  // namespace relievo
