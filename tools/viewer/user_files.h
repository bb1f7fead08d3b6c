#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "relievo/io/file.h"

// The files that a user saves from the page into the output directory, such as gcp_list.txt.
// `name` is a file name that the program chooses, never one from a request.
namespace relievo {

// Writes `content` to the first of `name`, STEM-2.EXT, STEM-3.EXT, ... that does not exist, or that
// this function wrote and nobody has modified since. Returns that file's name. Thread-safe.
std::string SaveUserFile(const Path& output_directory, const std::string& name,
                         std::string_view content);

// Makes `SaveUserFile` keep all existing files of `name`, as if they had been modified.
void ReleaseUserFiles(const Path& output_directory, const std::string& name);

// Returns the name of the most recently modified of these files, whoever wrote it.
std::optional<std::string> FindLatestUserFile(const Path& output_directory,
                                              const std::string& name);

}  // namespace relievo
