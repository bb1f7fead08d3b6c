#include "pipeline/export/destination.h"

#include "pipeline/runtime/file_digests.h"
#include "pipeline/runtime/output_directory.h"
#include "pipeline/stages/stages.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

// An append-only list of "PATH_DIGEST CONTENT_DIGEST" lines; the last line for a path applies. It
// is separate from the manifest, so that a file can be exported without the directory's lock.
constexpr const char* kExportRecordName = ".relievo-exports";
constexpr const char* kUnknownDigest = "unknown";

std::string HashExportPath(const Path& destination) {
  return CacheKey().Add(weakly_canonical(absolute(destination)).string()).digest();
}

std::optional<std::string> FindExportDigest(const Path& output_directory, const Path& destination) {
  const std::string path_digest = HashExportPath(destination);
  std::optional<std::string> result;
  std::ifstream stream(output_directory / kExportRecordName);
  for (std::string line; std::getline(stream, line);) {
    if (!line.starts_with(path_digest + ' ')) continue;
    result = line.substr(path_digest.size() + 1);
    if (result->size() != path_digest.size()) result.reset();
  }
  return result;
}

// Ignores errors: the output directory may be read-only, and a missing record is safe.
void RecordExportDigest(const Path& output_directory, const Path& destination,
                        std::string_view digest) {
  std::ofstream(output_directory / kExportRecordName, std::ios::app)
      << std::format("\n{} {}", HashExportPath(destination), digest);
}

// Returns e.g. cloud.previous-1.ply for cloud.ply.
Path FindUnusedBackupPath(const Path& path) {
  for (int number = 1;; ++number) {
    Path backup_path = Path(path).replace_extension(
        std::format(".previous-{}{}", number, path.extension().string()));
    if (!exists(backup_path)) return backup_path;
  }
}

bool BelongsToReconstruction(const Path& output_directory, Format format, const Path& destination) {
  const bool is_beside_results = exists(destination.parent_path() / kRunRecordName);
  const auto overlaps = [&](std::string_view name) {
    if (name.ends_with('/')) name.remove_suffix(1);
    return IsWithin(destination, output_directory / name) ||
           (is_beside_results && destination.filename() == name);
  };
  const auto overlaps_stage_outputs = [&](const StageDefinition& stage) {
    return stage.id != StageId::kDepthExport &&
           std::ranges::any_of(stage.output_prefixes, overlaps);
  };
  return overlaps(kCacheName) || std::ranges::any_of(GetStageGraph(), overlaps_stage_outputs) ||
         exists(destination / kRunRecordName) ||
         (GetFormatInfo(format).IsDirectory() && IsWithin(output_directory, destination));
}

}  // namespace

void CheckExportDestination(const std::array<Path, 2>& input_directories,
                            const Path& output_directory, Format format, const Path& destination) {
  for (const Path& directory : input_directories) {
    if (!directory.empty() &&
        (IsWithin(destination, directory) || IsWithin(destination / "images", directory) ||
         IsWithin(destination / "masks", directory))) {
      throw Error(
          "{} would be written inside the image or mask directory; choose a path outside {}",
          destination.string(), directory.string());
    }
  }
  if (BelongsToReconstruction(output_directory, format, destination))
    throw Error("{} belongs to a reconstruction; choose another path", destination.string());
  if (GetFormatInfo(format).IsDirectory() || !is_regular_file(destination)) return;
  const std::optional<std::string> digest = FindExportDigest(output_directory, destination);
  if (!digest) {
    CheckOverwriteAllowed(destination);
  } else if (*digest != HashFileContent(destination).digest()) {
    throw Error(
        "{} has been modified since it was exported, and would be overwritten; move it, or choose "
        "another path",
        destination.string());
  }
}

void WriteRecordedExport(const Path& output_directory, const Path& destination,
                         const std::function<void()>& write, Progress& progress) {
  Path backup_path;
  if (is_regular_file(destination) && !FindExportDigest(output_directory, destination)) {
    backup_path = FindUnusedBackupPath(destination);
    WriteFileAtomically(backup_path, [&](const Path& path) { copy_file(destination, path); });
  }
  RecordExportDigest(output_directory, destination, kUnknownDigest);
  write();
  const std::string digest = HashFileContent(destination).digest();
  RecordExportDigest(output_directory, destination, digest);
  if (backup_path.empty()) return;
  if (HashFileContent(backup_path).digest() == digest) {
    remove(backup_path);
  } else {
    progress.LogInfo(std::format("kept the existing {} as {}, since it may have been edited",
                                 destination.string(), backup_path.string()));
  }
}

}  // namespace relievo
