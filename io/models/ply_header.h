#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "relievo/io/file.h"
#include "relievo/io/placement.h"

namespace relievo {

struct PlyType {
  std::string_view name, alias;
  size_t size_bytes;
  double (*read_value)(const char* little_endian_bytes);
};

template <typename T>
constexpr PlyType MakePlyType(std::string_view name, std::string_view alias) {
  return {name, alias, sizeof(T), [](const char* bytes) {
            T value{};
            std::memcpy(&value, bytes, sizeof(T));
            return static_cast<double>(value);
          }};
}

inline constexpr std::array kPlyTypes = {
    MakePlyType<float>("float", "float32"), MakePlyType<double>("double", "float64"),
    MakePlyType<int32_t>("int", "int32"),   MakePlyType<uint32_t>("uint", "uint32"),
    MakePlyType<uint8_t>("uchar", "uint8"), MakePlyType<int8_t>("char", "int8"),
    MakePlyType<int16_t>("short", "int16"), MakePlyType<uint16_t>("ushort", "uint16")};
inline constexpr size_t kPlyFloatIndex = 0, kPlyDoubleIndex = 1, kPlyIntIndex = 2,
                        kPlyUintIndex = 3, kPlyUcharIndex = 4;

struct PlyProperty {
  std::string name;
  size_t type_index = 0;                   // Into `kPlyTypes`. For a list, the type of its items.
  std::optional<size_t> count_type_index;  // Set for a list.
};

struct PlyElement {
  std::string name;
  size_t record_count = 0;
  std::vector<PlyProperty> properties;
};

enum class PlyEncoding { kAscii, kLittleEndian, kBigEndian };

struct PlyHeader {
  PlyEncoding encoding = PlyEncoding::kAscii;
  std::vector<PlyElement> elements;  // In file order.
  Placement placement;
  std::string comment_and_vertex_lines;
  size_t size_bytes = 0;
};

// Throws, naming the line, unless `path` starts with a valid PLY header.
PlyHeader ReadPlyHeader(const Path& path);

}  // namespace relievo
