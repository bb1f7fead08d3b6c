#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "relievo/io/quantized_cloud.h"

// LAS 1.4 with point format 7, which has RGB.
namespace relievo {

inline constexpr uint16_t kLasHeaderBytes = 375, kLasPointBytes = 36;
inline constexpr uint8_t kLasPointFormat = 7;
inline constexpr std::string_view kLasProjectionUserId = "LASF_Projection";
inline constexpr uint16_t kLasWktRecordId = 2112;
inline constexpr int kLasColorFactor = 257;

// A variable-length record.
struct LasRecord {
  std::string_view user_id;
  uint16_t record_id;
  std::string_view description;
  std::string payload;
};

struct LasHeader {
  bool is_compressed = false;
  std::vector<LasRecord> records;             // The record of the CRS is appended.
  uint64_t extended_record_offset_bytes = 0;  // 0 if there is no such record.
};

// Writes everything before the point data. Does not read the points of `cloud`.
void WriteLasHeader(std::ostream& stream, const QuantizedCloud& cloud, LasHeader header = {});

void WriteExtendedLasRecord(std::ostream& stream, const LasRecord& record);

}  // namespace relievo
