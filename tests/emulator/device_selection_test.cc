#include <array>
#include <string>
#include <vector>

#include "relievo/device/stereo_backend.h"
#include "tests/emulator/emulator.h"
#include "tests/support/support.h"

// Device selection and fallback on emulated hardware configurations.

namespace relievo {
namespace {

using emulator::DeviceState;
using emulator::system_state;
using testing::ElementsAre;
using testing::HasSubstr;

class DeviceSelection : public testing::Test {
 protected:
  ~DeviceSelection() override { system_state = {}; }

  RecordingProgress progress;
};

struct UnusableSystem {
  emulator::SystemState state;
  std::string expected_reason;
};

std::vector<UnusableSystem> ListUnusableSystems() {
  return {{{.has_driver = false}, "no NVIDIA driver for CUDA 13"},
          {{.devices = {}}, "no NVIDIA GPU"},
          {{.devices = {{.memory_bytes = 300 << 20}}}, "only 300 MB"},
          {{.devices = {{.compute_capability_major = 6}}}, "compute capability 6.0"},
          {{.devices = {{.should_corrupt_downloads = true}}}, "failed the self-test"}};
}

TEST_F(DeviceSelection, AutoSelectsCpuAndLogsReasonWithoutUsableGpu) {
  for (const auto& [state, expected_reason] : ListUnusableSystems()) {
    system_state = state;
    progress.info_messages.clear();
    EXPECT_EQ(CreateStereoBackend(DeviceType::kAuto, progress)->GetName(), "the CPU");
    EXPECT_THAT(progress.info_messages, ElementsAre(HasSubstr(expected_reason)));
  }
}

TEST_F(DeviceSelection, CudaThrowsWithReasonWithoutUsableGpu) {
  for (const auto& [state, expected_reason] : ListUnusableSystems()) {
    system_state = state;
    EXPECT_THAT(GetErrorMessage([&] { CreateStereoBackend(DeviceType::kCuda, progress); }),
                HasSubstr(expected_reason));
  }
}

TEST_F(DeviceSelection, RunsMethodsWithoutCudaKernelsOnCpuUnlessCudaIsRequired) {
  const GrayImage left = MakeRandomTexture(60, 40, 1), right = MakeRandomTexture(60, 40, 2);
  const auto auto_backend = CreateStereoBackend(DeviceType::kAuto, progress);
  const auto cuda_backend = CreateStereoBackend(DeviceType::kCuda, progress);
  const auto expect_cuda_error = [&](const PairOptions& options) {
    EXPECT_THAT(GetErrorMessage([&] { cuda_backend->MatchPair(left, right, options); }),
                HasSubstr("no CUDA implementation"));
  };
  for (const MatchingMethod method :
       {MatchingMethod::kGraphCut, MatchingMethod::kSvm, MatchingMethod::kMlp}) {
    const PairOptions options{.max_disparity = 10, .engine = {.method = method}};
    EXPECT_EQ(auto_backend->MatchPair(left, right, options).disparity,
              MatchPair(left, right, options).disparity);
    expect_cuda_error(options);
  }
  expect_cuda_error({.cost = CostKind::kLearnedAccurate});
  EXPECT_THAT(progress.warnings, testing::IsEmpty());
}

class GpuOutOfMemory : public DeviceSelection {
 protected:
  // Creates a backend, and then reduces the GPU's memory below what matching the pair requires.
  std::unique_ptr<StereoBackend> CreateBackendAndLimitMemory(DeviceType device_type) {
    auto backend = CreateStereoBackend(device_type, progress);
    system_state.devices[0].memory_bytes = 1 << 20;
    return backend;
  }

  const GrayImage left = MakeRandomTexture(300, 200, 1), right = MakeRandomTexture(300, 200, 2);
  const PairOptions options{.max_disparity = 40};
};

TEST_F(GpuOutOfMemory, AutoFallsBackToCpuWithOneWarning) {
  const auto backend = CreateBackendAndLimitMemory(DeviceType::kAuto);
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(backend->MatchPair(left, right, options).disparity,
              MatchPair(left, right, options).disparity);
  }
  EXPECT_THAT(progress.warnings, ElementsAre(HasSubstr("insufficient free GPU memory")));
}

TEST_F(GpuOutOfMemory, CudaThrows) {
  const auto backend = CreateBackendAndLimitMemory(DeviceType::kCuda);
  EXPECT_THAT(GetErrorMessage([&] { backend->MatchPair(left, right, options); }),
              HasSubstr("insufficient free GPU memory"));
  EXPECT_THAT(progress.warnings, testing::IsEmpty());
}

// Three GPUs, of which the second fails the self-test.
class MultiGpu : public DeviceSelection {
 protected:
  MultiGpu() {
    system_state.devices = {{}, {.should_corrupt_downloads = true}, {}};
    backend = CreateStereoBackend(DeviceType::kAuto, progress);
    for (DeviceState& device : system_state.devices) device.uploaded_bytes = 0;
  }

  // Runs a second task while the first is loading its image. Each uploads one 40x30 image.
  void RunOverlappingTasks() {
    const View view{{40, 30, 40, 40, 20, 15}};
    const std::array inner_views = {
        LazyGrayView{view, "inner", [] { return GrayImage(40, 30, 0); }}};
    const std::array outer_views = {LazyGrayView{view, "outer", [&] {
                                                   backend->EstimateDepth(inner_views, {}, {});
                                                   return GrayImage(40, 30, 0);
                                                 }}};
    backend->EstimateDepth(outer_views, {}, {});
  }

  std::unique_ptr<StereoBackend> backend;
};

TEST_F(MultiGpu, WarnsAboutFaultyGpu) {
  EXPECT_THAT(progress.warnings, ElementsAre(HasSubstr("skipping a GPU")));
}

TEST_F(MultiGpu, DistributesTasksOverUsableGpus) {
  RunOverlappingTasks();
  EXPECT_EQ(system_state.devices[0].uploaded_bytes, 40 * 30 * sizeof(float));
  EXPECT_EQ(system_state.devices[1].uploaded_bytes, 0);
  EXPECT_EQ(system_state.devices[2].uploaded_bytes, 40 * 30 * sizeof(float));
}

TEST_F(MultiGpu, FreesDeviceMemoryOnDestruction) {
  RunOverlappingTasks();
  backend.reset();
  for (const DeviceState& device : system_state.devices) EXPECT_EQ(device.allocated_bytes, 0);
}

}  // namespace
}  // namespace relievo
