#pragma once

#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "relievo/io/file.h"
#include "relievo/io/process.h"

// Runs the ffmpeg and ffprobe programs, with only the options that versions 5.0 to 9 all accept.
namespace relievo {

// Passes the standard output of ffmpeg to `read_output`. Throws if the process is killed.
ProgramResult RunFfmpeg(const Path& path, const std::vector<std::string>& input_options,
                        const std::vector<std::string>& output_options,
                        const std::function<void(std::FILE*)>& read_output);

// The entries of a packet, stream or container, with those of its tags and side data.
struct ProbeSection {
  // Returns an empty string if `key` is missing.
  std::string GetText(const std::string& key) const;
  // Parses a decimal or a fraction. Returns `fallback` if `key` is missing.
  double GetNumber(const std::string& key, double fallback = 0) const;

  std::map<std::string, std::string> entries;
};

// Calls `on_section` for each section that ffprobe prints with `-select_streams stream_specifier
// -show_entries entries`: packets, then streams, then the container. Throws if the process is
// killed.
ProgramResult RunFfprobe(const Path& path, const std::string& stream_specifier,
                         const std::string& entries,
                         const std::function<void(const ProbeSection&)>& on_section);

}  // namespace relievo
