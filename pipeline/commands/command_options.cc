#include "relievo/pipeline/command_options.h"

#include <climits>
#include <ranges>

#include "pipeline/runtime/option_builders.h"
#include "relievo/pipeline/export.h"
#include "relievo/pipeline/memory.h"

namespace relievo {
namespace {

std::vector<std::string> ListFormatNames() {
  std::vector<std::string> names(kFormats.size());
  std::ranges::transform(kFormats, names.begin(), &FormatInfo::name);
  return names;
}

OptionDescription DescribeExports(std::vector<Format>& exports) {
  OptionDescription option = DescribeValue<std::vector<Format>>(
      OptionType::kChoiceList, "export", "CHOICE",
      "Also export this format into OUT; may be repeated", exports,
      [](const std::vector<Format>& formats) {
        const auto get_name = [](Format format) { return GetFormatInfo(format).name; };
        return JoinValues(formats | std::views::transform(get_name), ",");
      },
      [](std::string_view text) {
        const std::vector<std::string_view> fields = SplitFields(text, ",");
        std::vector<Format> formats(fields.size());
        std::ranges::transform(fields, formats.begin(), [](std::string_view field) {
          return kFormats[ParseChoiceIndex("export", field, ListFormatNames())].format;
        });
        return formats;
      });
  option.choices = ListFormatNames();
  return option;
}

// Parses a size such as "800M" or "1.5 GB". All units are powers of 1024.
size_t ParseMemorySize(std::string_view text) {
  constexpr double kMaxBytes = 1e18;
  constexpr std::string_view kPrefixes = "kmgtpe";
  const size_t unit_offset = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string unit = ToLower(text.substr(unit_offset));
  std::erase(unit, ' ');
  double byte_count = ParseNumber<double>(text.substr(0, unit_offset)).value_or(NAN);
  if (!unit.empty() && kPrefixes.contains(unit[0])) {
    byte_count *= std::pow(1024, kPrefixes.find(unit[0]) + 1);
    unit.erase(0, unit.ends_with("ib") ? 2 : 1);
  }
  if (!(byte_count < kMaxBytes) || (!unit.empty() && unit != "b"))
    throw Error("--memory: '{}' is not a size, such as 8G, 1.5G or 800M", text);
  if (byte_count < kBaseProcessBytes)
    throw Error("--memory is too small; include a unit, as in 8G or 800M");
  return static_cast<size_t>(byte_count);
}

// The values of `MatchingMethod` precede those of `PairNetwork`.
OptionDescription DescribeStereoMethod(StereoOptions& options) {
  constexpr size_t kMatchingMethodCount = std::to_underlying(MatchingMethod::kMlp) + 1;
  const std::vector<std::string> choices = {"block", "sgm", "forest",  "graph-cut",
                                            "svm",   "mlp", "dispnet", "gcnet"};
  return {.type = OptionType::kChoice,
          .name = "method",
          .value_name = "CHOICE",
          .help = "Disparity selection method, or an end-to-end network",
          .choices = choices,
          .format =
              [&options, choices] {
                return choices[options.network
                                   ? kMatchingMethodCount + std::to_underlying(*options.network)
                                   : std::to_underlying(options.matcher.engine.method)];
              },
          .parse =
              [&options, choices](std::string_view text) {
                const size_t index = ParseChoiceIndex("method", text, choices);
                options.network.reset();
                if (index < kMatchingMethodCount) {
                  options.matcher.engine.method = static_cast<MatchingMethod>(index);
                } else {
                  options.network = static_cast<PairNetwork>(index - kMatchingMethodCount);
                }
              }};
}

std::vector<OptionDescription> AssignOptionGroup(std::vector<OptionDescription> options,
                                                 std::string_view group) {
  for (OptionDescription& option : options) option.group = group;
  return options;
}

}  // namespace

std::vector<OptionDescription> DescribeProcessingOptions(ReconstructOptions& options) {
  std::vector<OptionDescription> descriptions = {
      DescribeChoice("until", "Last stage to run", options.until,
                     {kPhaseNames.begin(), kPhaseNames.end()}),
      DescribeChoice("skip", "Omit the texture, or the mesh and the texture; maps need neither",
                     options.skip, {kSkippedSurfaceNames.begin(), kSkippedSurfaceNames.end()}),
      DescribeExports(options.exports)};
  descriptions.append_range(DescribeOptions(options.mapping));
  descriptions.append_range(DescribeOptions(options.depth));
  descriptions.append_range(DescribeOptions(options.mesh));
  descriptions.append_range(DescribeOptions(options.report));
  return descriptions;
}

std::vector<OptionDescription> DescribeInputOptions(ReconstructOptions& options) {
  std::vector<OptionDescription> descriptions = {
      DescribeText("cameras", "DIR", "COLMAP model with known poses; only its images are used",
                   options.cameras),
      DescribeText("masks", "DIR", "Directory of masks; black pixels are ignored", options.masks),
      DescribeText("mesh", "FILE", "Edited PLY or OBJ mesh to texture instead of the fused mesh",
                   options.mesh.edited_mesh_path),
      DescribePanelOption(options.panel_albedos)};
  descriptions.append_range(DescribeOptions(options.video));
  descriptions.append_range(
      AssignOptionGroup(DescribeOptions(options.georeference), "Georeferencing"));
  descriptions.append_range(AssignOptionGroup(DescribeOptions(options.maps), "Maps"));
  return descriptions;
}

std::vector<OptionDescription> DescribeResourceOptions(ReconstructOptions& options,
                                                       std::optional<int>& thread_count) {
  return {
      DescribeChoice("device",
                     "Device for dense matching; auto uses the NVIDIA GPUs that pass a self-test",
                     options.device, {"auto", "cpu", "cuda"}),
      DescribeNumber("threads", "N", "Number of threads (default: all cores)", thread_count, 1,
                     1024),
      DescribeValue<size_t>(
          OptionType::kTextOrNumber, "memory", "SIZE",
          "Memory limit, such as 8G (default: 3/4 of the system's limit)", options.memory_bytes,
          [](size_t byte_count) { return std::to_string(byte_count); }, ParseMemorySize),
  };
}

OptionDescription DescribePanelOption(PanelAlbedos& albedos) {
  return DescribeValue<PanelAlbedos>(
      OptionType::kNumberMap, "panel", "ALBEDO",
      "Reflectance of the calibration panel, e.g. 0.5 or red=0.68,nir=0.61", albedos,
      [](const PanelAlbedos& values) {
        const auto format_entry = [](const auto& entry) {
          return std::format("{}={}", entry.first, entry.second);
        };
        return JoinValues(values | std::views::transform(format_entry), ",");
      },
      [](std::string_view text) {
        const std::vector<std::string_view> fields = SplitFields(text, ",");
        return ParsePanelAlbedos(std::vector<std::string>(fields.begin(), fields.end()));
      });
}

OptionDescription DescribeShardOption(std::optional<Shard>& shard) {
  return DescribeValue<Shard>(
      OptionType::kText, "shard", "STEP:I/N",
      "Run shard I of N of one step and write only the cache, e.g. depth:3/8", shard,
      [](const Shard& value) {
        return std::format("{}:{}/{}", Shard::kStepNames[std::to_underlying(value.step)],
                           value.index + 1, value.count);
      },
      Shard::Parse);
}

OptionDescription DescribeExportFormatOption(std::optional<Format>& format) {
  return DescribeChoice<std::optional<Format>, Format>("to", "Export format", format,
                                                       ListFormatNames());
}

std::vector<OptionDescription> DescribeOptions(StereoOptions& stereo_options) {
  PairOptions& options = stereo_options.matcher;
  return {
      DescribeNumber("max-disparity", "PX", "Maximum disparity (default: estimated)",
                     options.max_disparity, INT_MIN, INT_MAX),
      DescribeNumber("min-disparity", "PX", "Minimum disparity; may be negative",
                     options.min_disparity, INT_MIN, INT_MAX),
      DescribeStereoMethod(stereo_options),
      DescribeChoice("refine", "Correct the result of any method with a small network",
                     stereo_options.refinement, {"none", "learned"}),
      DescribeText("weights", "FILE",
                   "ONNX model to use for --method dispnet or gcnet, or else for --refine learned",
                   stereo_options.weights_path),
      DescribeChoice("cost", "Matching cost", options.cost,
                     {"ncc", "census", "sad", "ssd", "learned", "learned-accurate"}),
      DescribeNumber("paths", "4|8", "Number of SGM scanline directions", options.engine.path_count,
                     4, 8),
      DescribeChoice<std::optional<PlanePrior>, PlanePrior>(
          "prior", "Slant prior from planes fitted to a coarser level (default: planes for forest)",
          options.plane_prior, {"none", "planes", "planes-3d"}),
      DescribeFlag("right-view", "Pass the right image's disparities to the forest",
                   options.should_use_right_view),
      DescribeFlag("filter", "Apply the confidence-weighted median filter", options.should_filter),
      DescribeFlag("check", "Apply the left-right consistency check",
                   options.should_check_left_right),
      DescribeFlag("fill", "Fill invalid pixels with the background disparity",
                   options.should_fill_occlusions),
  };
}

}  // namespace relievo
