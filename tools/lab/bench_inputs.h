#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string_view>
#include <vector>

#include "relievo/core/error.h"
#include "relievo/core/image.h"
#include "relievo/mvs/depth.h"

// The input file of the GPU benchmarks. It holds raw arrays, and this reader is header-only, so
// that the benchmark program links neither `io` nor an image library.

namespace relievo {

struct BenchmarkInputs {
  GrayImage left, right;        // A rectified pair of 1024x440 pixels.
  std::vector<GrayView> views;  // A reference view and four source views, at standard quality.
  InverseDepthRange inverse_depth_range;
};

inline constexpr std::string_view kBenchmarkInputsFileName = "inputs.raw";

// Reads a file written by `WriteBenchmarkInputs`. Throws if it is missing or truncated.
inline BenchmarkInputs ReadBenchmarkInputs(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw Error("cannot read {}", path.string());
  const auto read_bytes = [&](void* destination, size_t byte_count) {
    if (!stream.read(static_cast<char*>(destination), static_cast<std::streamsize>(byte_count))) {
      throw Error("{} is truncated: expected {} bytes, {} remain", path.string(), byte_count,
                  stream.gcount());
    }
  };
  const size_t file_size_bytes = std::filesystem::file_size(path);
  const auto read_image = [&] {
    uint64_t width = 0, height = 0;
    read_bytes(&width, sizeof(width));
    read_bytes(&height, sizeof(height));
    if (width == 0 || height > file_size_bytes / width) {
      throw Error("{} is corrupt: an image of {}x{} pixels does not fit in {} bytes", path.string(),
                  width, height, file_size_bytes);
    }
    Image<uint8_t> bytes(static_cast<int>(width), static_cast<int>(height));
    read_bytes(bytes.begin(), bytes.size());
    return TransformImage(bytes, [](float value) { return value; });
  };

  BenchmarkInputs inputs{read_image(), read_image(), {}, {}};
  read_bytes(&inputs.inverse_depth_range, sizeof(inputs.inverse_depth_range));
  while (stream.peek() != std::ifstream::traits_type::eof()) {
    View view;
    read_bytes(&view, sizeof(view));
    inputs.views.push_back({view, read_image()});
  }
  return inputs;
}

}  // namespace relievo
