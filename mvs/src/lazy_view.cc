#include "relievo/mvs/lazy_view.h"

#include <format>

#include "relievo/core/resample.h"

namespace relievo {

View DownsampleView(View view, int pyramid_level) {
  for (int i = 0; i < pyramid_level; ++i) view.camera = view.camera.Downsample2x();
  return view;
}

LazyGrayView ToLazyGrayView(const LazyColorView& color_view, int pyramid_level) {
  return {DownsampleView(color_view.view, pyramid_level),
          std::format("{}/gray/{}", color_view.content_key, pyramid_level),
          [load_color_image = color_view.load_image, pyramid_level] {
            GrayImage image = ToGray(load_color_image());
            for (int i = 0; i < pyramid_level; ++i) image = Downsample2x(image);
            return image;
          }};
}

}  // namespace relievo
