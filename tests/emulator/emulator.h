#pragma once

#include <cstddef>
#include <vector>

namespace relievo::emulator {

struct DeviceState {
  size_t memory_bytes = size_t{4} << 30;
  int compute_capability_major = 9;
  bool should_corrupt_downloads = false;

  size_t allocated_bytes = 0;
  size_t uploaded_bytes = 0;
};

// The system that the emulated CUDA runtime reports. Tests may modify it while no task is running.
struct SystemState {
  bool has_driver = true;
  std::vector<DeviceState> devices{1};
};
inline SystemState system_state;

}  // namespace relievo::emulator
