#pragma once

#include <vector>

#include "pipeline/runtime/cache.h"
#include "pipeline/stages/undistorted_views.h"

namespace relievo {

// Reads the images and depth maps of views from the cache.
class CachedViews final : public UndistortedViews {
 public:
  CachedViews(const Cache& cache, std::vector<UndistortedView> views);

  // Returns the same views, with the depth maps in the entries `depth_keys`.
  CachedViews CopyWithDepthMaps(std::vector<CacheKey> depth_keys) const;

  ColorImage ReadColorImage(int view_index) const override;
  DepthMap ReadDepthMap(int view_index) const override;
  Image<float> ReadDepthChannel(int view_index) const override;
  Image<uint8_t> ReadMask(int view_index) const override;

  // Depends only on the poses of the views relative to each other.
  const CacheKey& GetDepthKey(int view_index) const { return depth_keys_.at(view_index); }
  // Identifies the depth map together with its pose in the world frame.
  CacheKey GetDepthAndPoseKey(int view_index) const;
  // Combines `GetDepthAndPoseKey` of all views.
  CacheKey GetCombinedKey() const;

 private:
  // Returns a reader that is positioned at the colors of the view.
  BinaryReader OpenColorEntry(int view_index) const;

  const Cache* cache_;
  std::vector<CacheKey> depth_keys_;
};

void WriteDepthMapFile(const Path& path, const DepthMap& depth_map);
DepthMap ReadDepthMapFile(const Path& path);

}  // namespace relievo
