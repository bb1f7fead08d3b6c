#include "relievo/pipeline/recorded_command.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <ranges>

#include "pipeline/runtime/output_names.h"
#include "pipeline/runtime/run_record.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"
#include "relievo/pipeline/command_options.h"
#include "relievo/pipeline/memory.h"

// The file holds null-terminated strings: the version, the input path, the output directory, and
// then the flag and the value of each option.
namespace relievo {
namespace {

constexpr std::string_view kRecordedCommandVersion = "1";

struct RepeatableOptions {
  std::vector<OptionDescription> Describe() {
    std::vector<OptionDescription> descriptions = DescribeProcessingOptions(reconstruct);
    descriptions.append_range(DescribeInputOptions(reconstruct));
    descriptions.append_range(DescribeResourceOptions(reconstruct, thread_count));
    return descriptions;
  }

  ReconstructOptions reconstruct;
  std::optional<int> thread_count;
};

// A link to a file keeps its name, which gives its type and the names of its sidecars.
std::string FormatAbsolutePath(const Path& path) {
  if (is_directory(path)) return canonical(path);
  return weakly_canonical(absolute(path).parent_path()) / path.filename();
}

OptionDescription FindOptionByName(RepeatableOptions& options, std::string_view name) {
  const std::vector<OptionDescription> descriptions = options.Describe();
  const auto option = std::ranges::find(descriptions, name, &OptionDescription::name);
  if (option == descriptions.end()) throw Error("reconstruct has no option --{}", name);
  return *option;
}

}  // namespace

OptionValues ListChangedOptions(const ReconstructOptions& reconstruct_options,
                                std::optional<int> thread_count) {
  RepeatableOptions options{reconstruct_options, thread_count}, defaults;
  OptionValues values;
  for (const auto& [option, default_option] :
       std::views::zip(options.Describe(), defaults.Describe())) {
    const std::string value = option.format();
    if (value == default_option.format()) continue;
    values[std::string(option.name)] =
        option.type == OptionType::kPath ? FormatAbsolutePath(value) : value;
  }
  return values;
}

void WriteRecordedCommand(const Path& input_path, const Path& output_directory,
                          const ReconstructOptions& options) {
  std::optional<int> thread_count = tbb::this_task_arena::max_concurrency();
  if (*thread_count >= GetAvailableCoreCount()) thread_count.reset();
  WriteFile(output_directory / kRecordedCommandName, [&](std::ostream& stream) {
    stream << kRecordedCommandVersion << '\0' << FormatAbsolutePath(input_path) << '\0'
           << FormatAbsolutePath(output_directory) << '\0';
    for (const auto& [name, value] : ListChangedOptions(options, thread_count))
      stream << name << '\0' << value << '\0';
  });
}

std::optional<RecordedCommand> ReadRecordedCommand(const Path& output_directory) {
  const std::optional<RunRecord> record = ReadRunRecord(output_directory);
  if (!record) return std::nullopt;
  if (!exists(output_directory / kRecordedCommandName)) {
    return RecordedCommand{
        record->image_directory, record->image_directory,
        ListChangedOptions({.masks = record->mask_directory, .depth = record->depth_options}),
        /*has_all_options=*/false};
  }
  BinaryReader reader(output_directory / kRecordedCommandName);
  if (reader.ReadString() != kRecordedCommandVersion)
    throw Error("{} is corrupt, or from a later Relievo", reader.path().string());
  const Path input_path = reader.ReadString();
  const Path original_directory = reader.ReadString();
  const auto relocate_path = [&](const Path& path) {
    const Path relative_path = path.lexically_relative(original_directory);
    const bool is_inside = !relative_path.empty() && *relative_path.begin() != "..";
    return is_inside ? canonical(output_directory) / relative_path : path;
  };
  RecordedCommand command{relocate_path(input_path),
                          relocate_path(weakly_canonical(record->image_directory))};
  while (reader.remaining_bytes() > 0) {
    const std::string name = reader.ReadString();
    const std::string value = reader.ReadString();
    command.options[name] =
        GetOptionType(name) == OptionType::kPath ? relocate_path(value).string() : value;
  }
  return command;
}

OptionType GetOptionType(std::string_view name) {
  RepeatableOptions options;
  return FindOptionByName(options, name).type;
}

std::vector<std::string> FormatOptionFlags(const OptionValues& values) {
  RepeatableOptions options;
  for (const auto& [name, value] : values) FindOptionByName(options, name).parse(value);
  CheckOptions(options.reconstruct);
  std::vector<std::string> flags;
  for (const auto& [name, value] : ListChangedOptions(options.reconstruct, options.thread_count)) {
    const OptionType type = GetOptionType(name);
    if (type == OptionType::kFlag) {
      flags.push_back((value == "true" ? "--" : "--no-") + name);
    } else if (type == OptionType::kChoiceList) {
      for (const std::string_view choice : SplitFields(value, ","))
        flags.push_back(std::format("--{}={}", name, choice));
    } else {
      // One argument, so that a value that starts with a dash is not taken for a flag.
      flags.push_back(std::format("--{}={}", name, value));
    }
  }
  return flags;
}

}  // namespace relievo
