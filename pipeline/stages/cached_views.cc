#include "pipeline/stages/cached_views.h"

namespace relievo {

CachedViews::CachedViews(const Cache& cache, std::vector<UndistortedView> views)
    : UndistortedViews(std::move(views)), cache_(&cache) {}

CachedViews CachedViews::CopyWithDepthMaps(std::vector<CacheKey> depth_keys) const {
  CachedViews views = *this;
  views.depth_keys_ = std::move(depth_keys);
  return views;
}

BinaryReader CachedViews::OpenColorEntry(int view_index) const {
  BinaryReader reader(cache_->GetPath((*this)[view_index].entry_key));
  for (int i = GetFirstViewIndex(view_index); i < view_index; ++i) {
    reader.SkipImage<Color>();
    reader.SkipImage<uint8_t>();
  }
  return reader;
}

ColorImage CachedViews::ReadColorImage(int view_index) const {
  return OpenColorEntry(view_index).ReadImage<Color>();
}

Image<uint8_t> CachedViews::ReadMask(int view_index) const {
  if (!(*this)[view_index].has_mask()) return {};
  BinaryReader reader = OpenColorEntry(view_index);
  reader.SkipImage<Color>();
  return reader.ReadImage<uint8_t>();
}

DepthMap CachedViews::ReadDepthMap(int view_index) const {
  return ReadDepthMapFile(cache_->GetPath(GetDepthKey(view_index)));
}

Image<float> CachedViews::ReadDepthChannel(int view_index) const {
  return BinaryReader(cache_->GetPath(GetDepthKey(view_index))).ReadImage<float>();
}

CacheKey CachedViews::GetDepthAndPoseKey(int view_index) const {
  return CacheKey()
      .Add(GetDepthKey(view_index))
      .AddPose(GetViews()[view_index].cam_from_world)
      .AddShutterMotion(GetShutterMotion(view_index));
}

CacheKey CachedViews::GetCombinedKey() const {
  CacheKey key;
  for (int view_index = 0; view_index < size(); ++view_index)
    key.Add(GetDepthAndPoseKey(view_index));
  return key;
}

void WriteDepthMapFile(const Path& path, const DepthMap& depth_map) {
  WriteFile(path, [&](std::ostream& stream) {
    const auto write_level = [&](const DepthMap& level) {
      WriteImage(stream, level.depth);
      WriteImage(stream, level.confidence);
      WriteImage(stream, level.normals);
      WriteImage(stream, level.view_count);
      WriteImage(stream, level.stddev);
      WriteImage(stream, level.is_redundant);
    };
    write_level(depth_map);
    WriteValue(stream, static_cast<uint8_t>(depth_map.coarser_levels.size()));
    std::ranges::for_each(depth_map.coarser_levels, write_level);
  });
}

DepthMap ReadDepthMapFile(const Path& path) {
  BinaryReader reader(path);
  const auto read_level = [&] {
    return DepthMap{reader.ReadImage<float>(),        reader.ReadImage<uint8_t>(),
                    reader.ReadImage<PackedNormal>(), reader.ReadImage<uint8_t>(),
                    reader.ReadImage<uint16_t>(),     reader.ReadImage<uint8_t>()};
  };
  DepthMap depth_map = read_level();
  depth_map.coarser_levels.resize(reader.Read<uint8_t>());
  std::ranges::generate(depth_map.coarser_levels, read_level);
  return depth_map;
}

}  // namespace relievo
