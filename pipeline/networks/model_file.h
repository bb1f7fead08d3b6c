#pragma once

#include <optional>

#include "relievo/io/file.h"
#include "relievo/nn/onnx_model.h"

namespace relievo {

// The memory of OpenVINO's code, and of a model while it is compiled.
inline constexpr size_t kInferenceRuntimeBytes = 100'000'000;

struct LoadedModel {
  InferenceFunction run;
  std::string digest;  // Of the file's content.
};

// Returns `weights_path` if it is set, and otherwise the path of the shipped model `model_name`.
// Throws if that is not a file.
Path FindModelFile(std::string_view model_name, const std::optional<Path>& weights_path);

// Throws if `path` is not an ONNX model with `signature`.
LoadedModel LoadModelFile(const Path& path, ModelSignature signature,
                          ShapeMode shape_mode = ShapeMode::kStatic);

}  // namespace relievo
