#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "relievo/core/camera.h"
#include "relievo/core/depth_map.h"
#include "relievo/core/image.h"
#include "relievo/core/rolling_shutter.h"
#include "relievo/core/view.h"

namespace relievo {

// Loads undistorted images and depth maps on demand, so that a stage keeps only the views in use
// in memory. All methods are thread-safe.
class ViewSource {
 public:
  virtual ~ViewSource() = default;

  virtual std::span<const View> GetViews() const = 0;
  virtual ColorImage ReadColorImage(int view_index) const = 0;
  virtual DepthMap ReadDepthMap(int view_index) const = 0;
  virtual Image<float> ReadDepthChannel(int view_index) const {
    return ReadDepthMap(view_index).depth;
  }

  // Returns the index of the first view of the same image. The views of an image are consecutive.
  virtual int GetFirstViewIndex(int view_index) const { return view_index; }

  // Returns the pixel count of the largest view.
  size_t max_pixel_count() const {
    size_t max_count = 0;
    for (const View& view : GetViews())
      max_count = std::max(max_count, size_t{1} * view.camera.width * view.camera.height);
    return max_count;
  }
};

// Also loads masks and the original, distorted images, for texturing and orthomosaics.
class ImageSource : public ViewSource {
 public:
  // Returns a mask of the view's size that is 0 at excluded pixels, or an empty image if the view
  // has no mask.
  virtual Image<uint8_t> ReadMask(int view_index) const = 0;
  // For one of several views of an image, the original is that view at the full resolution.
  virtual Camera GetOriginalCamera(int view_index) const = 0;
  // Returns the motion during the readout of the original image, or nullopt for a global shutter.
  virtual std::optional<ShutterMotion> GetShutterMotion(int /*view_index*/) const { return {}; }
  // Returns the original image resized to `width` x `height`.
  virtual ColorImage ReadOriginalImage(int view_index, int width, int height) const = 0;
};

}  // namespace relievo
