#include "python/bindings/module.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

// In the order of `OptionType`.
constexpr std::array kOptionTypeNames = {
    "flag",   "choice",         "choice_list",        "integer",
    "number", "number_list",    "number_map",         "path",
    "text",   "text_or_number", "text_or_number_list"};

// `set_name` is that of a `TypedDict` in relievo/options.py.
std::vector<OptionDescription> DescribeOptionSet(std::string_view set_name, Call& call) {
  ReconstructOptions& options = call.options;
  std::vector<OptionDescription> descriptions = DescribeResourceOptions(options, call.thread_count);
  const auto add_if = [&](std::initializer_list<std::string_view> set_names, const auto& describe) {
    if (std::ranges::contains(set_names, set_name)) descriptions.append_range(describe());
  };
  add_if({"DemoOptions", "CheckOptions", "ReconstructOptions"},
         [&] { return DescribeProcessingOptions(options); });
  add_if({"CheckOptions", "ReconstructOptions"}, [&] { return DescribeInputOptions(options); });
  add_if({"ReconstructOptions"}, [&] { return std::array{DescribeShardOption(options.shard)}; });
  add_if({"BandsOptions"}, [&] { return std::array{DescribePanelOption(options.panel_albedos)}; });
  add_if({"ExportOptions"},
         [&] { return std::array{DescribeExportFormatOption(call.export_format)}; });
  add_if({"StereoOptions"}, [&] { return DescribeOptions(call.stereo_options); });
  add_if({"MeshOptions"}, [&] { return DescribeOptions(options.mesh); });
  add_if({"CameraOptions"}, [&] {
    std::vector<OptionDescription> camera_options = DescribeOptions(options.mapping);
    // COLMAP's mapper works on files.
    std::erase_if(camera_options, [](const auto& option) { return option.name == "mapper"; });
    camera_options.append_range(DescribeOptions(options.georeference));
    return camera_options;
  });
  add_if({"ViewOptions", "DepthOptions"}, [&] {
    std::vector<OptionDescription> depth_options = DescribeOptions(options.depth);
    std::erase_if(depth_options, [&](const OptionDescription& option) {
      return (option.name == "quality") != (set_name == "ViewOptions");
    });
    return depth_options;
  });
  return descriptions;
}

auto ListOptions(std::string_view set_name) {
  Call call;
  std::vector<std::tuple<std::string_view, std::string_view, std::string_view,
                         std::vector<std::string>, std::string>>
      options;
  for (const OptionDescription& option : DescribeOptionSet(set_name, call)) {
    options.emplace_back(option.name, kOptionTypeNames[std::to_underlying(option.type)],
                         option.help, option.choices, option.format());
  }
  return options;
}

// `values` are bytes, since a path need not be UTF-8.
Call CreateCall(std::string_view set_name,
                const std::vector<std::pair<std::string, nb::bytes>>& values, nb::object on_event) {
  Call call{.on_event = std::move(on_event)};
  for (const OptionDescription& option : DescribeOptionSet(set_name, call)) {
    for (const auto& [name, value] : values) {
      if (name == option.name) option.parse({value.c_str(), value.size()});
    }
  }
  CheckOptions(call.options);
  CheckOptions(call.stereo_options);
  return call;
}

}  // namespace

void DefineOptionBindings(nb::module_& module) {
  nb::class_<Call>(module, "Call").def("cancel", [](Call& call) {
    call.stop_source.request_stop();
  });
  module.def("list_options", ListOptions);
  module.def("create_call", CreateCall);
}

}  // namespace relievo
