#pragma once

#include <functional>

#include "relievo/io/file.h"
#include "relievo/pipeline/export.h"

// Protects inputs, results and the user's files from exports.
namespace relievo {

// Throws if `destination` lies in one of the non-empty `input_directories`, belongs to a
// reconstruction, is a file that Relievo did not write, or is an export that was modified since.
void CheckExportDestination(const std::array<Path, 2>& input_directories,
                            const Path& output_directory, Format format, const Path& destination);

// Calls `write`, which replaces the file `destination`, and records its digest in
// `output_directory`. An existing file without such a record may have been edited, so it is kept
// under another name unless the new content is identical.
void WriteRecordedExport(const Path& output_directory, const Path& destination,
                         const std::function<void()>& write, Progress& progress);

}  // namespace relievo
