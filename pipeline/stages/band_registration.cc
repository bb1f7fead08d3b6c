#include "pipeline/stages/band_registration.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <format>
#include <map>
#include <string>
#include <string_view>

#include "pipeline/stages/run_context.h"
#include "pipeline/stages/stages.h"
#include "relievo/align/band_findings.h"
#include "relievo/align/band_sampling.h"
#include "relievo/align/radiometric_calibration.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

// Quantizes `band` to 16 bits, which exceeds the precision of the sensors. UINT16_MAX encodes NaN.
void WriteQuantizedBand(std::ostream& stream, const GrayImage& band) {
  float max_value = 1e-20F;
  for (const float value : band) max_value = std::max(max_value, value);
  const float step = max_value / (UINT16_MAX - 1);
  WriteValue(stream, step);
  WriteImage(stream, TransformImage(band, [&](float value) {
               return static_cast<uint16_t>(std::isnan(value) ? UINT16_MAX : value / step + 0.5F);
             }));
}

GrayImage ReadQuantizedBand(BinaryReader& reader) {
  const auto step = reader.Read<float>();
  return TransformImage(reader.ReadImage<uint16_t>(), [&](uint16_t quantized) {
    return quantized == UINT16_MAX ? NAN : step * quantized;
  });
}

std::string ToPlyPropertyName(const BandLabel& band) {
  std::string name = "band_" + ToLower(band.name);
  std::ranges::replace_if(
      name, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); }, '_');
  return name;
}

StageEstimate EstimateBandsStage(const Workload& workload) {
  const MultispectralDataset& dataset = workload.multispectral->dataset;
  const double band_image_count =
      workload.weighted_image_count * static_cast<double>(dataset.bands.size());
  return {.duration_s = 17 + 0.7 * band_image_count,
          .disk_bytes = 8e6 * band_image_count,
          .min_task_bytes = EstimateBandStackBytes(dataset),
          .preferred_bytes = 80'000'000 * dataset.bands.size(),
          .task_name = "a capture"};
}

StageResult RunBandsStage(RunContext& context) {
  context.bands.emplace(context.runner, *context.views, *context.inputs.multispectral);
  return {.key = context.bands->key().digest()};
}

}  // namespace

RegisteredBands::RegisteredBands(const TaskRunner& runner, const CachedViews& views,
                                 MultispectralInput& input)
    : cache_(runner.cache()), views_(views), input_(input) {
  const BandStacker stacker(runner, input, StackGrid::kOriginal);
  std::map<std::string_view, Capture*> capture_by_reference_name;
  for (Capture& capture : input.dataset.captures)
    capture_by_reference_name[capture.images[0].source.name] = &capture;
  for (int view_index = 0; view_index < views.size(); ++view_index) {
    Capture* capture = capture_by_reference_name.at(views[view_index].image.name);
    captures_.push_back(capture);
    radiance_keys_.push_back(stacker.GetRadianceKey(*capture));
    key_.Add(stacker.GetReflectanceKey(*capture));
  }
  const auto write_stack = [&](int view_index, const Path& path) {
    const Capture& capture = *captures_[view_index];
    const std::optional<BandStack> stack = stacker.ComputeRadianceStack(capture);
    if (!stack) throw Error("no image of capture {} is readable", capture.name);
    WriteFile(path, [&](std::ostream& stream) {
      for (const GrayImage& channel : stack->channels) WriteQuantizedBand(stream, channel);
    });
  };
  runner.Run({"bands", radiance_keys_, EstimateBandStackBytes(dataset()), write_stack});
  for (Capture* capture : captures_) {
    // The views of a wide camera share their capture.
    if (!capture->registration && stacker.HasDiagnostics(*capture))
      stacker.LoadDiagnostics(*capture);
  }
  ReportRegistrationFindings(dataset(), runner.progress());
}

std::vector<GrayImage> RegisteredBands::ReadReflectances(int view_index) const {
  BinaryReader reader(cache_.GetPath(radiance_keys_[view_index]));
  std::vector<GrayImage> bands(dataset().bands.size());
  for (GrayImage& band : bands) band = ReadQuantizedBand(reader);
  ConvertToReflectance(dataset(), *captures_[view_index], bands);
  return bands;
}

ExtraPointProperties RegisteredBands::CreatePointProperties(const CachedCloud& cloud,
                                                            const Eigen::Vector3d& origin) const {
  ExtraPointProperties properties{.comment =
                                      std::format("reflectance {}, band scale {}",
                                                  ToString(dataset().GetReflectanceSource()),
                                                  GetBandScaleName(dataset().HasCommonScale()))};
  for (const BandLabel& band : dataset().bands) properties.names.push_back(ToPlyPropertyName(band));
  properties.read_chunk = [this, &cloud, origin](int view_index) {
    const Pose cam_from_cloud =
        views_.GetViews()[view_index].cam_from_world * Pose{.translation = origin};
    return SampleBandsAtPoints(ReadReflectances(view_index), views_.GetOriginalCamera(view_index),
                               cam_from_cloud, cloud.ReadChunk(view_index),
                               views_.GetShutterMotion(view_index));
  };
  return properties;
}

StageDefinition DefineBandsStage() {
  return {.id = StageId::kBands,
          .phase = Phase::kCloud,
          .dependencies = {StageId::kRadiometry, StageId::kUndistort},
          .shard_step = Shard::Step::kTiles,
          .is_enabled = [](const Workload& workload) { return workload.multispectral != nullptr; },
          .estimate = EstimateBandsStage,
          .run = RunBandsStage};
}

}  // namespace relievo
