#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "relievo/core/depth_map.h"
#include "relievo/mvs/lazy_view.h"
#include "relievo/mvs/view_selection.h"

namespace relievo {

// The resolution of one depth map. A cache key must include both members.
struct DepthResolution {
  // The depth map belongs to `DownsampleView(reference, pyramid_level)`.
  int pyramid_level = 0;
  // Searches at half the resolution of the depth map, and only refines at its full resolution.
  bool should_search_half_resolution = false;
};

// Estimates the depth map of a reference view from its source views. All methods are thread-safe.
class DepthEstimator {
 public:
  virtual ~DepthEstimator() = default;

  // Returns the name, version, options, weights and device class, for use in a cache key: results
  // of estimators with equal identities are interchangeable. Does not initialize a device.
  virtual std::string GetIdentity() const = 0;

  // Returns the peak host memory of one `EstimateDepth` call on views of `pixel_count` pixels
  // each. Does not initialize a device.
  virtual size_t EstimateMemoryBytes(size_t pixel_count) const = 0;

  // `views[0]` is the reference view; its source views follow, best first.
  virtual DepthMap EstimateDepth(std::span<const LazyColorView> views,
                                 InverseDepthRange inverse_depth_range,
                                 DepthResolution resolution) const = 0;
};

}  // namespace relievo
