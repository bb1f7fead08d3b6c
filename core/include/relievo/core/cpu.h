#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <type_traits>

#include "relievo/core/host_device.h"
#include "relievo/core/image_span.h"
#include "relievo/core/inplace_vector.h"
#include "relievo/core/parallel.h"

namespace relievo {

// The single-threaded CPU counterpart of a CUDA thread block. Each call ends with an implicit
// barrier.
struct SerialThreadBlock {
  template <typename Body>
  void ForEach(int width, int height, Body body) const {
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) body(x, y);
    }
  }

  // For each k < `sum_count`, sets sums[k] to the sum of get_term(k, i) over i < `term_count`. The
  // summation order is that of a warp reduction, so both back ends round identically.
  template <typename GetTerm>
  void ComputeSums(int sum_count, int term_count, float* sums, GetTerm get_term) const {
    constexpr int kWarpSize = 32;
    for (int k = 0; k < sum_count; ++k) {
      std::array<float, kWarpSize> lane_sums{};
      int offset = 0;
      for (; offset + kWarpSize <= term_count; offset += kWarpSize) {
        for (int i = 0; i < kWarpSize; ++i) lane_sums[i] += get_term(k, offset + i);
      }
      for (int i = 0; offset + i < term_count; ++i) lane_sums[i] += get_term(k, offset + i);
      for (int stride = kWarpSize / 2; stride > 0; stride /= 2) {
        for (int i = 0; i < stride; ++i) lane_sums[i] += lane_sums[i + stride];
      }
      sums[k] = lane_sums[0];
    }
  }
};

// The CPU back end. A back end defines where images are stored and how kernels are launched.
// Matching code is templated on the back end; the `device` module provides `Gpu`.
struct Cpu {
  // Calls `body(x, y)` for each pixel in unspecified order, so no call may read what another
  // writes.
  template <typename Body>
  static void ForEachPixel(int width, int height, const Body& body) {
    const int rows_per_task = 1 + (1 << 16) / std::max(1, width);
    ParallelFor((height + rows_per_task - 1) / rows_per_task, [&](int task_index) {
      // The compiler can prove that byte stores do not alias these local copies.
      const Body local_body = body;
      const int column_count = width;
      for (int y = task_index * rows_per_task, end_y = std::min(height, y + rows_per_task);
           y < end_y; ++y) {
        for (int x = 0; x < column_count; ++x) local_body(x, y);
      }
    });
  }

  // Calls `body(thread_block, shared_memory)` with an uninitialized `SharedMemory`.
  template <typename SharedMemory, typename Body>
  static void RunInThreadBlock(const Body& body) {
    SharedMemory shared_memory;
    body(SerialThreadBlock(), shared_memory);
  }

  // Calls `body(i)` for each i in [0, `count`). The GPU back end runs their kernels concurrently.
  template <typename Body>
  static void RunBatched(int count, const Body& body) {
    for (int i = 0; i < count; ++i) body(i);
  }

  template <typename T>
  static T ToHost(T image) {
    return image;
  }
  template <typename T>
  static T FromHost(T image) {
    return image;
  }
};

// A span parameter that is excluded from template argument deduction, so containers convert to it.
template <typename T>
using NonDeducedSpan = std::type_identity_t<std::span<const T>>;

}  // namespace relievo
