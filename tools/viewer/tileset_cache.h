#pragma once

#include <optional>

#include "relievo/io/file.h"
#include "relievo/pipeline/tileset.h"

namespace relievo {

// Stores tilesets by the content of their source: in the output directory's cache or, if that is
// not writable, in a temporary directory that lasts as long as this object. Not thread-safe.
class TilesetCache {
 public:
  explicit TilesetCache(Path output_directory) : output_directory_(std::move(output_directory)) {}
  TilesetCache(const TilesetCache&) = delete;
  TilesetCache& operator=(const TilesetCache&) = delete;
  ~TilesetCache();

  // Returns the directory of the tileset of the file `source`. Writes it if there is none, and then
  // removes the earlier ones of that `content`.
  Path FindOrWriteTileset(TilesetContent content, const Path& source, Progress& progress);

 private:
  Path GetTemporaryDirectory();

  Path output_directory_;
  std::optional<Path> temporary_directory_;
};

}  // namespace relievo
