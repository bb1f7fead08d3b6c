#pragma once

#include <CLI/CLI.hpp>

#include "relievo/pipeline/align_files.h"
#include "relievo/pipeline/clean.h"
#include "relievo/pipeline/command_options.h"
#include "relievo/pipeline/export.h"
#include "tools/cli/measure_command.h"
#include "tools/cli/stereo_command.h"
#include "tools/viewer/view_command.h"

namespace relievo {

// The parsed command line. Each command reads only its own members.
struct Arguments {
  std::optional<int> thread_count;
  Path input_path;
  Path output_directory;
  ReconstructOptions reconstruct;  // Also holds --memory, --device and --panel for other commands.
  bool should_print_json = false;

  std::optional<Format> export_format;
  Path export_destination;
  ExportOptions export_options;
  CleanOptions clean;
  Path fixed_image_path;
  Path moving_image_path;
  AlignOptions align;
  StereoCommand stereo;
  ViewOptions view;
  MeasureCommand measure;
};

// Calls `validate`, and rethrows an `Error` as a usage error.
void ValidateUsage(const std::function<void()>& validate);

void AddDescribedFlags(CLI::App& app, const std::vector<OptionDescription>& options);
void AddGlobalFlags(CLI::App& app, Arguments& arguments);
void AddExportFlags(CLI::App& app, Arguments& arguments);
void AddViewFlags(CLI::App& app, Arguments& arguments);
void AddAlignFlags(CLI::App& app, Arguments& arguments);
void AddStereoFlags(CLI::App& app, StereoCommand& command);

}  // namespace relievo
