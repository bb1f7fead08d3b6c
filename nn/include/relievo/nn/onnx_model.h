#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "relievo/core/inference.h"

namespace relievo {

enum class ShapeMode {
  kStatic,   // Compiles the model for each set of input shapes, which halves its working memory.
  kDynamic,  // Compiles it once, for inputs whose shapes change in most calls.
};

// An ONNX model that OpenVINO runs on the CPU, in float32. The first instance loads that runtime.
class OnnxModel {
 public:
  // `bytes` is the content of the file, and `name` identifies it in error messages. Throws if the
  // runtime is missing, or if `bytes` is not a model with the inputs and outputs of `signature`.
  OnnxModel(std::string bytes, std::string name, ModelSignature signature,
            ShapeMode shape_mode = ShapeMode::kStatic);
  ~OnnxModel();

  // An `InferenceFunction`, on as many threads as the caller's oneTBB arena has. Thread-safe. Each
  // concurrent call compiles the model, and keeps it and its working memory for a later call.
  // Throws if the model rejects the input shapes, or if an output has another shape than expected.
  std::vector<Image<float>> Run(std::span<const TensorView> inputs) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Returns the path of a shipped model or of a library of the runtime. They are in the subdirectory
// `inference` of a directory in the library search path. Throws if none has `file_name`.
std::filesystem::path FindInferenceFile(std::string_view file_name);

}  // namespace relievo
