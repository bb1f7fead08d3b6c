#pragma once

namespace relievo {

// The device for dense matching. `kAuto` selects the NVIDIA GPUs that pass a self-test, or the CPU
// if there are none.
enum class DeviceType { kAuto, kCpu, kCuda };

}  // namespace relievo
