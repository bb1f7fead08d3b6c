#include "pipeline/networks/model_file.h"

#include "pipeline/runtime/cache_key.h"
#include "relievo/core/error.h"

namespace relievo {

Path FindModelFile(std::string_view model_name, const std::optional<Path>& weights_path) {
  if (!weights_path) return FindInferenceFile(std::format("{}.onnx", model_name));
  if (!is_regular_file(*weights_path))
    throw Error("--weights: {} is not a file", weights_path->string());
  return *weights_path;
}

LoadedModel LoadModelFile(const Path& path, ModelSignature signature, ShapeMode shape_mode) {
  constexpr size_t kMaxModelBytes = size_t{2} << 30;  // The limit of Protocol Buffers.
  std::string bytes = ReadFile(path, kMaxModelBytes);
  std::string digest = CacheKey().Add(bytes).digest();
  auto model = std::make_shared<OnnxModel>(std::move(bytes), path.string(), std::move(signature),
                                           shape_mode);
  return {std::bind_front(&OnnxModel::Run, std::move(model)), std::move(digest)};
}

}  // namespace relievo
