#include "pipeline/in_memory/images.h"

#include "python/bindings/module.h"
#include "relievo/core/error.h"
#include "relievo/sfm/features.h"

namespace relievo {
namespace {

// It may have any strides, such as the 0 of a broadcast gray image.
using RgbArray = nb::ndarray<nb::numpy, const uint8_t, nb::shape<-1, -1, 3>, nb::device::cpu>;

ColorImage ToColorImage(const RgbArray& array) {
  const auto samples = array.view();
  ColorImage image(static_cast<int>(array.shape(1)), static_cast<int>(array.shape(0)));
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x)
      image(x, y) = {samples(y, x, 0), samples(y, x, 1), samples(y, x, 2), 0};
  }
  return image;
}

}  // namespace

void DefineImageBindings(nb::module_& module) {
  module.attr("MAX_IMAGE_PIXEL_COUNT") = kMaxImagePixelCount;
  nb::class_<InputImage>(module, "Image")
      .def_prop_ro(
          "name",
          [](const InputImage& image) { return nb::bytes(image.name.data(), image.name.size()); })
      .def_prop_ro(
          "size",
          [](const InputImage& image) { return std::pair(image.size.width, image.size.height); })
      .def_prop_ro("feature_size",
                   [](const InputImage& image) {
                     const auto [width, height] = ComputeFeatureImageSize(image.size);
                     return std::pair(width, height);
                   })
      .def_prop_ro("focal_length",
                   [](const InputImage& image) { return image.tags.camera.focal_length_px; })
      .def("rename", [](InputImage image, const nb::bytes& name) {
        image.name.assign(name.c_str(), name.size());
        image.path = image.name;
        return image;
      });
  module.def(
      "create_image",
      [](const nb::bytes& name, const RgbArray& pixels, const std::optional<RgbArray>& mask,
         std::optional<double> focal_length_px) {
        return CreateInMemoryImage({name.c_str(), name.size()}, ToColorImage(pixels),
                                   mask ? ToColorImage(*mask) : ColorImage(), focal_length_px);
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  module.def(
      "read_images",
      [](const Call& call, const Path& directory, const std::optional<Path>& mask_directory) {
        return call.Run([&](const StageCall& stage) {
          return ReadImageDirectory(directory, mask_directory, stage.progress);
        });
      },
      nb::arg(), nb::arg(), nb::arg().none());
  module.def("decode_image", [](const Call& call, const InputImage& image) {
    return MoveToArray(call.Run([&](const StageCall&) { return DecodeImage(image, image.size); }));
  });
  module.def("read_image", [](const Call& call, const Path& path) {
    return MoveToArray(call.Run([&](const StageCall&) { return ReadColorImage(path); }));
  });
}

}  // namespace relievo
