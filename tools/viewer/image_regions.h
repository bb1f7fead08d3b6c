#pragma once

#include <Eigen/Geometry>
#include <list>
#include <semaphore>
#include <string>

#include "relievo/core/image.h"
#include "relievo/core/image_size.h"
#include "tools/viewer/session.h"

namespace relievo {

// Reads parts of the stored rasters of the images, in bounded memory. Thread-safe.
class ImageRegionReader {
 public:
  static constexpr int kMaxRegionSidePx = 4096;

  explicit ImageRegionReader(const ViewerSession& session) : session_(session) {}

  // Returns a JPEG file of `region`, as defined in relievo/io/jpeg_region.h. Throws unless the
  // image has `expected_size`, since marks in a resized copy would be wrong.
  std::string EncodeRegion(const std::string& image_name, ImageSize expected_size,
                           int pyramid_level, const Eigen::AlignedBox2i& region);

 private:
  struct DecodedImage {
    Path path;
    ColorImage pixels;
  };

  // For the formats that cannot be decoded in part.
  ColorImage CropDecodedImage(const Path& path, ImageSize size, int pyramid_level,
                              const Eigen::AlignedBox2i& region);

  const ViewerSession& session_;
  std::counting_semaphore<> decoder_slots_{3};
  // The most recently used first. Guarded by `LockLargeAllocation`.
  std::list<DecodedImage> decoded_images_;
};

}  // namespace relievo
