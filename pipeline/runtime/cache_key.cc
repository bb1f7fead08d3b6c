#include "pipeline/runtime/cache_key.h"

#include <xxhash.h>

#include <cmath>
#include <format>

namespace relievo {
namespace {

std::string ComputeHexDigest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return std::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

CacheKey::CacheKey(StageId stage, std::string_view kind, int version) : stage_(stage) {
  Add(RELIEVO_VERSION).Add(kind).Add(version);
}

// Manifests store these digests, so the hash of a sequence of values must never change.
CacheKey& CacheKey::Add(std::string_view bytes) {
  digest_ = ComputeHexDigest(digest_ + ComputeHexDigest(bytes));
  return *this;
}

CacheKey& CacheKey::Add(double value) { return AddValues({&value, 1}); }

CacheKey& CacheKey::AddValues(std::span<const double> values) {
  return Add(std::string_view(reinterpret_cast<const char*>(values.data()), values.size_bytes()));
}

// One step is about 0.005 px at a focal length of 5,000 px. Adding 0 turns -0 into +0.
CacheKey& CacheKey::AddQuantized(double value) { return Add(std::round(value * 0x1p20) + 0.0); }

CacheKey& CacheKey::AddPose(const Pose& pose) {
  return AddValues({pose.rotation.coeffs().data(), 4}).AddValues({pose.translation.data(), 3});
}

CacheKey& CacheKey::AddShutterMotion(const std::optional<ShutterMotion>& motion) {
  if (!motion) return *this;
  return AddValues({motion->rotation_rad.data(), 3}).AddValues({motion->translation.data(), 3});
}

}  // namespace relievo
