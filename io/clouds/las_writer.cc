#include <array>
#include <cstdint>

#include "io/clouds/las_header.h"
#include "io/system/buffered_writer.h"
#include "relievo/core/error.h"
#include "relievo/io/maps.h"

namespace relievo {
namespace {

// Returns `text` as a null-terminated, zero-padded field.
template <size_t kLength>
std::array<char, kLength> ToFixedField(std::string_view text) {
  std::array<char, kLength> field{};
  text.copy(field.data(), kLength - 1);
  return field;
}

template <typename Length>
void WriteLasRecord(std::ostream& stream, const LasRecord& record) {
  BufferedWriter(stream).WriteBinary(uint16_t{0}, ToFixedField<16>(record.user_id),
                                     record.record_id, static_cast<Length>(record.payload.size()),
                                     ToFixedField<32>(record.description));
  stream << record.payload;
}

}  // namespace

void WriteLasHeader(std::ostream& stream, const QuantizedCloud& cloud, LasHeader header) {
  constexpr uint16_t kRecordHeaderBytes = 54, kWktEncodingFlag = 16;
  constexpr uint8_t kCompressionFlag = 128;
  if (!cloud.wkt.empty())
    header.records.push_back({kLasProjectionUserId, kLasWktRecordId, "OGC WKT", cloud.wkt + '\0'});
  uint32_t point_offset_bytes = kLasHeaderBytes;
  for (const LasRecord& record : header.records)
    point_offset_bytes += kRecordHeaderBytes + record.payload.size();
  BufferedWriter writer(stream);
  writer.WriteBinary(std::array{'L', 'A', 'S', 'F'}, uint16_t{0}, kWktEncodingFlag,
                     ToFixedField<16>(""), uint8_t{1}, uint8_t{4});
  // The creation date is zero, so that the output is reproducible.
  writer.WriteBinary(ToFixedField<32>("OTHER"), ToFixedField<32>(kGeneratorTag), uint16_t{0},
                     uint16_t{0});
  writer.WriteBinary(kLasHeaderBytes, point_offset_bytes,
                     static_cast<uint32_t>(header.records.size()));
  // The legacy point counts are zero.
  writer.WriteBinary(
      static_cast<uint8_t>(kLasPointFormat | (header.is_compressed ? kCompressionFlag : 0)),
      kLasPointBytes, std::array<uint32_t, 6>{});
  writer.WriteBinary(cloud.scale.x(), cloud.scale.y(), cloud.scale.z(), cloud.offset.x(),
                     cloud.offset.y(), cloud.offset.z());
  const Eigen::Vector3d min_corner = cloud.Dequantize(cloud.bounds.min().cast<double>());
  const Eigen::Vector3d max_corner = cloud.Dequantize(cloud.bounds.max().cast<double>());
  for (int axis = 0; axis < 3; ++axis) writer.WriteBinary(max_corner[axis], min_corner[axis]);
  writer.WriteBinary(uint64_t{0}, header.extended_record_offset_bytes,
                     header.extended_record_offset_bytes > 0 ? 1U : 0U, uint64_t{cloud.point_count},
                     std::array<uint64_t, 15>{cloud.point_count});
  writer.Flush();
  for (const LasRecord& record : header.records) WriteLasRecord<uint16_t>(stream, record);
}

void WriteExtendedLasRecord(std::ostream& stream, const LasRecord& record) {
  WriteLasRecord<uint64_t>(stream, record);
}

void WriteLas(const Path& path, const std::string& wkt, const Eigen::Vector3d& offset,
              const Eigen::Vector3d& scale, int chunk_count,
              const std::function<std::vector<LasPoint>(int)>& read_chunk) {
  constexpr uint8_t kSingleReturn = 0x11;  // Return 1 of 1.
  WriteFile(path, [&](std::ostream& stream) {
    // The header is rewritten below, when the bounds and the point count are known.
    QuantizedCloud cloud{wkt, offset, scale};
    WriteLasHeader(stream, cloud);
    BufferedWriter writer(stream);
    const Eigen::Array3d inverse_scale = scale.cwiseInverse();
    for (int chunk_index = 0; chunk_index < chunk_count; ++chunk_index) {
      for (const LasPoint& point : read_chunk(chunk_index)) {
        const Eigen::Array3d scaled_position = (point.position - offset).array() * inverse_scale;
        if (!(scaled_position.abs() < INT32_MAX).all())
          throw Error(
              "cannot write {}: the point cloud's extent exceeds the 32-bit range of LAS "
              "coordinates",
              path.string());
        const Eigen::Vector3i quantized_position = scaled_position.rint().cast<int>();
        const auto get_color16 = [&](int channel) {
          return static_cast<uint16_t>(kLasColorFactor * point.color[channel]);
        };
        writer.WriteBinary(quantized_position.x(), quantized_position.y(), quantized_position.z(),
                           uint16_t{0}, kSingleReturn, uint8_t{0}, point.classification,
                           ToFixedField<13>(""), get_color16(0), get_color16(1), get_color16(2));
        cloud.bounds.extend(quantized_position);
        ++cloud.point_count;
      }
    }
    writer.Flush();
    if (cloud.point_count == 0) cloud.bounds.extend(Eigen::Vector3i::Zero());
    WriteLasHeader(stream.seekp(0), cloud);
  });
}

}  // namespace relievo
