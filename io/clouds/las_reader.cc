#include <algorithm>
#include <cstring>
#include <vector>

#include "io/clouds/las_header.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

template <typename T>
T ReadLasField(std::string_view bytes, size_t offset_bytes) {
  T value{};
  std::memcpy(&value, &bytes[offset_bytes], sizeof(T));
  return value;
}

std::string ReadLasWkt(BinaryReader& reader, uint32_t record_count) {
  constexpr size_t kDescriptionBytes = 32;
  for (uint32_t i = 0; i < record_count; ++i) {
    reader.Skip(2);
    const std::string user_id = reader.ReadUpTo(16);
    const auto record_id = reader.Read<uint16_t>();
    const size_t payload_bytes = reader.ReadCount<uint16_t>(1);
    reader.Skip(kDescriptionBytes);
    const std::string payload = reader.ReadUpTo(payload_bytes);
    if (user_id.starts_with(kLasProjectionUserId) && record_id == kLasWktRecordId)
      return payload.substr(0, payload.find('\0'));
  }
  return "";
}

void ReadLasPoints(const Path& path, size_t offset_bytes, const QuantizedCloud& cloud,
                   const PointBatchCallback& callback) {
  constexpr size_t kBatchSize = 1 << 15, kClassificationOffset = 16, kColorOffset = 30;
  BinaryReader reader(path);
  reader.Skip(offset_bytes);
  std::string bytes;
  std::vector<QuantizedPoint> points;
  for (size_t begin_index = 0; begin_index < cloud.point_count; begin_index += kBatchSize) {
    points.resize(std::min(kBatchSize, cloud.point_count - begin_index));
    bytes.resize(points.size() * kLasPointBytes);
    reader.ReadValues<char>(bytes);
    for (size_t i = 0; i < points.size(); ++i) {
      const std::string_view record = std::string_view(bytes).substr(i * kLasPointBytes);
      points[i].position = ReadLasField<std::array<int32_t, 3>>(record, 0);
      points[i].classification = ReadLasField<uint8_t>(record, kClassificationOffset);
      for (int channel = 0; channel < 3; ++channel)
        points[i].color[channel] = ReadLasField<uint16_t>(record, kColorOffset + 2 * channel) >> 8;
      if (!cloud.bounds.contains(Eigen::Vector3i(points[i].position.data())))
        throw Error("cannot read {}: point {} is outside the bounds in the header", path.string(),
                    begin_index + i);
    }
    callback(points);
  }
}

}  // namespace

QuantizedCloud OpenLasCloud(const Path& path) {
  // Byte offsets in the header.
  constexpr size_t kSoftware = 58, kHeaderSize = 94, kPointOffset = 96, kRecordCount = 100,
                   kPointFormat = 104, kPointSize = 105, kScale = 131, kOffset = 155, kBounds = 179,
                   kPointCount = 247;
  BinaryReader reader(path);
  const std::string header = reader.ReadUpTo(kLasHeaderBytes);
  // Another program's file may have attributes that would be lost.
  if (header.size() < kLasHeaderBytes || !header.starts_with("LASF") ||
      !header.substr(kSoftware).starts_with(kGeneratorTag) ||
      ReadLasField<uint16_t>(header, kHeaderSize) != kLasHeaderBytes ||
      ReadLasField<uint8_t>(header, kPointFormat) != kLasPointFormat ||
      ReadLasField<uint16_t>(header, kPointSize) != kLasPointBytes)
    throw Error("cannot read {}: it is not a LAS file as Relievo writes it", path.string());
  QuantizedCloud cloud{ReadLasWkt(reader, ReadLasField<uint32_t>(header, kRecordCount))};
  cloud.point_count = ReadLasField<uint64_t>(header, kPointCount);
  if (cloud.point_count == 0) throw Error("{} has no points", path.string());
  if (cloud.point_count > reader.remaining_bytes() / kLasPointBytes)
    throw Error("cannot read {}: it is truncated", path.string());
  for (int axis = 0; axis < 3; ++axis) {
    cloud.scale[axis] = ReadLasField<double>(header, kScale + 8 * axis);
    cloud.offset[axis] = ReadLasField<double>(header, kOffset + 8 * axis);
    const auto max_and_min = ReadLasField<std::array<double, 2>>(header, kBounds + 16 * axis);
    const Eigen::Array2d limits =
        ((Eigen::Array2d(max_and_min.data()) - cloud.offset[axis]) / cloud.scale[axis]).rint();
    if (!(limits.abs() <= INT32_MAX).all())
      throw Error("cannot read {}: the bounds in the header are out of range", path.string());
    cloud.bounds.max()[axis] = static_cast<int>(limits[0]);
    cloud.bounds.min()[axis] = static_cast<int>(limits[1]);
  }
  cloud.for_each_batch =
      std::bind_front(ReadLasPoints, path, ReadLasField<uint32_t>(header, kPointOffset), cloud);
  return cloud;
}

}  // namespace relievo
