#include "tools/cli/measure_command.h"

#include <print>

#include "relievo/core/text.h"
#include "tools/cli/console.h"

namespace relievo {

void AddMeasureFlags(CLI::App& app, MeasureCommand& command) {
  app.add_option("OUT", command.output_directory, "Output directory of a reconstruction")
      ->required();
  app.add_option("KIND", command.kind, "What to measure")
      ->required()
      ->check(CLI::IsMember({"volume", "profile"}));
  app.add_option("GEOMETRY", command.geometry_path, "GeoJSON file of polygons or lines")
      ->required();
  app.add_option("--base", command.options.base,
                 "plane (fitted to the boundary; the default for volumes), lowest, dtm, a height, "
                 "or another output directory or DSM")
      ->type_name("BASE");
  app.add_option("--spacing", command.options.spacing_m,
                 "Distance between the samples of a profile (default: the cell size)")
      ->type_name("METERS");
  app.add_flag("--json", command.should_print_json, "Print the result as JSON");
}

void RunMeasureCommand(const MeasureCommand& command, Progress& progress) {
  const MeasurementKind kind =
      command.kind == "volume" ? MeasurementKind::kVolume : MeasurementKind::kProfile;
  const std::string json =
      Measure(command.output_directory, kind, ReadGeoJsonSource(command.geometry_path),
              command.options, progress);
  if (command.should_print_json) return std::println("{}", json);
  const std::string text = FormatMeasurements(kind, json);
  for (const std::string_view line : SplitFields(text, "\n"))
    std::println("{}", SanitizeForTerminal(line));
}

}  // namespace relievo
