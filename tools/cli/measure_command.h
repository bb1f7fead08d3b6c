#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <string>

#include "relievo/pipeline/measure.h"

namespace relievo {

struct MeasureCommand {
  std::filesystem::path output_directory;
  std::string kind;
  std::filesystem::path geometry_path;
  MeasureOptions options;
  bool should_print_json = false;
};

void AddMeasureFlags(CLI::App& app, MeasureCommand& command);
void RunMeasureCommand(const MeasureCommand& command, Progress& progress);

}  // namespace relievo
