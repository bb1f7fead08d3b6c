#include "pipeline/runtime/previous_results.h"

#include <format>
#include <map>

#include "relievo/core/text.h"

namespace relievo {
namespace {

// Marks a directory with `Retention::kUntilReplaced`. Has a line "DIGEST NAME" per artifact.
constexpr const char* kPendingListName = ".relievo-pending";

// GDAL's statistics and external overviews, which it would apply to a new raster of the same name.
constexpr std::array kSidecarSuffixes = {".aux.xml", ".ovr"};

void MoveSidecars(const Path& source, const Path& destination) {
  for (const char* suffix : kSidecarSuffixes) {
    const Path sidecar = Path(source).concat(suffix);
    if (exists(sidecar)) MovePath(sidecar, Path(destination).concat(suffix));
  }
}

// Removes `directory` and its ancestors below `root`, as long as they are empty.
void RemoveEmptyDirectories(Path directory, const Path& root) {
  std::error_code not_empty;
  while (!equivalent(directory, root, not_empty) && is_directory(symlink_status(directory)) &&
         remove(directory, not_empty))
    directory = directory.parent_path();
}

void ResolvePendingDirectory(const OutputDirectory& output_directory, const Path& directory,
                             Progress& progress) {
  const Path& root = output_directory.path();
  std::map<std::string, std::string> old_digests;
  std::ifstream list(directory / kPendingListName);
  for (std::string digest, name; list >> digest >> std::ws && std::getline(list, name);)
    old_digests[name] = digest;
  list.close();
  const auto is_unchanged = [&](const std::string& name) {
    return old_digests.contains(name) &&
           old_digests.at(name) == output_directory.GetContentDigest(name);
  };
  // Keys also differ between releases. If all rebuilt results are identical, down to the dense
  // cloud, then the inputs were the same, and the other results are still valid.
  const bool are_inputs_unchanged =
      is_unchanged(kCloudName) && std::ranges::all_of(old_digests, [&](const auto& entry) {
        const std::string& name = entry.first;
        return name == kReportHtmlName || name == kReportJsonName ||
               !output_directory.Contains(name) || is_unchanged(name);
      });
  std::vector<std::string> unreplaced_names;
  for (const auto& [name, old_digest] : old_digests) {
    if (are_inputs_unchanged && !output_directory.Contains(name) && exists(directory / name))
      MovePath(directory / name, root / name);
    if (is_unchanged(name)) MoveSidecars(directory / name, root / name);
    if (!output_directory.Contains(name)) unreplaced_names.push_back(name);
  }
  if (!unreplaced_names.empty()) {
    remove(directory / kPendingListName);
    progress.LogInfo(std::format(
        "moved the results of the earlier inputs or options to {}; this run did not rebuild {}",
        directory.string(), SummarizeNames(unreplaced_names)));
    return;
  }
  for (const auto& [name, old_digest] : old_digests) {
    remove_all(directory / name);
    RemoveEmptyDirectories((directory / name).parent_path(), root);
  }
  remove(directory / kRunRecordName);
  remove(directory / kPendingListName);
  RemoveEmptyDirectories(directory, root);
  if (exists(directory))
    progress.LogInfo(
        std::format("moved the sidecar files of replaced rasters to {}", directory.string()));
}

}  // namespace

Path MoveToPrevious(const OutputDirectory& output_directory, std::span<const std::string> names,
                    Retention retention) {
  const Path& root = output_directory.path();
  int number = 1;
  while (exists(root / kPreviousName / std::to_string(number))) ++number;
  Path directory = root / kPreviousName / std::to_string(number);
  create_directories(directory);
  if (retention == Retention::kUntilReplaced) {
    WriteFile(directory / kPendingListName, [&](std::ostream& stream) {
      for (const std::string& name : names)
        stream << output_directory.GetContentDigest(name) << ' ' << name << '\n';
    });
  }
  // With the run record, `relievo export` can read the moved results.
  if (exists(root / kRunRecordName))
    WriteFile(directory / kRunRecordName, ReadFile(root / kRunRecordName));
  for (const std::string& name : names) {
    output_directory.MoveArtifact(name, directory);
    MoveSidecars(root / name, directory / name);
    RemoveEmptyDirectories((root / name).parent_path(), root);
  }
  return directory;
}

void RetainPreviousResults(const OutputDirectory& output_directory, const Path& input_path) {
  if (IsWithin(input_path, output_directory.path() / kPreviousName))
    remove(canonical(input_path).parent_path() / kPendingListName);
}

void ResolvePreviousResults(const OutputDirectory& output_directory, Progress& progress) {
  std::vector<Path> pending_directories;
  std::error_code not_found;
  for (const auto& entry :
       std::filesystem::directory_iterator(output_directory.path() / kPreviousName, not_found)) {
    if (exists(entry.path() / kPendingListName, not_found)) pending_directories.push_back(entry);
  }
  for (const Path& directory : pending_directories)
    ResolvePendingDirectory(output_directory, directory, progress);
}

}  // namespace relievo
