#include "tools/viewer/user_files.h"

#include <map>
#include <mutex>

#include "pipeline/runtime/file_digests.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

// Has a line "NAME CONTENT_DIGEST" for each saved file. It is separate from the manifest, so that a
// file can be saved while a run holds the directory's lock.
constexpr const char* kSavedFilesRecordName = ".relievo-viewer";
constexpr int kMaxUserFileNumber = 999;

std::mutex saved_files_mutex;

std::string FormatNumberedName(const Path& name, int number) {
  if (number == 1) return name;
  return std::format("{}-{}{}", name.stem().string(), number, name.extension().string());
}

std::map<std::string, std::string> ReadSavedFileDigests(const Path& output_directory) {
  std::map<std::string, std::string> digest_by_name;
  const Path path = output_directory / kSavedFilesRecordName;
  if (!is_regular_file(symlink_status(path))) return digest_by_name;
  std::ifstream stream(path);
  for (std::string name, digest; stream >> name >> digest;) digest_by_name[name] = digest;
  return digest_by_name;
}

void WriteSavedFileDigests(const Path& output_directory,
                           const std::map<std::string, std::string>& digest_by_name) {
  WriteFile(output_directory / kSavedFilesRecordName, [&](std::ostream& stream) {
    for (const auto& [name, digest] : digest_by_name) stream << name << ' ' << digest << '\n';
  });
}

}  // namespace

std::string SaveUserFile(const Path& output_directory, const std::string& name,
                         std::string_view content) {
  const std::scoped_lock lock(saved_files_mutex);
  std::map<std::string, std::string> digest_by_name = ReadSavedFileDigests(output_directory);
  for (int number = 1; number <= kMaxUserFileNumber; ++number) {
    std::string numbered_name = FormatNumberedName(name, number);
    const Path path = output_directory / numbered_name;
    const std::filesystem::file_status status = symlink_status(path);
    if (exists(status) && !(is_regular_file(status) && digest_by_name.contains(numbered_name) &&
                            digest_by_name[numbered_name] == HashFileContent(path).digest()))
      continue;
    WriteFile(path, content);
    digest_by_name[numbered_name] = HashFileContent(path).digest();
    WriteSavedFileDigests(output_directory, digest_by_name);
    return numbered_name;
  }
  throw Error("cannot save {}: {} has {} files of that name that must not be overwritten", name,
              output_directory.string(), kMaxUserFileNumber);
}

void ReleaseUserFiles(const Path& output_directory, const std::string& name) {
  const std::scoped_lock lock(saved_files_mutex);
  std::map<std::string, std::string> digest_by_name = ReadSavedFileDigests(output_directory);
  for (int number = 1; number <= kMaxUserFileNumber; ++number)
    digest_by_name.erase(FormatNumberedName(name, number));
  WriteSavedFileDigests(output_directory, digest_by_name);
}

std::optional<std::string> FindLatestUserFile(const Path& output_directory,
                                              const std::string& name) {
  std::optional<std::string> latest_name;
  auto latest_time = std::filesystem::file_time_type::min();
  for (int number = 1; number <= kMaxUserFileNumber; ++number) {
    const std::string numbered_name = FormatNumberedName(name, number);
    const Path path = output_directory / numbered_name;
    if (!is_regular_file(path) || last_write_time(path) < latest_time) continue;
    latest_name = numbered_name;
    latest_time = last_write_time(path);
  }
  return latest_name;
}

}  // namespace relievo
