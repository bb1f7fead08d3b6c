#include "relievo/io/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "relievo/core/cancellation.h"
#include "relievo/core/error.h"

namespace relievo {

ScratchFile::ScratchFile(Path directory) : directory_(std::move(directory)) {
  std::string path = (directory_ / kTemporaryFilePrefix).string() + "XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) ThrowError("create");
  unlink(path.c_str());
}

ScratchFile::~ScratchFile() { close(descriptor_); }

ScratchFile::Extent ScratchFile::AppendBytes(std::span<const std::byte> bytes) {
  const Extent extent{size_bytes_.fetch_add(bytes.size()), bytes.size()};
  for (auto offset = static_cast<off_t>(extent.offset_bytes); !bytes.empty();) {
    const ssize_t byte_count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (byte_count <= 0) ThrowError("write");
    offset += byte_count;
    bytes = bytes.subspan(byte_count);
  }
  return extent;
}

void ScratchFile::ReadBytes(size_t offset_bytes, std::span<std::byte> bytes) const {
  ThrowIfCancelled();
  for (auto offset = static_cast<off_t>(offset_bytes); !bytes.empty();) {
    const ssize_t byte_count = pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (byte_count <= 0) ThrowError("read");
    offset += byte_count;
    bytes = bytes.subspan(byte_count);
  }
}

void ScratchFile::ThrowError(std::string_view action) const {
  const int error_number = errno;
  throw Error("cannot {} a temporary file in {}: {}", action, directory_.string(),
              std::generic_category().message(error_number));
}

}  // namespace relievo
