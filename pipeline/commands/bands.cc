#include "relievo/pipeline/bands.h"

#include <atomic>
#include <cmath>
#include <format>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "pipeline/input/input_set.h"
#include "pipeline/report/report.h"
#include "pipeline/runtime/output_directory.h"
#include "pipeline/runtime/run_log.h"
#include "pipeline/stages/band_stacker.h"
#include "pipeline/stages/radiometry.h"
#include "relievo/align/band_findings.h"
#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "relievo/core/text.h"
#include "relievo/io/photo.h"
#include "relievo/pipeline/memory.h"

namespace relievo {
namespace {

std::string GetStackFileName(const Capture& capture) { return capture.name + ".tif"; }

void WriteStackTiff(const Path& path, const MultispectralInput& input, const Capture& capture,
                    BandStack stack) {
  MultibandImage image{
      .bands = std::move(stack.channels),
      .bit_depth = 32,
      .labels = input.dataset.bands,
      .metadata = {{"TIFFTAG_SOFTWARE", std::string(kGeneratorTag)},
                   {kReflectanceMetadataKey, ToString(capture.GetReflectanceSource())},
                   {kBandScaleMetadataKey, GetBandScaleName(capture.HasCommonScale())},
                   {"PARALLAX_PIXELS", std::format("{:.1f}", stack.parallax_range_px)}}};
  const ImageTags& tags = input.GetInputImage(capture.images[0]).tags;
  if (tags.factory_intrinsics) image.metadata["PINHOLE"] = JoinValues(stack.camera.parameters, " ");
  if (tags.acquisition.gnss)
    image.metadata["POSITION"] = JoinValues(tags.acquisition.gnss->position, " ");
  if (!std::isnan(stack.residual_px))
    image.metadata["RESIDUAL_PIXELS"] = std::format("{:.2f}", stack.residual_px);
  if (!stack.fallback_sensor_names.empty())
    image.metadata["UNMATCHED_BANDS"] = JoinValues(stack.fallback_sensor_names, ",");
  WriteTiff(path, image);
}

// Warns about the TIFF files in `directory` that are not among `stack_file_names`.
void WarnAboutUnrelatedTiffs(const Path& directory, const std::set<std::string>& stack_file_names,
                             Progress& progress) {
  std::vector<std::string> unrelated_names;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    const Path name = entry.path().filename();
    if (name.extension() == ".tif" && !stack_file_names.contains(name))
      unrelated_names.push_back(name);
  }
  if (!unrelated_names.empty())
    progress.LogWarning("these files match no capture of the current input and are unchanged: " +
                        SummarizeNames(unrelated_names));
}

// Writes the stacks that are not up to date. Returns the number of captures that have a stack.
size_t WriteStacks(const TaskRunner& runner, MultispectralInput& input, const BandStacker& stacker,
                   OutputDirectory& output) {
  MultispectralDataset& dataset = input.dataset;
  Progress& progress = runner.progress();
  const int capture_count = static_cast<int>(dataset.captures.size());
  std::atomic<size_t> stack_count = 0;
  const auto write_stack = [&](int index) {
    Capture& capture = dataset.captures[index];
    const std::string name = GetStackFileName(capture);
    const CacheKey key = stacker.GetReflectanceKey(capture);
    const bool is_up_to_date = output.IsUpToDate(name, key) && stacker.HasDiagnostics(capture);
    if (!is_up_to_date) {
      std::optional<BandStack> stack = stacker.ComputeRadianceStack(capture);
      if (!stack) {
        capture.registration = RegistrationQuality{.has_missing_band = true};
        return ReportUnreadableImage(
            capture.name, Error("no image of capture {} is readable", capture.name), progress);
      }
      ConvertToReflectance(dataset, capture, stack->channels);
      output.WriteArtifact({name, key, [&](const Path& path) {
                              WriteStackTiff(path, input, capture, std::move(*stack));
                            }});
    }
    stacker.LoadDiagnostics(capture);
    ++stack_count;
    progress.Advance(is_up_to_date);
  };
  progress.BeginStage("bands", capture_count);
  ParallelForWithMemoryLimit(runner.memory_budget_bytes(), EstimateBandStackBytes(dataset),
                             capture_count, write_stack);
  progress.EndStage();
  ReportRegistrationFindings(dataset, progress);
  return stack_count;
}

}  // namespace

size_t StackBands(const Path& image_directory, const Path& output_directory,
                  const BandsOptions& options, Progress& progress) {
  RaiseMmapThreshold(GetMemoryBudget(options.memory_limit_bytes));
  RunLog log(progress);
  InputSet inputs = ReadInputImages({.image_directory = image_directory,
                                     .output_directory = output_directory,
                                     .cache_directory = output_directory / kCacheName},
                                    std::nullopt, log);
  std::optional<MultispectralInput> input =
      GroupMultispectralImages(std::move(inputs.images), CaptureGroupingMode::kBandsOnly, log);
  if (!input) {
    throw Error(
        "{} contains no multispectral captures: no file has band metadata, and there are no pairs "
        "such as a_rgb.jpg and a_nir.jpg",
        image_directory.string());
  }
  ReportIgnoredImages(*input, inputs.image_names, log);
  if (exists(output_directory / kRunRecordName))
    throw Error("{} contains a reconstruction; choose another output directory",
                output_directory.string());
  CheckMemoryLimit(options.memory_limit_bytes, EstimateBandStackBytes(input->dataset), "a capture");

  OutputDirectory output(output_directory);
  output.CheckReplaceable(kReportJsonName);
  std::set<std::string> stack_file_names;
  for (const Capture& capture : input->dataset.captures)
    output.CheckReplaceable(*stack_file_names.insert(GetStackFileName(capture)).first);
  output.Protect();
  const Cache cache(output_directory / kCacheName);
  const TaskRunner runner(cache, GetTaskMemoryBudget(options.memory_limit_bytes), log);
  inputs.digests->Save();

  RunRadiometricCalibration(runner, {.panel_albedos = options.panel_albedos}, *input);
  const BandStacker stacker(runner, *input, StackGrid::kUndistorted);
  WarnAboutUnrelatedTiffs(output_directory, stack_file_names, log);
  const size_t stack_count = WriteStacks(runner, *input, stacker, output);
  if (stack_count == 0) throw Error("no capture in {} is readable", image_directory.string());
  WriteBandsReport(*input, log, {image_directory, absolute(output_directory), output_directory},
                   output);
  cache.PruneSupersededEntries();
  return stack_count;
}

}  // namespace relievo
