#include "relievo/fusion/valid_region.h"

namespace relievo {

ValidImageRegion::ValidImageRegion(const ImageSource& source, int view_index)
    : image_size_px_(source.GetViews()[view_index].camera.width,
                     source.GetViews()[view_index].camera.height) {
  const Image<uint8_t> mask = source.ReadMask(view_index);
  if (mask.empty()) return;
  masked_pixel_integral_ = {mask.width() + 1, mask.height() + 1, 0};
  for (int y = 0; y < mask.height(); ++y) {
    for (int x = 0, row_sum = 0; x < mask.width(); ++x) {
      row_sum += mask(x, y) == 0 ? 1 : 0;
      masked_pixel_integral_(x + 1, y + 1) = masked_pixel_integral_(x + 1, y) + row_sum;
    }
  }
}

bool ValidImageRegion::ContainsBox(const Eigen::AlignedBox2f& box_px, float margin_px) const {
  if (!((box_px.min().array() >= 0).all() && (box_px.max().array() < image_size_px_).all()))
    return false;
  if (masked_pixel_integral_.empty()) return true;
  const Eigen::Array2i begin = (box_px.min().array() - margin_px).max(0).cast<int>();
  const Eigen::Array2i end = (box_px.max().array() + margin_px + 1).min(image_size_px_).cast<int>();
  return masked_pixel_integral_(end.x(), end.y()) - masked_pixel_integral_(begin.x(), end.y()) ==
         masked_pixel_integral_(end.x(), begin.y()) - masked_pixel_integral_(begin.x(), begin.y());
}

}  // namespace relievo
