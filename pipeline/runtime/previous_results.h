#pragma once

#include <span>

#include "pipeline/runtime/output_directory.h"

// Stale artifacts move to previous/N in the output directory, instead of being deleted.
namespace relievo {

enum class Retention {
  kPermanent,
  kUntilReplaced,  // See `ResolvePreviousResults`.
};

// Moves the artifacts `names`, with the sidecar files in which GIS programs describe them and a
// copy of the run record, to a new directory previous/N. Returns its path.
Path MoveToPrevious(const OutputDirectory& output_directory, std::span<const std::string> names,
                    Retention retention);

// Makes the directory previous/N that contains `input_path` permanent, if there is one.
void RetainPreviousResults(const OutputDirectory& output_directory, const Path& input_path);

// Call it after a successful run. For each directory that this run or an interrupted one created
// with `kUntilReplaced`: if all of its artifacts have been replaced, removes them. Otherwise it
// keeps them all, so that they remain a consistent set, and reports the path.
void ResolvePreviousResults(const OutputDirectory& output_directory, Progress& progress);

}  // namespace relievo
