#pragma once

#include <optional>
#include <string>

namespace relievo {

// The memory usage of the process before it runs any task.
inline constexpr size_t kBaseProcessBytes = 100'000'000;

// Returns the budget of the whole process: `user_limit_bytes` or, if that is unset, 3/4 of the
// system limit (physical memory or the control group's limit).
size_t GetMemoryBudget(std::optional<size_t> user_limit_bytes);

// Returns the part of the budget that tasks may use, after the base process, the per-thread
// buffers and the `resident_bytes` that the job holds throughout.
size_t GetTaskMemoryBudget(std::optional<size_t> user_limit_bytes, size_t resident_bytes = 0);

// Returns the number of cores that the affinity mask and the control group's CPU quota allow.
int GetAvailableCoreCount();

// Caps `requested_count` so that per-thread buffers fit in their fraction of `budget_bytes`. The
// cap is at least 2.
int ClampThreadCount(size_t budget_bytes, int requested_count);

// Throws if a task with a peak of `task_bytes` exceeds `user_limit_bytes` or, if that is unset,
// the system limit. The message names `task_name` and ends with `hint`.
void CheckMemoryLimit(std::optional<size_t> user_limit_bytes, size_t task_bytes,
                      std::string_view task_name, std::string_view hint = "");

// Each view allocates and frees the same large buffers, and faulting in new pages would cost more
// than the computation. Returns how much freed memory the allocator may retain for them.
size_t GetRetainedByteCount(size_t budget_bytes);

// Makes glibc retain such buffers without changing its settings: it adapts its thresholds to the
// largest block that was freed, unless the application has set them.
void RaiseMmapThreshold(size_t budget_bytes);

// Returns e.g. "250 MB" or "1.2 GB".
std::string FormatByteCount(double byte_count);

}  // namespace relievo
