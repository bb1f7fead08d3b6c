#pragma once

#include <string>
#include <vector>

#include "relievo/core/inference.h"

// Writes minimal ONNX files. The field numbers are those of onnx.proto.
namespace relievo {

struct OnnxNode {
  std::string operation;
  std::vector<std::string> input_names;
  std::string output_name;
};

inline std::string EncodeVarint(size_t value) {
  std::string bytes;
  for (; value >= 128; value /= 128) bytes += static_cast<char>(128 + value % 128);
  return bytes + static_cast<char>(value);
}

inline std::string EncodeField(size_t number, size_t value) {
  return EncodeVarint(8 * number) + EncodeVarint(value);
}

inline std::string EncodeField(size_t number, const std::string& bytes) {
  return EncodeVarint(8 * number + 2) + EncodeVarint(bytes.size()) + bytes;
}

// The inputs and outputs are float32 tensors of any shape.
inline std::string EncodeOnnxModel(const ModelSignature& signature,
                                   const std::vector<OnnxNode>& nodes) {
  std::string graph;
  for (const OnnxNode& node : nodes) {
    std::string inputs;
    for (const std::string& name : node.input_names) inputs += EncodeField(1, name);
    graph +=
        EncodeField(1, inputs + EncodeField(2, node.output_name) + EncodeField(4, node.operation));
  }
  const std::string type = EncodeField(2, EncodeField(1, EncodeField(1, 1)));
  for (const std::string& name : signature.input_names)
    graph += EncodeField(11, EncodeField(1, name) + type);
  for (const std::string& name : signature.output_names)
    graph += EncodeField(12, EncodeField(1, name) + type);
  return EncodeField(1, 8) + EncodeField(7, graph) + EncodeField(8, EncodeField(2, 18));
}

}  // namespace relievo
