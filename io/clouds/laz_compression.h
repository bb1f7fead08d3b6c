#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "io/clouds/las_header.h"

// The parts of a LAZ file, from LASzip. Its own writer compresses one chunk at a time.
namespace relievo {

inline constexpr uint32_t kVariableChunkSize = UINT32_MAX;

struct LazChunk {
  size_t point_count, size_bytes;
};

// `chunk_size` is the point count of each chunk but the last, or `kVariableChunkSize`.
LasRecord CreateLaszipRecord(uint32_t chunk_size);
std::string CompressLazChunkTable(std::span<const LazChunk> chunks, uint32_t chunk_size);

// `points` must not be empty.
std::string CompressLazChunk(std::span<const QuantizedPoint> points);

}  // namespace relievo
