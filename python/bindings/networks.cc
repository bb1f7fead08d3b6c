#include "pipeline/networks/model_file.h"
#include "python/bindings/module.h"

// Direct inference, for comparing the runtime's outputs with PyTorch's.
namespace relievo {
namespace {

using TensorArray = nb::ndarray<nb::numpy, const float, nb::c_contig, nb::device::cpu>;

// Each output has the shape (1, 1, H, W), with the last two axes of the first of `inputs`.
auto RunModelOnArrays(const Path& path, const nb::typed<nb::dict, nb::str, TensorArray>& inputs,
                      const std::vector<std::string>& output_names) {
  ModelSignature signature{.output_names = output_names};
  std::vector<TensorArray> arrays;
  std::vector<TensorView> tensors;
  for (const auto& [name, value] : inputs) {
    const TensorArray& array = arrays.emplace_back(nb::cast<TensorArray>(value));
    signature.input_names.push_back(nb::cast<std::string>(name));
    tensors.push_back({{array.shape_ptr(), array.shape_ptr() + array.ndim()}, array.data()});
  }
  std::vector<nb::ndarray<nb::numpy, float>> outputs;
  for (Image<float>& image : LoadModelFile(path, signature).run(tensors)) {
    auto* owned = new Image<float>(std::move(image));
    const nb::capsule owner(
        owned, [](void* pointer) noexcept { delete static_cast<Image<float>*>(pointer); });
    const std::array<size_t, 4> shape = {1, 1, static_cast<size_t>(owned->height()),
                                         static_cast<size_t>(owned->width())};
    outputs.emplace_back(owned->begin(), shape.size(), shape.data(), owner);
  }
  return outputs;
}

}  // namespace

void DefineNetworkBindings(nb::module_& module) {
  module.def("run_model", RunModelOnArrays, nb::arg("path"), nb::arg("inputs"),
             nb::arg("output_names"));
}

}  // namespace relievo
