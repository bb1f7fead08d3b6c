#include "relievo/io/file.h"

#include <cpl_string.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <format>
#include <memory>
#include <random>
#include <system_error>

#include "relievo/core/cancellation.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

static_assert(std::endian::native == std::endian::little);

std::string GetErrnoMessage() { return std::generic_category().message(errno); }

}  // namespace

std::string ReadFile(const Path& path, size_t max_bytes) {
  BinaryReader reader(path);
  if (reader.remaining_bytes() > max_bytes)
    throw Error("{} is larger than {} MB, the limit for this file type", path.string(),
                max_bytes >> 20);
  return reader.ReadUpTo(max_bytes);
}

std::string DecodeBase64(std::string text) {
  text.resize(CPLBase64DecodeInPlace(reinterpret_cast<GByte*>(text.data())));
  return text;
}

std::string EncodeBase64(std::string_view bytes) {
  const std::unique_ptr<char, decltype(&VSIFree)> text(
      CPLBase64Encode(static_cast<int>(bytes.size()), reinterpret_cast<const GByte*>(bytes.data())),
      VSIFree);
  return text.get();
}

void CheckOverwriteAllowed(const Path& path) {
  if (!std::filesystem::is_regular_file(path) ||
      BinaryReader(path).ReadUpTo(1 << 20).contains(kGeneratorTag)) {
    return;
  }
  throw Error(
      "{} was not made by Relievo, and would be overwritten; move it, or choose another name",
      path.string());
}

void WriteFileAtomically(const Path& path, const std::function<void(const Path&)>& write) {
  // The first ID is random, because process IDs can collide between hosts that share a directory.
  static std::atomic<uint64_t> next_file_id = uint64_t{std::random_device()()} << 32;
  if (std::filesystem::exists(path) && !std::filesystem::is_regular_file(path)) {
    throw Error("cannot write {}: it exists and is not a regular file", path.string());
  }
  const Path temporary_path =
      path.parent_path() / std::format("{}{:x}", kTemporaryFilePrefix, next_file_id++);
  try {
    write(temporary_path);
    std::filesystem::rename(temporary_path, path);
  } catch (...) {
    std::error_code ignored_error;
    std::filesystem::remove(temporary_path, ignored_error);
    throw;
  }
}

void WriteFile(const Path& path, const std::function<void(std::ostream&)>& write) {
  WriteFileAtomically(path, [&](const Path& temporary_path) {
    std::ofstream stream(temporary_path, std::ios::binary);
    if (stream) write(stream);
    stream.close();
    if (!stream) throw Error("cannot write {}: {}", path.string(), GetErrnoMessage());
  });
}

void WriteFile(const Path& path, std::string_view bytes) {
  WriteFile(path, [&](std::ostream& stream) { stream << bytes; });
}

void MovePath(const Path& source, const Path& destination) {
  if (is_directory(symlink_status(source))) {
    const std::vector<Path> children(std::filesystem::directory_iterator(source), {});
    for (const Path& child : children) MovePath(child, destination / child.filename());
    remove(source);
    return;
  }
  create_directories(destination.parent_path());
  std::error_code error;
  rename(source, destination, error);
  if (error == std::errc::cross_device_link) {
    WriteFileAtomically(destination,
                        [&](const Path& temporary_path) { copy_file(source, temporary_path); });
    remove(source);
  } else if (error) {
    throw Error("cannot move {} to {}: {}", source.string(), destination.string(), error.message());
  }
}

BinaryReader::BinaryReader(Path path) : path_(std::move(path)) {
  std::error_code error;
  remaining_bytes_ = std::filesystem::file_size(path_, error);
  if (error) throw Error("cannot read {}: {}", path_.string(), error.message());
  stream_.open(path_, std::ios::binary);
  if (!stream_) throw Error("cannot read {}: {}", path_.string(), GetErrnoMessage());
}

std::string BinaryReader::ReadString(char terminator) {
  std::string text;
  for (char character = 0; (character = Read<char>()) != terminator;) text += character;
  return text;
}

std::string BinaryReader::ReadUpTo(size_t max_bytes) {
  std::string bytes(std::min(max_bytes, remaining_bytes_), '\0');
  ReadValues<char>(bytes);
  return bytes;
}

void BinaryReader::Skip(size_t byte_count) {
  CheckRemaining(byte_count, 1);
  if (byte_count > 0) stream_.seekg(static_cast<std::streamoff>(byte_count), std::ios::cur);
  remaining_bytes_ -= byte_count;
}

void BinaryReader::CheckRemaining(size_t record_count, size_t record_bytes) const {
  if (record_count > remaining_bytes_ / std::max<size_t>(record_bytes, 1)) {
    throw Error("{} is truncated or corrupt: expected {} x {} bytes, {} remain", path_.string(),
                record_count, record_bytes, remaining_bytes_);
  }
}

void BinaryReader::ReadBytes(char* destination, size_t byte_count) {
  ThrowIfCancelled();
  CheckRemaining(byte_count, 1);
  if (!stream_.read(destination, static_cast<std::streamsize>(byte_count))) {
    throw Error("cannot read {}: {}", path_.string(), GetErrnoMessage());
  }
  remaining_bytes_ -= byte_count;
}

}  // namespace relievo
