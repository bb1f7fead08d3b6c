#include "relievo/core/error.h"
#include "relievo/nn/onnx_model.h"

// Replaces onnx_model.cc in a build with RELIEVO_OPENVINO=OFF.
namespace relievo {

struct OnnxModel::Impl {};

OnnxModel::OnnxModel(std::string /*bytes*/, std::string name, ModelSignature /*signature*/,
                     ShapeMode /*shape_mode*/) {
  throw Error("cannot run {}: Relievo was built with RELIEVO_OPENVINO=OFF", name);
}

OnnxModel::~OnnxModel() = default;

std::vector<Image<float>> OnnxModel::Run(std::span<const TensorView> /*inputs*/) const {
  std::unreachable();
}

}  // namespace relievo
