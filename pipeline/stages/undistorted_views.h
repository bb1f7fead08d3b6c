#pragma once

#include <vector>

#include "pipeline/input/input_image.h"
#include "relievo/core/pinhole_view.h"
#include "relievo/core/view_source.h"

namespace relievo {

// A registered image, or a part of a wide one, undistorted at its matching resolution.
struct UndistortedView {
  bool has_mask() const { return image.IsMasked() || pinhole.is_partial(); }
  // Unlike `entry_key`, it differs between the views of an image.
  CacheKey GetColorKey() const {
    return pinhole.is_partial() ? CacheKey(entry_key).Add(pinhole.part_index) : entry_key;
  }

  InputImage image;
  PinholeView pinhole;
  View view;
  ImageSize full_size;         // Of a partial view, at the resolution of the original image.
  CacheKey decoded_image_key;  // Of the pixels before undistortion; independent of the camera.
  CacheKey entry_key;  // The entry has the colors and, if any, the mask of each view of the image.
  // Whether the plane sweep runs at half the matching resolution, and is then refined at full
  // resolution.
  bool is_swept_at_half_resolution = false;
};

// The geometry and the original images of views. A subclass stores their pixels and depth maps.
class UndistortedViews : public ImageSource {
 public:
  explicit UndistortedViews(std::vector<UndistortedView> views);

  std::span<const View> GetViews() const final { return views_; }
  int GetFirstViewIndex(int view_index) const final;
  Camera GetOriginalCamera(int view_index) const final;
  std::optional<ShutterMotion> GetShutterMotion(int view_index) const final;
  ColorImage ReadOriginalImage(int view_index, int width, int height) const final;

  int size() const { return static_cast<int>(views_.size()); }
  const UndistortedView& operator[](int view_index) const { return entries_[view_index]; }
  std::vector<uint32_t> GetImageIds() const;
  // Returns one view per image, along its optical axis; for a full sphere, the most downward view.
  std::vector<View> GetPrincipalViews() const;
  int image_count() const;

 private:
  std::vector<UndistortedView> entries_;
  std::vector<View> views_;
};

}  // namespace relievo
