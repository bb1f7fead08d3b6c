#include "io/images/ffmpeg.h"

#include <tbb/task_arena.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <utility>

#include "io/metadata/xmp_packet.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

// The whitelists stop a playlist with a video extension from opening other files or the network.
ProgramResult RunFfmpegProgram(const std::string& program, const Path& path,
                               const std::vector<std::string>& input_options,
                               const std::vector<std::string>& output_options,
                               const std::function<void(std::FILE*)>& read_output) {
  std::vector<std::string> arguments = {program,
                                        "-v",
                                        "error",
                                        "-threads",
                                        std::to_string(tbb::this_task_arena::max_concurrency()),
                                        "-protocol_whitelist",
                                        "file",
                                        "-format_whitelist",
                                        "mov,matroska,avi,mpegts"};
  arguments.append_range(input_options);
  arguments.insert(arguments.end(), {"-i", "file:" + absolute(path).string()});
  arguments.append_range(output_options);
  ProgramResult result = ReadProgramOutput(std::move(arguments), read_output);
  // Callers treat `Error` as an invalid input file, which a killed process does not imply.
  if (result.exit_status == 128 + SIGKILL)
    throw std::runtime_error(program + " was killed; run the command again");
  return result;
}

}  // namespace

ProgramResult RunFfmpeg(const Path& path, const std::vector<std::string>& input_options,
                        const std::vector<std::string>& output_options,
                        const std::function<void(std::FILE*)>& read_output) {
  return RunFfmpegProgram("ffmpeg", path, input_options, output_options, read_output);
}

std::string ProbeSection::GetText(const std::string& key) const {
  const auto entry = entries.find(key);
  return entry == entries.end() ? "" : entry->second;
}

double ProbeSection::GetNumber(const std::string& key, double fallback) const {
  const std::vector<double> numbers = ParseNumberList(GetText(key));
  return numbers.empty() ? fallback : numbers[0];
}

ProgramResult RunFfprobe(const Path& path, const std::string& stream_specifier,
                         const std::string& entries,
                         const std::function<void(const ProbeSection&)>& on_section) {
  const auto read_sections = [&](std::FILE* stream) {
    ProbeSection section;
    for (std::array<char, 256> text; std::fgets(text.data(), text.size(), stream) != nullptr;) {
      const std::string_view line = text.data();
      if (line == "[/PACKET]\n" || line == "[/STREAM]\n" || line == "[/FORMAT]\n") {
        on_section(std::exchange(section, {}));
      } else if (const auto fields = SplitFields(line, "=\n"); fields.size() == 2) {
        section.entries.emplace(fields[0], fields[1]);
      }
    }
  };
  return RunFfmpegProgram("ffprobe", path, {},
                          {"-select_streams", stream_specifier, "-show_entries", entries},
                          read_sections);
}

}  // namespace relievo
