#include "tools/viewer/tileset_cache.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "pipeline/runtime/cache_index.h"
#include "pipeline/runtime/file_digests.h"
#include "pipeline/runtime/output_directory.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

// Increment it whenever `WriteLocalTileset` changes its output.
constexpr int kViewerTilesetVersion = 1;
constexpr size_t kViewerTilesetMemoryBytes = 200'000'000;

Path CreateUniqueDirectory(const Path& prefix) {
  std::string path = prefix.string() + "XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    throw Error("cannot create a directory in {}: {}", prefix.parent_path().string(),
                std::generic_category().message(errno));
  }
  return path;
}

// A run would refuse a directory that has a cache but no manifest.
bool PrepareCacheDirectory(const Path& directory, const Path& output_directory) {
  if (!exists(output_directory / kManifestName) || !IsWithin(directory, output_directory))
    return false;
  std::error_code read_only;
  create_directories(directory, read_only);
  return access(directory.c_str(), W_OK) == 0;
}

bool HasTileset(const Path& directory) { return exists(directory / "tileset.json"); }

}  // namespace

TilesetCache::~TilesetCache() {
  std::error_code ignored;
  if (temporary_directory_) remove_all(*temporary_directory_, ignored);
}

Path TilesetCache::GetTemporaryDirectory() {
  if (!temporary_directory_)
    temporary_directory_ =
        CreateUniqueDirectory(std::filesystem::temp_directory_path() / "relievo-view-");
  return *temporary_directory_;
}

Path TilesetCache::FindOrWriteTileset(TilesetContent content, const Path& source,
                                      Progress& progress) {
  const char* name = content == TilesetContent::kCloud ? "viewer-cloud" : "viewer-model";
  const Path cache_directory = output_directory_ / kCacheName / name;
  const bool is_cache_writable = PrepareCacheDirectory(cache_directory, output_directory_);

  const std::string source_status = HashFileStatus(source).digest();
  FileDigestCache digests(cache_directory);
  CacheKey key = CacheKey().Add(kViewerTilesetVersion).Add(digests.GetDigest(source));
  if (const Path record = output_directory_ / kRunRecordName; exists(record))
    key.Add(HashFileContent(record));  // It has the frame.
  if (is_cache_writable && IsWithin(cache_directory / "digests", cache_directory)) digests.Save();
  if (Path path = cache_directory / key.digest();
      IsWithin(path, output_directory_) && HasTileset(path))
    return path;

  const Path parent = is_cache_writable ? cache_directory : GetTemporaryDirectory() / name;
  Path destination = parent / key.digest();
  if (!is_cache_writable && HasTileset(destination)) return destination;
  create_directories(parent);
  // Its stem is the digest, so that pruning also removes what a killed process has left.
  const Path staging_directory = CreateUniqueDirectory(Path(destination).concat("."));
  try {
    WriteLocalTileset(output_directory_, content, staging_directory, kViewerTilesetMemoryBytes,
                      progress);
    if (HashFileStatus(source).digest() != source_status)
      throw Error("{} changed while it was read; reload the page", source.string());
    permissions(staging_directory, status(parent).permissions());
    remove_all(destination);
    rename(staging_directory, destination);
  } catch (...) {
    std::error_code ignored;
    remove_all(staging_directory, ignored);
    throw;
  }
  RemoveCacheEntries(parent, [&](const std::string& digest) { return digest != key.digest(); });
  return destination;
}

}  // namespace relievo
