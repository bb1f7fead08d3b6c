#pragma once

#include <algorithm>
#include <cstring>
#include <ostream>
#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "io/system/number_format.h"
#include "relievo/core/parallel.h"

namespace relievo {

// Batches small binary or text records into large stream writes. One call may append at most
// `kMaxRecordBytes`.
class BufferedWriter {
 public:
  explicit BufferedWriter(std::ostream& stream) : stream_(stream) {}
  BufferedWriter(const BufferedWriter&) = delete;
  BufferedWriter& operator=(const BufferedWriter&) = delete;
  ~BufferedWriter() { Flush(); }

  // Appends the in-memory bytes of each of `values`.
  template <typename... T>
  void WriteBinary(const T&... values) {
    ((std::memcpy(&buffer_[used_bytes_], &values, sizeof(T)), used_bytes_ += sizeof(T)), ...);
    if (used_bytes_ > kFlushThresholdBytes) Flush();
  }

  // Appends strings verbatim and numbers in decimal, without separators.
  template <typename... T>
  void WriteText(const T&... values) {
    char* end = &buffer_[used_bytes_];
    ((end = AppendText(end, values)), ...);
    used_bytes_ = end - buffer_.data();
    if (used_bytes_ > kFlushThresholdBytes) Flush();
  }

  void Flush() {
    stream_.write(buffer_.data(), static_cast<std::streamsize>(used_bytes_));
    used_bytes_ = 0;
  }

 private:
  static constexpr size_t kFlushThresholdBytes = 1 << 18, kMaxRecordBytes = 1 << 12;

  template <typename T>
  static char* AppendText(char* output, const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      return FormatNumberTo(output, value);
    } else {
      return std::ranges::copy(std::string_view(value), output).out;
    }
  }

  std::ostream& stream_;
  std::string buffer_ = std::string(kFlushThresholdBytes + kMaxRecordBytes, '\0');
  size_t used_bytes_ = 0;
};

// Calls `write_record(index, writer)` in parallel for each index below `record_count`, and writes
// the records to `stream` in index order.
template <typename WriteRecord>
void WriteRecordsInParallel(std::ostream& stream, size_t record_count, WriteRecord write_record) {
  constexpr size_t kBatchSize = 8192, kMaxBatchCount = 16;
  for (size_t first_index = 0; first_index < record_count;
       first_index += kBatchSize * kMaxBatchCount) {
    std::vector<std::ostringstream> batches(
        std::min(kMaxBatchCount, (record_count - first_index + kBatchSize - 1) / kBatchSize));
    ParallelFor(static_cast<int>(batches.size()), [&](int batch_index) {
      BufferedWriter writer(batches[batch_index]);
      const size_t end_index = std::min(record_count, first_index + (batch_index + 1) * kBatchSize);
      for (size_t i = first_index + batch_index * kBatchSize; i < end_index; ++i)
        write_record(i, writer);
    });
    for (const std::ostringstream& batch : batches) stream << batch.view();
  }
}

}  // namespace relievo
