#pragma once

#include <atomic>
#include <cstddef>
#include <span>
#include <string>

#include "relievo/io/file.h"

namespace relievo {

// A temporary file without a name, so that it disappears even if the process is killed.
// Thread-safe.
class ScratchFile {
 public:
  struct Extent {
    size_t offset_bytes = 0, size_bytes = 0;
  };

  // Uses the file system of `directory`.
  explicit ScratchFile(Path directory);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  // Appends the contents of a contiguous container.
  template <typename Values>
  Extent Append(const Values& values) {
    return AppendBytes(std::as_bytes(std::span(values)));
  }
  // Replaces the contents of a contiguous container.
  template <typename Values>
  void Read(const Extent& extent, Values& values) const {
    values.resize(extent.size_bytes / sizeof(values[0]));
    ReadBytes(extent.offset_bytes, std::as_writable_bytes(std::span(values)));
  }

 private:
  Extent AppendBytes(std::span<const std::byte> bytes);
  void ReadBytes(size_t offset_bytes, std::span<std::byte> bytes) const;
  [[noreturn]] void ThrowError(std::string_view action) const;

  Path directory_;
  int descriptor_ = -1;
  std::atomic<size_t> size_bytes_ = 0;
};

}  // namespace relievo
