#include "tools/viewer/rerun_plan.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "pipeline/runtime/output_names.h"
#include "relievo/core/error.h"
#include "tools/viewer/run_summary.h"

namespace relievo {
namespace {

void ApplyOptionChanges(const ViewerSession& session, const OrderedJson& changes,
                        OptionValues& options) {
  for (const auto& [name, value] : changes.get<std::map<std::string, OrderedJson>>()) {
    const OptionType type = GetOptionType(name);
    if (value.is_null()) {
      options.erase(name);
    } else {
      const auto text = value.get<std::string>();
      options[name] = type == OptionType::kPath ? session.ResolveOutputPath(text).string() : text;
    }
  }
}

// Returns the option that gave the results their frame, if `options` have no replacement for it.
std::optional<std::string> FindMissingFrameOption(const RunSummary& summary,
                                                  const OptionValues& options) {
  const std::map<std::string, std::string> option_by_source = {
      {"gcps", "gcp"}, {"scale_bars", "scale-bars"}, {"known_poses", "cameras"}};
  const auto entry = option_by_source.find(summary.georeference_source);
  if (entry == option_by_source.end() || options.contains(entry->second) || options.contains("gcp"))
    return std::nullopt;
  return entry->second;
}

// Returns the flags that make a run end with the results that exist.
OptionValues InferPhaseOptions(const ViewerSession& session) {
  if (!session.ContainsOutput(kCloudName)) return {{"until", "sparse"}};
  const bool has_mesh = session.ContainsOutput(kMeshName);
  if (session.ContainsOutput(kTexturedModelName)) return {};
  if (session.ContainsOutput(kLasName)) return {{"skip", has_mesh ? "texture" : "mesh"}};
  return {{"until", has_mesh ? "mesh" : "cloud"}};
}

std::string QuoteShellArgument(const std::string& argument) {
  const auto is_plain = [](unsigned char character) {
    return std::isalnum(character) != 0 || std::string_view("+,-./:=_").contains(character);
  };
  if (!argument.empty() && std::ranges::all_of(argument, is_plain)) return argument;
  std::string quoted = "'";
  for (const char character : argument)
    quoted += character == '\'' ? "'\\''" : std::string(1, character);
  return quoted + "'";
}

}  // namespace

RerunPlan PlanRerun(const ViewerSession& session, const OptionValues& resource_options,
                    const OrderedJson& changes) {
  const Path& output_directory = session.output_directory();
  std::optional<RecordedCommand> command = ReadRecordedCommand(output_directory);
  if (!command) {
    throw Error("cannot rerun: {} is missing, so the input and the options are unknown",
                (output_directory / kRunRecordName).string());
  }
  OptionValues& options = command->options;
  const std::optional<Path>& moved_directory = session.image_directory_override();
  if (moved_directory && command->input_path == command->image_directory) {
    if (options.contains("masks") && options["masks"] == command->input_path)
      options["masks"] = *moved_directory;
    command->input_path = *moved_directory;
  }
  const RunSummary summary = ReadRunSummary(session);
  if (!command->has_all_options) {
    options.merge(InferPhaseOptions(session));
    // New GCPs bring their own CRS.
    if (summary.crs && !changes.contains("gcp")) options["crs"] = summary.crs->code;
  }
  for (const auto& [name, value] : resource_options) options[name] = value;
  ApplyOptionChanges(session, changes, options);

  RerunPlan plan{.arguments = {"reconstruct", command->input_path, output_directory},
                 .until = options.contains("until") ? options["until"] : kPhaseNames.back(),
                 .has_all_options = command->has_all_options};
  plan.arguments.append_range(FormatOptionFlags(options));
  const std::optional<std::string> missing_option = FindMissingFrameOption(summary, options);
  if (!exists(command->input_path)) {
    plan.error = std::format("{} does not exist; start relievo view with --photos if it has moved",
                             command->input_path.string());
  } else if (!command->has_all_options && missing_option) {
    plan.error = std::format(
        "These results were made with --{0}, whose value was not recorded. To keep their "
        "coordinates, add --{0} to this command and run it in a terminal.",
        *missing_option);
  }
  return plan;
}

std::string FormatCommandLine(const std::vector<std::string>& arguments) {
  std::string line = "relievo";
  for (const std::string& argument : arguments) line += " " + QuoteShellArgument(argument);
  return line;
}

}  // namespace relievo
