#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "relievo/pipeline/reconstruct.h"

// The arguments of the run that wrote an output directory's results, so that it can be repeated.
namespace relievo {

// The text of each option that differs from its default, by its flag without dashes.
using OptionValues = std::map<std::string, std::string>;

// Paths are absolute. Those within the output directory follow it when it is moved or copied.
struct RecordedCommand {
  std::filesystem::path input_path;
  std::filesystem::path image_directory;  // `input_path`, or the keyframes of a video.
  OptionValues options;
  // False for a directory that has only a run record, which has the masks and the depth options.
  bool has_all_options = true;
};

// Makes the paths absolute, and omits `--shard`.
OptionValues ListChangedOptions(const ReconstructOptions& reconstruct_options,
                                std::optional<int> thread_count = {});

// Also records the thread count of the current arena, if that is less than the default.
void WriteRecordedCommand(const std::filesystem::path& input_path,
                          const std::filesystem::path& output_directory,
                          const ReconstructOptions& options);

// Returns nullopt if the directory has no run record.
std::optional<RecordedCommand> ReadRecordedCommand(const std::filesystem::path& output_directory);

// Throws if `reconstruct` has no option `name`.
OptionType GetOptionType(std::string_view name);

// Returns the command-line flags of `values`. Throws if one is invalid or contradicts another.
std::vector<std::string> FormatOptionFlags(const OptionValues& values);

}  // namespace relievo
