#pragma once

#include <filesystem>
#include <optional>

#include "relievo/core/image_size.h"
#include "relievo/device/stereo_backend.h"

// All methods of `relievo stereo` and Python's `compute_disparity`.
namespace relievo {

enum class PairNetwork { kDispNet, kGcNet };
enum class Refinement { kNone, kLearned };

struct StereoOptions {
  PairOptions matcher;
  std::optional<PairNetwork> network;  // Replaces the method and the cost of `matcher`.
  Refinement refinement = Refinement::kNone;
  // An ONNX model that replaces the shipped one of `network` or, without that, of `refinement`.
  std::optional<std::filesystem::path> weights_path;
};

// Throws if an option contradicts another.
void CheckOptions(const StereoOptions& options);

// Returns the peak memory of `ComputeDisparities`, including its images of `size`.
size_t EstimatePairMemoryBytes(ImageSize size, const StereoOptions& options);

// Returns the device of the backend for `options`. Throws if they cannot run on `requested_device`.
DeviceType SelectPairDevice(DeviceType requested_device, const StereoOptions& options);

// Matches a rectified pair, and supplies the built-in networks that `options` need. The compiled
// models remain in memory for the next call.
Disparities ComputeDisparities(StereoBackend& backend, const GrayImage& left,
                               const GrayImage& right, const StereoOptions& options);

}  // namespace relievo
