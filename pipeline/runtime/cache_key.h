#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "pipeline/runtime/stage_id.h"
#include "relievo/core/pose.h"
#include "relievo/core/rolling_shutter.h"
#include "relievo/pipeline/options.h"

namespace relievo {

// A hash of everything that a result depends on.
class CacheKey {
 public:
  // A plain hash, which can be added to other keys but names no cache entry.
  CacheKey() = default;
  // Names an entry of `stage`. `kind` distinguishes the types of entry within the stage. Increment
  // `version` whenever the algorithm or the format of that kind changes.
  CacheKey(StageId stage, std::string_view kind, int version);

  CacheKey& Add(std::string_view bytes);
  CacheKey& Add(double value);
  CacheKey& Add(const CacheKey& input) { return Add(input.digest_); }
  CacheKey& AddValues(std::span<const double> values);
  // Rounds to 2^-20, so that the rounding errors of a change of world frame do not alter the key.
  CacheKey& AddQuantized(double value);
  CacheKey& AddPose(const Pose& pose);
  // Adds nothing for a global shutter.
  CacheKey& AddShutterMotion(const std::optional<ShutterMotion>& motion);

  // Adds every option that `DescribeOptions` lists.
  template <typename Options>
  CacheKey& AddOptions(Options options) {
    for (const OptionDescription& option : DescribeOptions(options))
      Add(option.name).Add(option.format());
    return *this;
  }

  StageId stage() const { return stage_; }
  // 32 hexadecimal digits, or empty if nothing was added.
  const std::string& digest() const { return digest_; }

 private:
  StageId stage_{};
  std::string digest_;
};

}  // namespace relievo
