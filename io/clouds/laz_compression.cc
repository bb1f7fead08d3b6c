#include "io/clouds/laz_compression.h"

#include <laszip_api.h>

#include <array>
#include <bytestreamout_array.hpp>
#include <cstring>
#include <integercompressor.hpp>
#include <laswritepoint.hpp>
#include <laszip.hpp>

#include "relievo/core/error.h"

namespace relievo {
namespace {

void CheckLaszipStatus(bool is_successful) {
  if (!is_successful) throw Error("LASzip cannot compress the points");
}

void ConfigureLaszip(uint32_t chunk_size, LASzip& settings) {
  constexpr int kItemVersion = 3;  // The version of LAS 1.4, which all readers support.
  CheckLaszipStatus(
      settings.setup(kLasPointFormat, kLasPointBytes, LASZIP_COMPRESSOR_LAYERED_CHUNKED) &&
      settings.request_version(kItemVersion) && settings.set_chunk_size(chunk_size));
}

std::string_view GetStreamBytes(const ByteStreamOutArray& stream) {
  return {reinterpret_cast<const char*>(stream.getData()), static_cast<size_t>(stream.getSize())};
}

}  // namespace

LasRecord CreateLaszipRecord(uint32_t chunk_size) {
  constexpr uint16_t kLaszipRecordId = 22204;
  LASzip settings;
  ConfigureLaszip(chunk_size, settings);
  uint8_t* bytes = nullptr;
  int byte_count = 0;
  CheckLaszipStatus(settings.pack(bytes, byte_count));
  return {"laszip encoded", kLaszipRecordId, "LASzip", {bytes, bytes + byte_count}};
}

std::string CompressLazChunkTable(std::span<const LazChunk> chunks, uint32_t chunk_size) {
  ByteStreamOutArrayLE stream;
  const std::array version_and_count = {0U, static_cast<uint32_t>(chunks.size())};
  stream.putBytes(reinterpret_cast<const uint8_t*>(version_and_count.data()),
                  sizeof(version_and_count));
  ArithmeticEncoder encoder;
  encoder.init(&stream);
  IntegerCompressor compressor(&encoder, /*bits=*/32, /*contexts=*/2);
  compressor.initCompressor();
  for (LazChunk previous{}; const LazChunk& chunk : chunks) {
    if (chunk_size == kVariableChunkSize)
      compressor.compress(previous.point_count, chunk.point_count, /*context=*/0);
    compressor.compress(previous.size_bytes, chunk.size_bytes, /*context=*/1);
    previous = chunk;
  }
  encoder.done();
  return std::string(GetStreamBytes(stream));
}

std::string CompressLazChunk(std::span<const QuantizedPoint> points) {
  LASzip settings;
  ConfigureLaszip(kVariableChunkSize, settings);
  ByteStreamOutArrayLE stream;
  LASwritePoint writer;
  CheckLaszipStatus(writer.setup(settings.num_items, settings.items, &settings) &&
                    writer.init(&stream));
  laszip_point record{};
  record.extended_point_type = 1;
  record.extended_return_number = record.extended_number_of_returns = 1;
  const std::array items = {reinterpret_cast<const uint8_t*>(&record),
                            reinterpret_cast<const uint8_t*>(record.rgb)};
  for (const auto& [position, color, classification] : points) {
    record.X = position[0];
    record.Y = position[1];
    record.Z = position[2];
    record.extended_classification = classification;
    for (int channel = 0; channel < 3; ++channel)
      record.rgb[channel] = kLasColorFactor * color[channel];
    CheckLaszipStatus(writer.write(items.data()));
  }
  CheckLaszipStatus(writer.done());
  // The stream has the offset of its chunk table, the chunk, and that table.
  uint64_t table_offset = 0;
  std::memcpy(&table_offset, stream.getData(), sizeof(table_offset));
  return std::string(GetStreamBytes(stream).substr(0, table_offset).substr(sizeof(table_offset)));
}

}  // namespace relievo
