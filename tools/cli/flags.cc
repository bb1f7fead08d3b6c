#include "tools/cli/flags.h"

#include "relievo/core/error.h"
#include "relievo/core/text.h"
#include "tools/cli/config_file.h"

namespace relievo {
namespace {

CLI::Option* AddDescribedFlag(CLI::App& app, const OptionDescription& option) {
  const std::string name = std::format("--{}", option.name);
  const std::string help(option.help);
  const std::string default_value = option.format();
  if (option.type == OptionType::kFlag) {
    const std::string names =
        default_value == "true" ? std::format("{},!--no-{}", name, option.name) : name;
    const auto on_flag = [option](int64_t value) { option.parse(value > 0 ? "true" : "false"); };
    return app.add_flag_function(names, on_flag, help)->take_last();
  }
  const auto on_values = [option](const CLI::results_t& values) {
    ValidateUsage([&] { option.parse(JoinValues(values, ",")); });
    return true;
  };
  CLI::Option* flag = app.add_option(name, on_values, help)
                          ->type_size(option.value_count)
                          ->delimiter(option.value_count > 1 ? ',' : '\0')
                          ->type_name(option.choices.empty() ? std::string(option.value_name) : "")
                          ->default_str(default_value);
  if (!option.choices.empty()) flag->transform(CLI::IsMember(option.choices, CLI::ignore_case));
  if (option.type == OptionType::kChoiceList || option.type == OptionType::kNumberMap)
    flag->take_all();
  return flag;
}

}  // namespace

void ValidateUsage(const std::function<void()>& validate) {
  try {
    validate();
  } catch (const Error& error) {
    throw CLI::ValidationError(error.what());
  }
}

void AddDescribedFlags(CLI::App& app, const std::vector<OptionDescription>& options) {
  for (const OptionDescription& option : options)
    AddDescribedFlag(app, option)->group(std::string(option.group));
}

void AddGlobalFlags(CLI::App& app, Arguments& arguments) {
  AddDescribedFlags(app, DescribeResourceOptions(arguments.reconstruct, arguments.thread_count));
  app.set_config("--config", "", "TOML file of options, with a [section] per command");
  app.config_formatter(std::make_shared<TomlConfigFile>(app));
  app.allow_config_extras(CLI::config_extras_mode::error);
}

void AddExportFlags(CLI::App& app, Arguments& arguments) {
  app.add_option("OUT", arguments.output_directory, "Output directory of a reconstruction")
      ->required();
  AddDescribedFlag(app, DescribeExportFormatOption(arguments.export_format))->required();
  app.add_option("-o,--output", arguments.export_destination,
                 "File or directory to write; by default, the path in OUT that --export uses");
  app.add_option("--photos", arguments.export_options.image_directory,
                 "Image directory, if it has moved");
  app.add_option("--masks", arguments.export_options.mask_directory,
                 "Mask directory, if it has moved");
}

void AddViewFlags(CLI::App& app, Arguments& arguments) {
  app.add_option("OUT", arguments.output_directory, "Output directory of a reconstruction")
      ->required();
  app.add_option("--port", arguments.view.port, "Port on 127.0.0.1 (default: any free one)")
      ->check(CLI::Range(0, 65535));
  app.add_option("--photos", arguments.view.image_directory, "Image directory, if it has moved");
}

void AddAlignFlags(CLI::App& app, Arguments& arguments) {
  app.add_option("FIXED", arguments.fixed_image_path, "Reference image")->required();
  app.add_option("MOVING", arguments.moving_image_path, "Image to warp onto the reference")
      ->required();
  app.add_option("-o,--output", arguments.output_directory, "Output directory")->required();
  app.add_option("--seed", arguments.align.seed, "Random seed for the search and the training");
  app.add_flag("--learn,!--no-learn", arguments.align.should_train,
               "Train a descriptor on the pair instead of matching gradient orientations");
}

void AddStereoFlags(CLI::App& app, StereoCommand& command) {
  app.add_option("LEFT", command.left_path, "Left image")->required();
  app.add_option("RIGHT", command.right_path, "Right image")->required();
  app.add_option("-o,--output", command.disparity_path, "Disparity map of the left image, as PFM")
      ->required();
  AddDescribedFlags(app, DescribeOptions(command.options));
  CLI::Option* calibration =
      app.add_option("--calib", command.calibration_path, "Middlebury calib.txt");
  CLI::Option* prior_surface = app.add_option("--prior-surface", command.prior_surface_path,
                                              "Slant prior from this disparity map, as PFM");
  app.add_option("--prior-normals", command.prior_normals_path, "Slant prior from this normal map")
      ->needs(calibration)
      ->excludes(prior_surface);
  app.add_option("--confidence", command.confidence_path,
                 "Also write confidence in [0, 1], as PFM");
  app.add_option("--png", command.png_path, "Also write a color-mapped disparity image");
  app.add_option("--ply", command.ply_path, "Also write a point cloud")->needs(calibration);
  app.add_option("--repeat", command.repeat_count, "Number of repetitions, for timing")
      ->check(CLI::Range(1, 1'000'000));
  app.add_flag("--json", command.should_print_json, "Print the minimum matching time, match_ms");
}

}  // namespace relievo
