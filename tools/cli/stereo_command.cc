#include "tools/cli/stereo_command.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <print>
#include <set>
#include <vector>

#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "relievo/device/stereo_backend.h"
#include "relievo/io/calibration.h"
#include "relievo/io/pfm.h"
#include "relievo/io/photo.h"
#include "relievo/io/ply.h"
#include "relievo/pipeline/memory.h"
#include "relievo/stereo/disparity_conversion.h"

namespace relievo {
namespace {

// Throws if an output would overwrite an input or another output, or if its directory is missing.
void CheckStereoOutputPaths(const StereoCommand& command) {
  std::set<Path> used_paths;
  for (const Path& input_path :
       {command.left_path, command.right_path, command.calibration_path, command.prior_surface_path,
        command.prior_normals_path, command.options.weights_path.value_or("")}) {
    if (!input_path.empty()) used_paths.insert(weakly_canonical(absolute(input_path)));
  }
  for (const Path& output_path :
       {command.disparity_path, command.confidence_path, command.png_path, command.ply_path}) {
    if (output_path.empty()) continue;
    if (!used_paths.insert(weakly_canonical(absolute(output_path))).second) {
      throw Error("{} is specified twice and would be overwritten", output_path.string());
    }
    if (!is_directory(absolute(output_path).parent_path())) {
      throw Error("cannot write {}: its directory does not exist", output_path.string());
    }
  }
}

// Returns a default calibration if the command has none.
StereoCalibration ReadCalibrationForImage(const StereoCommand& command,
                                          const GrayImage& left_image) {
  if (command.calibration_path.empty()) return {};
  const StereoCalibration calibration = ReadStereoCalibration(command.calibration_path);
  if (calibration.width > 0 && calibration.width != left_image.width()) {
    throw Error("{} is for images {} pixels wide, but {} is {} pixels wide",
                command.calibration_path.string(), calibration.width, command.left_path.string(),
                left_image.width());
  }
  if (calibration.height > 0 && calibration.height != left_image.height()) {
    throw Error("{} is for images {} pixels high, but {} is {} pixels high",
                command.calibration_path.string(), calibration.height, command.left_path.string(),
                left_image.height());
  }
  return calibration;
}

// The coefficients are measured.
size_t EstimateStereoMemoryBytes(const StereoCommand& command) {
  const ImageSize size =
      std::max(ReadImageSize(command.left_path), ReadImageSize(command.right_path));
  const size_t pixel_count = size_t{1} * size.width * size.height;
  const size_t extra_bytes_per_pixel =
      (command.prior_normals_path.empty() ? 0 : 120) + (command.ply_path.empty() ? 0 : 20);
  return EstimatePairMemoryBytes(size, command.options) + extra_bytes_per_pixel * pixel_count;
}

StereoOptions MakeStereoOptions(const StereoCommand& command,
                                const StereoCalibration& calibration) {
  StereoOptions options = command.options;
  if (!command.prior_surface_path.empty()) {
    options.matcher.make_prior_surfaces = [surface = ReadPfm(command.prior_surface_path)](
                                              LabelRange) { return PriorSurfaces{surface}; };
  } else if (!command.prior_normals_path.empty()) {
    options.matcher.make_prior_surfaces = [normals = ReadColorImage(command.prior_normals_path),
                                           calibration](LabelRange range) {
      return IntegrateNormalMap(normals, calibration, range);
    };
  }
  return options;
}

void WriteStereoOutputs(const StereoCommand& command, const Disparities& result,
                        const StereoCalibration& calibration) {
  WritePfm(command.disparity_path, result.disparity);
  if (!command.confidence_path.empty()) {
    WritePfm(command.confidence_path, TransformImage(result.confidence, [](uint8_t confidence) {
               return static_cast<float>(confidence) / 255;
             }));
  }
  if (!command.png_path.empty()) WritePng(command.png_path, ColorizeDisparities(result.disparity));
  if (!command.ply_path.empty()) {
    std::vector<CloudPoint> points =
        TriangulateDisparities(result, ReadColorImage(command.left_path), calibration);
    WriteCloudPly(command.ply_path, {}, points.size(), 1, [&](int) { return std::move(points); });
  }
}

}  // namespace

void RunStereoCommand(const StereoCommand& command, DeviceType device_type,
                      std::optional<size_t> memory_limit_bytes, Progress& progress) {
  CheckStereoOutputPaths(command);
  CheckMemoryLimit(memory_limit_bytes, EstimateStereoMemoryBytes(command), "matching this pair");
  std::array<GrayImage, 2> images;
  ParallelFor(
      2, [&](int i) { images[i] = ReadGrey(i == 0 ? command.left_path : command.right_path); });
  const StereoCalibration calibration = ReadCalibrationForImage(command, images[0]);
  const StereoOptions options = MakeStereoOptions(command, calibration);
  const std::unique_ptr<StereoBackend> backend =
      CreateStereoBackend(SelectPairDevice(device_type, options), progress);
  Disparities result;
  std::chrono::duration<double, std::milli> min_duration_ms = std::chrono::hours::max();
  for (int repetition = 0; repetition < command.repeat_count; ++repetition) {
    result = {};
    const auto start_time = std::chrono::steady_clock::now();
    result = ComputeDisparities(*backend, images[0], images[1], options);
    min_duration_ms = std::min<decltype(min_duration_ms)>(
        min_duration_ms, std::chrono::steady_clock::now() - start_time);
  }
  WriteStereoOutputs(command, result, calibration);
  if (command.should_print_json) std::println("{{\"match_ms\": {:.3f}}}", min_duration_ms.count());
}

}  // namespace relievo
