#pragma once

#include <memory>
#include <span>
#include <string>

#include "relievo/core/progress.h"
#include "relievo/device/device_type.h"
#include "relievo/mvs/depth.h"
#include "relievo/mvs/lazy_view.h"
#include "relievo/stereo/pair.h"

namespace relievo {

// Runs `MatchPair` and `EstimateDepth` on one device. Thread-safe; full GPU utilization requires
// concurrent calls. Only the CPU backend invokes the `candidate_callback` members of the options.
class StereoBackend {
 public:
  virtual ~StereoBackend() = default;

  virtual std::string GetName() const = 0;
  virtual Disparities MatchPair(const GrayImage& left, const GrayImage& right,
                                const PairOptions& options) = 0;
  // `views[0]` is the reference view; its source views follow, best first.
  virtual DepthMap EstimateDepth(std::span<const LazyGrayView> views,
                                 InverseDepthRange inverse_depth_range,
                                 const DepthOptions& options) = 0;
};

// Logs the selected device, and the reason for a fallback, to `progress`, which must outlive the
// backend. Throws if `device_type` is `kCuda` and no GPU is usable.
std::unique_ptr<StereoBackend> CreateStereoBackend(DeviceType device_type, Progress& progress);

}  // namespace relievo
