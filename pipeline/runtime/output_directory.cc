#include "pipeline/runtime/output_directory.h"

#include <set>

#include "pipeline/runtime/file_digests.h"
#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "relievo/io/colmap.h"

// The manifest's records (output directory format 1):
//   ARTIFACT        its content digest, "unfinished" while it is written, or "absent"
//   @seen ARTIFACT  the digest of its file status, followed by its content digest at that time
//   @ARTIFACT       the digest of its input key and its content digest
//   @STAGE          the stage's key
//   @kept           present if the directory is protected
namespace relievo {
namespace {

// Recorded before an artifact is written, so that a run killed just afterward can still replace it.
constexpr const char* kUnfinishedValue = "unfinished";
constexpr const char* kProtectedRecord = "@kept";

std::vector<Path> ListArtifactFiles(const Path& path) {
  if (!is_directory(path)) return {path};
  std::vector<Path> files;
  for (const char* stem : {"cameras", "images", "points3D", "rigs", "frames"})
    files.push_back((path / stem).concat(".bin"));
  files.push_back(path / kRollingShutterFileName);
  return files;
}

// Returns an empty string if the artifact does not exist.
std::string HashArtifact(const Path& path, CacheKey (*hash_file)(const Path&)) {
  CacheKey key;
  for (const Path& file : ListArtifactFiles(path)) {
    if (exists(file)) key.Add(hash_file(file));
  }
  return key.digest();
}

Path CreateOutputDirectory(Path path) {
  std::error_code error;
  create_directories(path, error);
  if (error) throw Error("cannot create the directory {}: {}", path.string(), error.message());
  // In this order, since a concurrent run creates the manifest before the cache.
  if (exists(path / kCacheName) && !exists(path / kManifestName)) {
    throw Error("{} was not made by Relievo; choose another output directory",
                (path / kCacheName).string());
  }
  return path;
}

// Removes the temporary files of a run that was killed.
void RemoveTemporaryFiles(const Path& root, const Manifest& manifest) {
  std::set<Path> directories = {root};
  for (const auto& [name, value] : manifest.GetRecords()) {
    if (value == kUnfinishedValue) directories.insert({root / name, (root / name).parent_path()});
  }
  std::error_code not_found;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(root / kCacheName, not_found)) {
    if (entry.is_directory(not_found)) directories.insert(entry);
  }
  for (const Path& directory : directories) {
    for (const auto& entry : std::filesystem::directory_iterator(directory, not_found)) {
      if (entry.path().filename().string().starts_with(kTemporaryFilePrefix)) remove(entry);
    }
  }
}

}  // namespace

OutputDirectory::OutputDirectory(Path path, LockMode lock_mode)
    : path_(CreateOutputDirectory(std::move(path))), manifest_(path_, lock_mode) {
  if (lock_mode != LockMode::kShared) RemoveTemporaryFiles(path_, manifest_);
}

std::string OutputDirectory::GetContentDigest(const std::string& name) const {
  const std::string status_digest = HashArtifact(path_ / name, HashFileStatus);
  if (status_digest.empty()) return "";
  const std::string memoized_digests = manifest_.GetValue("@seen " + name);
  if (memoized_digests.starts_with(status_digest))
    return memoized_digests.substr(status_digest.size());
  const std::string content_digest = HashArtifact(path_ / name, HashFileContent);
  manifest_.SetValue("@seen " + name, status_digest + content_digest);
  return content_digest;
}

bool OutputDirectory::IsOwned(const std::string& name) const {
  const std::string value = manifest_.GetValue(name);
  return !value.empty() && (value == kUnfinishedValue || value == GetContentDigest(name));
}

bool OutputDirectory::Contains(const std::string& name) const {
  return !HashArtifact(path_ / name, HashFileStatus).empty();
}

void OutputDirectory::CheckReplaceable(const std::string& name) const {
  // A text model would not be overwritten, but readers prefer the binary files beside it.
  if (IsOwned(name) || (!Contains(name) && !exists(path_ / name / "cameras.txt"))) return;
  throw Error(
      "{} was not made by Relievo, or has been modified since, and would be overwritten; move it, "
      "or choose another output directory",
      (path_ / name).string());
}

bool OutputDirectory::IsUpToDate(const std::string& name, const CacheKey& key) const {
  return !key.digest().empty() &&
         manifest_.GetValue("@" + name) == CacheKey(key).Add(GetContentDigest(name)).digest();
}

void OutputDirectory::WriteArtifact(const std::string& name,
                                    const std::function<void(const Path&)>& write) {
  CheckReplaceable(name);
  const auto record_content = [&] {
    const std::string digest = GetContentDigest(name);
    manifest_.SetValue(name, digest.empty() ? "absent" : digest);
  };
  manifest_.SetValue(name, kUnfinishedValue);
  create_directories((path_ / name).parent_path());
  try {
    write(path_ / name);
  } catch (const Error&) {
    record_content();
    throw;
  }
  record_content();
}

void OutputDirectory::WriteArtifact(const Artifact& artifact) {
  WriteArtifact(artifact.name, artifact.write);
  if (artifact.key.digest().empty()) return;
  manifest_.SetValue("@" + artifact.name,
                     CacheKey(artifact.key).Add(GetContentDigest(artifact.name)).digest());
}

void OutputDirectory::WriteArtifacts(const ArtifactBatch& batch, const TaskRunner& runner) {
  if (batch.artifacts.empty()) return;
  Progress no_progress;
  Progress& progress = batch.label.empty() ? no_progress : runner.progress();
  const auto artifact_count = static_cast<int>(batch.artifacts.size());
  progress.BeginStage(batch.label, artifact_count);
  ParallelForWithMemoryLimit(runner.memory_budget_bytes(), batch.bytes_per_artifact, artifact_count,
                             [&](int index) {
                               const Artifact& artifact = batch.artifacts[index];
                               const bool is_up_to_date = IsUpToDate(artifact.name, artifact.key);
                               if (!is_up_to_date) WriteArtifact(artifact);
                               progress.Advance(is_up_to_date);
                             });
  progress.EndStage();
}

std::vector<std::string> OutputDirectory::ListArtifacts(std::string_view prefix) const {
  std::vector<std::string> names;
  for (const auto& [name, value] : manifest_.GetRecords()) {
    if (name.starts_with(prefix) && Contains(name) && IsOwned(name)) names.push_back(name);
  }
  return names;
}

void OutputDirectory::MoveArtifact(const std::string& name,
                                   const Path& destination_directory) const {
  // If interrupted, the remaining files of a model must still be replaceable.
  const std::string digest = manifest_.GetValue(name);
  if (is_directory(path_ / name)) manifest_.SetValue(name, kUnfinishedValue);
  for (const Path& file : ListArtifactFiles(path_ / name)) {
    if (exists(file)) MovePath(file, destination_directory / file.lexically_relative(path_));
  }
  manifest_.SetValue(name, digest == kUnfinishedValue ? "absent" : digest);
  std::error_code not_empty;
  remove(path_ / name, not_empty);
}

std::string OutputDirectory::GetStageKey(StageId stage) const {
  return manifest_.GetValue(std::format("@{}", GetStageName(stage)));
}

void OutputDirectory::SetStageKey(StageId stage, const std::string& digest) {
  manifest_.SetValue(std::format("@{}", GetStageName(stage)), digest);
}

void OutputDirectory::Protect() { manifest_.SetValue(kProtectedRecord, "yes"); }

void OutputDirectory::RemoveAllArtifacts() const {
  if (!manifest_.GetValue(kProtectedRecord).empty())
    throw Error("{} contains the results of another command; choose another directory",
                path_.string());
  for (const auto& [name, value] : manifest_.GetRecords()) CheckReplaceable(name);
  for (const std::string& name : ListArtifacts("")) {
    for (const Path& file : ListArtifactFiles(path_ / name)) remove(file);
    std::error_code not_empty;
    remove(path_ / name, not_empty);
  }
}

bool IsWithin(const Path& inner, const Path& outer) {
  const Path relative_path =
      weakly_canonical(absolute(inner)).lexically_relative(weakly_canonical(absolute(outer)));
  return !relative_path.empty() && *relative_path.begin() != "..";
}

void CheckDirectoriesDisjoint(const Path& image_directory, const Path& output_directory) {
  const auto is_in_image_directory = [&](const char* name) {
    return IsWithin(output_directory / name, image_directory);
  };
  if (IsWithin(output_directory, image_directory) ||
      IsWithin(image_directory, output_directory / kCacheName) ||
      std::ranges::any_of(std::array{kSparseModelName, kDepthPrefix, kPreviousName},
                          is_in_image_directory)) {
    throw Error(
        "the results in {} would be written inside the image directory {}; choose an output "
        "directory outside it",
        output_directory.string(), image_directory.string());
  }
}

}  // namespace relievo
