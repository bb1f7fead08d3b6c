#pragma once

#include <cmath>
#include <memory>
#include <optional>

#include "device/cuda/gpu.h"
#include "device/src/gpu_backend.h"
#include "device/src/gpu_error.h"
#include "tests/support/support.h"

// The `OnGpu` tests are linked twice: against the emulator, and against CUDA, where they are
// skipped if there is no GPU.

namespace relievo {

class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    try {
      CountGpus();
    } catch (const GpuError& error) {
      GTEST_SKIP() << error.what();
    }
    gpu_backend = CreateGpuBackend(0);
  }

  // Binds a new stream to the test's thread, so that the test can launch kernels directly.
  void BindStream(size_t memory_budget_bytes = size_t{1} << 30) {
    binding_.reset();
    binding_.emplace(stream_.emplace(0, memory_budget_bytes));
  }

  bool is_emulated() const { return gpu_backend->GetName() == "Emulator"; }

  std::unique_ptr<StereoBackend> gpu_backend;

 private:
  std::optional<Stream> stream_;
  std::optional<Stream::ScopedBinding> binding_;
};

// Treats NaN as equal to NaN.
template <typename T>
testing::AssertionResult AreImagesIdentical(const Image<T>& cpu_image, const Image<T>& gpu_image) {
  if (cpu_image.width() != gpu_image.width() || cpu_image.height() != gpu_image.height()) {
    return testing::AssertionFailure() << "the image sizes differ";
  }
  for (size_t i = 0; i < cpu_image.size(); ++i) {
    if (cpu_image[i] == gpu_image[i] || (std::isnan(cpu_image[i]) && std::isnan(gpu_image[i])))
      continue;
    return testing::AssertionFailure()
           << "pixel (" << i % cpu_image.width() << ", " << i / cpu_image.width() << ") is "
           << +cpu_image[i] << " on the CPU and " << +gpu_image[i] << " on the GPU";
  }
  return testing::AssertionSuccess();
}

}  // namespace relievo
