#include <sanitizer/common_interface_defs.h>

#include <array>
#include <boost/context/fiber.hpp>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "tests/emulator/cuda_runtime.h"

// Each CUDA thread of a block is a fiber that runs until it reaches a barrier or returns, so a
// missing barrier causes a wrong result. Odd blocks schedule their threads in reverse order, which
// exposes data races in either direction.

namespace relievo::emulator {
namespace {

namespace context = boost::context;

constexpr int kWarpSize = 32;
constexpr int kMaxThreadCount = 1024;

enum class ThreadState { kReady, kAtWarpBarrier, kAtBlockBarrier, kFinished };

struct StackBounds {
  const void* bottom = nullptr;
  size_t size_bytes = 0;
};

// Notifies AddressSanitizer of a stack switch.
struct StackSwitch {
#ifdef __SANITIZE_ADDRESS__
  explicit StackSwitch(StackBounds destination) {
    __sanitizer_start_switch_fiber(&fake_stack, destination.bottom, destination.size_bytes);
  }
  // Returns the bounds of the previous stack.
  static StackBounds FinishSwitch(void* saved_fake_stack) {
    StackBounds previous;
    __sanitizer_finish_switch_fiber(saved_fake_stack, &previous.bottom, &previous.size_bytes);
    return previous;
  }
#else
  explicit StackSwitch(StackBounds /*destination*/) {}
  static StackBounds FinishSwitch(void* /*saved_fake_stack*/) { return {}; }
#endif

  void* fake_stack = nullptr;
};

class FiberThread {
 public:
  static inline const std::function<void()>* thread_function = nullptr;

  FiberThread() {
    context::fixedsize_stack allocator(kStackBytes);
    const context::stack_context stack = allocator.allocate();
    stack_ = {static_cast<char*>(stack.sp) - stack.size, stack.size};
    fiber_ = {std::allocator_arg, context::preallocated(stack.sp, stack.size, stack), allocator,
              [this](context::fiber&& scheduler) -> context::fiber {
                scheduler_stack_ = StackSwitch::FinishSwitch(nullptr);
                for (scheduler_ = std::move(scheduler);; Suspend(ThreadState::kFinished)) {
                  (*thread_function)();
                }
              }};
  }

  void Resume() {
    const StackSwitch stack_switch(stack_);
    fiber_ = std::move(fiber_).resume();
    StackSwitch::FinishSwitch(stack_switch.fake_stack);
  }

  void Suspend(ThreadState new_state) {
    state = new_state;
    const StackSwitch stack_switch(scheduler_stack_);
    scheduler_ = std::move(scheduler_).resume();
    scheduler_stack_ = StackSwitch::FinishSwitch(stack_switch.fake_stack);
  }

  ThreadState state = ThreadState::kReady;

 private:
  // With a power of two, all stacks would map to the same cache sets.
  static constexpr size_t kStackBytes = (256 << 10) + 1344;

  context::fiber fiber_, scheduler_;
  StackBounds stack_, scheduler_stack_;
};

// The array is never destroyed, because the fibers never return.
FiberThread* GetThreads() {
  static auto* const threads = new FiberThread[kMaxThreadCount];
  return threads;
}

// Double-buffered: lanes read one buffer while they write the other.
std::array<std::array<uint32_t, kWarpSize>, 2> gather_buffers;
int write_buffer_index = 0;

// Runs a warp until it finishes or reaches a block barrier; returns true in the latter case.
bool RunWarp(int first_thread_index, bool is_reversed) {
  for (;; write_buffer_index ^= 1) {
    std::array<int, 4> state_counts{};
    for (int i = 0; i < kWarpSize; ++i) {
      threadIdx.x = first_thread_index + (is_reversed ? kWarpSize - 1 - i : i);
      FiberThread& thread = GetThreads()[threadIdx.x];
      if (thread.state != ThreadState::kFinished) thread.Resume();
      ++state_counts[std::to_underlying(thread.state)];
    }
    const int warp_barrier_count = state_counts[std::to_underlying(ThreadState::kAtWarpBarrier)];
    if (warp_barrier_count == 0) {
      return state_counts[std::to_underlying(ThreadState::kAtBlockBarrier)] > 0;
    }
    if (warp_barrier_count < kWarpSize) throw std::logic_error("a warp diverged at a barrier");
  }
}

void RunBlock(int thread_count, bool is_reversed) {
  for (int i = 0; i < thread_count; ++i) GetThreads()[i].state = ThreadState::kReady;
  for (bool is_running = true; is_running;) {
    is_running = false;
    for (int i = 0; i < thread_count; i += kWarpSize) {
      is_running |= RunWarp(is_reversed ? thread_count - kWarpSize - i : i, is_reversed);
    }
  }
}

}  // namespace

cudaError_t RunGrid(dim3 grid, dim3 block, const std::function<void()>& thread_function) {
  if (grid.x * grid.y * grid.z == 0 || grid.y > 65535 || block.x > kMaxThreadCount ||
      block.x % kWarpSize != 0) {
    return cudaErrorInvalidConfiguration;
  }
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  FiberThread::thread_function = &thread_function;
  for (size_t i = 0; i < size_t{grid.x} * grid.y * grid.z; ++i) {
    blockIdx = dim3(i % grid.x, i / grid.x % grid.y, i / grid.x / grid.y);
    RunBlock(static_cast<int>(block.x), i % 2 == 1);
  }
  return cudaSuccess;
}

const uint32_t* GatherAcrossWarp(uint32_t lane_value) {
  uint32_t* buffer = gather_buffers[write_buffer_index].data();
  buffer[GetCurrentLane()] = lane_value;
  GetThreads()[threadIdx.x].Suspend(ThreadState::kAtWarpBarrier);
  return buffer;
}

}  // namespace relievo::emulator

void __syncthreads() {  // NOLINT(readability-identifier-naming)
  relievo::emulator::GetThreads()[threadIdx.x].Suspend(
      relievo::emulator::ThreadState::kAtBlockBarrier);
}
