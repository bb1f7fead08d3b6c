#include "pipeline/runtime/manifest.h"

#include <sys/file.h>

#include <cerrno>
#include <ranges>

#include "pipeline/runtime/output_names.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

// A record is "\nNAME VALUE ."; one that a full disk truncated lacks the terminator.
constexpr std::string_view kRecordTerminator = " .";

Error MakeManifestError(std::string_view action, const Path& directory) {
  return Error("cannot {} {}: {}", action, (directory / kManifestName).string(),
               std::generic_category().message(errno));
}

}  // namespace

Manifest::Manifest(const Path& directory, LockMode lock_mode) : directory_(directory) {
  file_.reset(std::fopen((directory / kManifestName).c_str(), "a+e"));
  if (!file_) throw MakeManifestError("write", directory);
  const int operation = (lock_mode == LockMode::kShared ? LOCK_SH : LOCK_EX) |
                        (lock_mode == LockMode::kExclusiveBlocking ? 0 : LOCK_NB);
  if (flock(fileno(file_.get()), operation) != 0 && errno == EWOULDBLOCK)
    throw Error("another run is using {}", directory.string());

  // On SMB the lock is mandatory, so only the descriptor that holds it can read the file.
  std::string content;
  std::array<char, 1 << 16> buffer;
  if (std::fseek(file_.get(), 0, SEEK_SET) != 0) throw MakeManifestError("read", directory);
  while (std::feof(file_.get()) == 0) {
    content.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file_.get()));
    if (std::ferror(file_.get()) != 0) throw MakeManifestError("read", directory);
  }
  for (const auto line : std::views::split(content, '\n')) {
    std::string_view record(line);
    if (!record.ends_with(kRecordTerminator)) continue;
    record.remove_suffix(kRecordTerminator.size());
    if (const size_t separator = record.rfind(' '); separator != std::string_view::npos)
      records_[std::string(record.substr(0, separator))] = record.substr(separator + 1);
  }
}

std::string Manifest::GetValue(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto record = records_.find(name);
  return record == records_.end() ? "" : record->second;
}

void Manifest::SetValue(const std::string& name, const std::string& value) {
  const std::scoped_lock lock(mutex_);
  if (const auto record = records_.find(name); record != records_.end() && record->second == value)
    return;
  const std::string record = std::format("\n{} {}{}", name, value, kRecordTerminator);
  if (std::fputs(record.c_str(), file_.get()) < 0 || std::fflush(file_.get()) != 0)
    throw MakeManifestError("write", directory_);
  records_[name] = value;
}

std::map<std::string, std::string> Manifest::GetRecords() const {
  const std::scoped_lock lock(mutex_);
  return records_;
}

}  // namespace relievo
