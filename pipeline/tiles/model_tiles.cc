#include <algorithm>
#include <format>
#include <map>
#include <mutex>
#include <utility>

#include "pipeline/tiles/model_source.h"
#include "pipeline/tiles/tiles.h"
#include "relievo/core/parallel.h"
#include "relievo/fusion/tile_content.h"
#include "relievo/fusion/tile_tree.h"
#include "relievo/io/photo.h"
#include "relievo/io/scratch_file.h"

// The leaves are cut from one source atlas at a time. Each other tile is then computed from its
// children, level by level. Between these steps, the contents are in a temporary file.
namespace relievo {
namespace {

constexpr size_t kLeafTaskBytes = 12 << 20, kSimplificationTaskBytes = 40 << 20;

std::string EncodeTileAtlas(const ColorImage& atlas) {
  constexpr int kTileJpegQuality = 90;
  return EncodeJpeg(atlas, kTileJpegQuality);
}

// The submeshes of each tile, in a temporary file. Thread-safe.
class TileStore {
 public:
  TileStore(const Path& directory, size_t tile_count) : file_(directory), tiles_(tile_count) {}

  // `Read` returns the submeshes by ascending `part_index`.
  void Write(size_t tile_index, size_t part_index, const TexturedModel& model) {
    for (const auto& [mesh, uvs, texture_jpeg] : model) {
      const Extents extents = {file_.Append(mesh.positions), file_.Append(mesh.faces),
                               file_.Append(mesh.colors), file_.Append(uvs),
                               file_.Append(texture_jpeg)};
      const std::scoped_lock lock(mutex_);
      tiles_[tile_index].emplace(part_index, extents);
    }
  }

  // Appends to `model`. The tile must be complete.
  void Read(size_t tile_index, TexturedModel& model) const {
    for (const auto& [part_index, extents] : tiles_[tile_index]) {
      auto& [mesh, uvs, texture_jpeg] = model.emplace_back();
      file_.Read(extents[0], mesh.positions);
      file_.Read(extents[1], mesh.faces);
      file_.Read(extents[2], mesh.colors);
      file_.Read(extents[3], uvs);
      file_.Read(extents[4], texture_jpeg);
    }
  }

 private:
  using Extents = std::array<ScratchFile::Extent, 5>;

  ScratchFile file_;
  std::mutex mutex_;
  std::vector<std::multimap<size_t, Extents>> tiles_;
};

void StoreColoredLeaves(const ModelSource& source, const TileTree& tree, TileStore& store) {
  ParallelFor(static_cast<int>(tree.tiles().size()), [&](int tile_index) {
    const TileTree::Tile& tile = tree.tiles()[tile_index];
    if (tile.child_indices.empty())
      store.Write(tile_index, 0, {{ExtractColoredFaces(source.mesh, tree.GetFaces(tile))}});
  });
}

void StoreTexturedLeaves(const TilesetJob& job, const ModelSource& source, const TileTree& tree,
                         TileStore& store) {
  constexpr size_t kLeafBytesPerAtlas = 4 * kLeafTaskBytes;
  const size_t atlas_bytes = (sizeof(Color) + 1) * std::ranges::max(source.atlas_pixel_counts);
  ParallelForWithMemoryLimit(
      job.memory_budget_bytes - std::min(job.memory_budget_bytes, source.CountResidentBytes()),
      atlas_bytes + kLeafBytesPerAtlas, static_cast<int>(source.atlas_pixel_counts.size()),
      [&](int atlas_index) {
        const ColorImage atlas = DecodeJpeg(source.reader->ReadTextureJpeg(atlas_index), 0);
        const auto store_part = [&](int tile_index) {
          const TileTree::Tile& tile = tree.tiles()[tile_index];
          if (!tile.child_indices.empty()) return;
          const std::span<const uint32_t> leaf_faces = tree.GetFaces(tile);
          const std::span faces(
              std::ranges::lower_bound(leaf_faces, source.atlas_begin_faces[atlas_index]),
              std::ranges::lower_bound(leaf_faces, source.atlas_begin_faces[atlas_index + 1]));
          if (faces.empty()) return;
          store.Write(tile_index, atlas_index,
                      ExtractTexturedFaces(source.mesh, source.uvs, faces, atlas, EncodeTileAtlas));
        };
        ParallelForWithMemoryLimit(kLeafBytesPerAtlas, kLeafTaskBytes,
                                   static_cast<int>(tree.tiles().size()), store_part);
        job.progress.Advance(/*is_cached=*/false);
      });
}

class ModelTileWriter {
 public:
  ModelTileWriter(const TilesetJob& job, const TileTree& tree, TileStore& store)
      : job_(job), tree_(tree), store_(store), results_(tree.tiles().size()) {}

  TilesetNode WriteAllTiles() {
    const std::vector<TileTree::Tile>& tiles = tree_.tiles();
    for (int depth = tiles.back().depth; depth >= 0; --depth) {
      const auto level = std::ranges::equal_range(tiles, depth, {}, &TileTree::Tile::depth);
      ParallelForWithMemoryLimit(job_.memory_budget_bytes, kSimplificationTaskBytes,
                                 static_cast<int>(level.size()), [&](int i) {
                                   const size_t tile_index = level.begin() - tiles.begin() + i;
                                   results_[tile_index] = tiles[tile_index].child_indices.empty()
                                                              ? WriteLeaf(tile_index)
                                                              : WriteParent(tile_index);
                                   job_.progress.Advance(/*is_cached=*/false);
                                 });
    }
    return std::move(results_[0].node);
  }

 private:
  struct Result {
    TilesetNode node;
    double texel_count = 0;
    double surface_error = 0;  // The sum over the simplifications so far.
  };

  TilesetNode WriteContent(size_t tile_index, const TexturedModel& model) const {
    return WriteTileContent(job_, std::format("{}-{}", tree_.tiles()[tile_index].depth, tile_index),
                            model);
  }

  Result WriteLeaf(size_t tile_index) const {
    TexturedModel model;
    store_.Read(tile_index, model);
    return {WriteContent(tile_index, model), tree_.tiles()[tile_index].texel_count};
  }

  Result WriteParent(size_t tile_index) {
    const TileTree::Tile& tile = tree_.tiles()[tile_index];
    Result result;
    TexturedModel submeshes;
    for (const int child_index : tile.child_indices) {
      store_.Read(child_index, submeshes);
      result.texel_count += results_[child_index].texel_count / 4;
      result.surface_error = std::max(result.surface_error, results_[child_index].surface_error);
    }
    std::vector<ColorImage> textures(submeshes.size());
    for (size_t i = 0; i < submeshes.size(); ++i) {
      if (!submeshes[i].texture_jpeg.empty())
        textures[i] = DecodeJpeg(std::exchange(submeshes[i].texture_jpeg, {}), /*pyramid_level=*/1);
    }
    const SimplifiedTile simplified_tile = SimplifyTile(
        submeshes, textures, result.texel_count,
        [&](const std::array<float, 3>& position) { return tree_.IsOnBorder(tile, position); },
        EncodeTileAtlas);
    store_.Write(tile_index, 0, simplified_tile.model);
    result.surface_error += simplified_tile.geometric_error;
    result.node = WriteContent(tile_index, simplified_tile.model);
    double& error = result.node.geometric_error;
    error = std::max<double>(result.surface_error, simplified_tile.texel_size);
    for (const int child_index : tile.child_indices) {
      error = std::max(error, results_[child_index].node.geometric_error);
      result.node.children.push_back(std::move(results_[child_index].node));
    }
    return result;
  }

  const TilesetJob& job_;
  const TileTree& tree_;
  TileStore& store_;
  std::vector<Result> results_;
};

}  // namespace

TilesetNode WriteModelTiles(const TilesetJob& job, std::optional<size_t> memory_limit_bytes) {
  std::optional<ModelSource> source(std::in_place, job.source, job.frame, memory_limit_bytes);
  const TileTree tree(source->mesh, [&](uint32_t face) { return source->ComputeTexelCount(face); });
  job.progress.BeginStage(
      "tiles", static_cast<int>(source->atlas_pixel_counts.size() + tree.tiles().size()));
  TileStore store(job.scratch_directory, tree.tiles().size());
  if (source->reader) {
    StoreTexturedLeaves(job, *source, tree, store);
  } else {
    StoreColoredLeaves(*source, tree, store);
  }
  source.reset();
  TilesetNode root = ModelTileWriter(job, tree, store).WriteAllTiles();
  job.progress.EndStage();
  return root;
}

}  // namespace relievo
