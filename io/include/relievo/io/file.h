#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "relievo/core/image.h"

namespace relievo {

using Path = std::filesystem::path;

// Returns the file's contents. Throws, without reading, if the file exceeds `max_bytes`.
std::string ReadFile(const Path& path, size_t max_bytes = size_t{4} << 30);

// Moves a file, or the files of a directory, also across file systems. Creates the parent
// directories of `destination`.
void MovePath(const Path& source, const Path& destination);

std::string EncodeBase64(std::string_view bytes);
std::string DecodeBase64(std::string text);

// Written near the start of output files, to identify them as safe to overwrite.
inline constexpr std::string_view kGeneratorTag = "made by Relievo";

// Throws if `path` is an existing file whose first MiB does not contain `kGeneratorTag`.
void CheckOverwriteAllowed(const Path& path);

// File name prefix of the temporary files of `WriteFileAtomically`.
inline constexpr std::string_view kTemporaryFilePrefix = ".relievo-partial-";

// Calls `write` with a temporary path in the directory of `path`, then renames that file to `path`.
void WriteFileAtomically(const Path& path,
                         const std::function<void(const Path& temporary_path)>& write);

// Writes `path` atomically through a stream. Throws on a write error, such as a full disk.
void WriteFile(const Path& path, const std::function<void(std::ostream&)>& write);
void WriteFile(const Path& path, std::string_view bytes);

// Binary serialization in native byte order, which is little-endian on all supported processors.
template <typename T>
void WriteValues(std::ostream& stream, std::span<const T> values) {
  stream.write(reinterpret_cast<const char*>(values.data()),
               static_cast<std::streamsize>(values.size_bytes()));
}
template <typename T>
void WriteValue(std::ostream& stream, const T& value) {
  WriteValues<T>(stream, {&value, 1});
}
template <typename T>
void WriteVector(std::ostream& stream, const std::vector<T>& values) {
  WriteValue<uint64_t>(stream, values.size());
  WriteValues<T>(stream, values);
}
template <typename T>
void WriteImage(std::ostream& stream, const Image<T>& image) {
  WriteValue<uint64_t>(stream, image.width());
  WriteValue<uint64_t>(stream, image.height());
  WriteValues<T>(stream, {image.begin(), image.end()});
}

// Deserializes the output of the functions above. Throws, naming the file, if it is truncated.
class BinaryReader {
 public:
  explicit BinaryReader(Path path);

  template <typename T>
  void ReadValues(std::span<T> values) {
    ReadBytes(reinterpret_cast<char*>(values.data()), values.size_bytes());
  }
  template <typename T>
  T Read() {
    T value{};
    ReadValues<T>({&value, 1});
    return value;
  }
  // Reads a record count stored as `T`. Throws if that many records of `min_record_bytes` exceed
  // the remaining bytes.
  template <typename T = uint64_t>
  size_t ReadCount(size_t min_record_bytes) {
    const size_t record_count = Read<T>();
    CheckRemaining(record_count, min_record_bytes);
    return record_count;
  }
  template <typename T>
  std::vector<T> ReadVector() {
    std::vector<T> values(ReadCount(sizeof(T)));
    ReadValues<T>(values);
    return values;
  }
  template <typename T>
  Image<T> ReadImage() {
    const size_t width = ReadCount(sizeof(T));
    const size_t height = ReadCount(width * sizeof(T));
    Image<T> image(static_cast<int>(width), static_cast<int>(height));
    ReadValues<T>({image.begin(), image.end()});
    return image;
  }
  template <typename T>
  void SkipImage() {
    const size_t row_bytes = ReadCount(sizeof(T)) * sizeof(T);
    Skip(ReadCount(row_bytes) * row_bytes);
  }
  // Reads up to the next `terminator`, which is consumed but not returned.
  std::string ReadString(char terminator = '\0');
  // Reads min(`max_bytes`, `remaining_bytes()`) bytes.
  std::string ReadUpTo(size_t max_bytes);

  void Skip(size_t byte_count);

  const Path& path() const { return path_; }
  size_t remaining_bytes() const { return remaining_bytes_; }

 private:
  void CheckRemaining(size_t record_count, size_t record_bytes) const;
  void ReadBytes(char* destination, size_t byte_count);

  Path path_;
  std::ifstream stream_;
  size_t remaining_bytes_ = 0;
};

}  // namespace relievo
