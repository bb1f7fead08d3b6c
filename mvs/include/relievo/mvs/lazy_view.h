#pragma once

#include <functional>
#include <string>

#include "relievo/core/image.h"
#include "relievo/core/view.h"

namespace relievo {

// A view whose image is loaded on demand, so that a device that has cached it skips the load.
template <typename ImageType>
struct LazyView {
  View view;
  std::string content_key;  // Views with equal keys must have equal pixels.
  std::function<ImageType()> load_image;
};
using LazyColorView = LazyView<ColorImage>;
using LazyGrayView = LazyView<GrayImage>;

// Returns `view` with its camera downsampled by 2 to the power `pyramid_level`.
View DownsampleView(View view, int pyramid_level);

// Returns a view that converts the image of `color_view` to gray and then downsamples it to
// `pyramid_level`. Its content key includes `pyramid_level`. Loads nothing.
LazyGrayView ToLazyGrayView(const LazyColorView& color_view, int pyramid_level);

}  // namespace relievo
