#pragma once

#include <span>
#include <string>
#include <vector>

#include "pipeline/report/json.h"
#include "relievo/io/file.h"
#include "relievo/pipeline/reconstruct.h"

// Reports are shared with others, so they must not reveal local directories, whose names often
// include the user's.
namespace relievo {

// Returns the directories of a run's inputs and outputs, each before its parent.
std::vector<Path> ListPrivateDirectories(const Path& image_directory, const Path& output_directory,
                                         ReconstructOptions options);

// Removes each of `private_directories` in turn from the start of the paths in `message`, and
// reduces all other absolute paths, also those of Windows, to their file names.
std::string RemoveLocalDirectories(std::string message, std::span<const Path> private_directories);

// Reduces the absolute paths in the names and CRS definitions of `document` to their file names.
void RemoveDirectoriesFromNames(OrderedJson& document);

}  // namespace relievo
