#include "relievo/stereo/engine.h"

#include <tbb/task_arena.h>

#include <atomic>
#include <cmath>
#include <cstring>
#include <optional>

#include "relievo/core/parallel.h"
#include "stereo/src/aggregation.h"
#include "stereo/src/graph_cut.h"
#include "stereo/src/label_selection.h"

// Storing 8 full path cost volumes would make the engine memory-bound. Instead, the vertical and
// diagonal paths are aggregated twice: first to store a checkpoint at the border of each slab (row
// of tiles), then from those checkpoints, in parallel over the slabs, into buffers that stay in the
// CPU cache until the labels are selected.

namespace relievo {
namespace {

// Per-thread buffers for one slab.
struct SlabWorkspace {
  explicit SlabWorkspace(const AggregationParameters& parameters) : scratch(parameters) {}

  AggregationScratch scratch;
  std::array<AlignedBuffer, 8> path_costs;  // Indexed by octant.
};

struct Slab {
  SlabLayout layout;
  AlignedBuffer matching_costs;
  std::array<AlignedBuffer, 8> checkpoints;  // Indexed by octant.
};

class LevelMatcher {
 public:
  LevelMatcher(const CostSource& cost_source, const TileSearchRanges& search_ranges,
               const EngineOptions& options, const MatchingPriors& priors)
      : cost_source_(cost_source),
        options_(options),
        priors_(priors),
        parameters_(cost_source, search_ranges,
                    priors.penalties ? *priors.penalties : MakePenaltyTable(options.penalties),
                    priors.orientation),
        strips_(SplitIntoStrips(search_ranges.row_count, search_ranges.column_count,
                                options.max_cell_count, [&](int tile_index) {
                                  return static_cast<int>(search_ranges.labels[tile_index].size());
                                })) {
    for (int row = 0; row < search_ranges.row_count; ++row)
      slabs_.push_back({SlabLayout(search_ranges, row)});
    for (int octant = 0; octant < 8 && options.method != MatchingMethod::kBlock;
         octant += 8 / options.path_count) {
      if (GetPathDirection(octant).dy != 0) vertical_octants_.push_back(octant);
    }
    size_t workspace_bytes = 0;
    for (const Slab& slab : slabs_) {
      workspace_bytes = std::max(workspace_bytes, 9 * slab.layout.size_bytes());
    }
    workspace_bytes += size_t{2} * parameters_.padded_width * parameters_.label_count;
    const size_t max_workspace_count = std::max<size_t>(2, kWorkspaceBudgetBytes / workspace_bytes);
    workspaces_.resize(
        std::min<size_t>(max_workspace_count, tbb::this_task_arena::max_concurrency()));
  }

  LabelMap Run() {
    const int width = cost_source_.GetGuideImage().width();
    const int height = cost_source_.GetGuideImage().height();
    LabelMap label_map{{width, height, NAN}, {width, height, 0}, {width, height, NAN}};
    for (const TileStrip strip : strips_) {
      first_path_row_ = strip.first_path_row;
      last_path_row_ = strip.last_path_row;
      for (int row = 0; row < first_path_row_; ++row) {
        slabs_[row].matching_costs = {};
        slabs_[row].checkpoints = {};
      }

      ParallelFor(last_path_row_ - first_path_row_ + 1,
                  [&](int i) { ComputeMatchingCosts(slabs_[first_path_row_ + i]); });
      ParallelForWithWorkspace(static_cast<int>(vertical_octants_.size()),
                               [&](int i, SlabWorkspace& workspace) {
                                 ComputeCheckpoints(vertical_octants_[i], workspace.scratch);
                               });
      MatchStrip(strip, nullptr, label_map);
      if (options_.method == MatchingMethod::kGraphCut) ApplyGraphCut(strip, label_map);
    }
    return label_map;
  }

 private:
  static constexpr size_t kWorkspaceBudgetBytes = size_t{256} << 20;  // Total for all threads.

  void ParallelForWithWorkspace(int task_count,
                                const std::function<void(int, SlabWorkspace&)>& body) {
    std::atomic<int> next_index = 0;
    ParallelFor(std::min(task_count, static_cast<int>(workspaces_.size())), [&](int worker_index) {
      std::optional<SlabWorkspace>& workspace = workspaces_[worker_index];
      for (int i = 0; (i = next_index++) < task_count;) {
        body(i, workspace ? *workspace : workspace.emplace(parameters_));
      }
    });
  }

  void ComputeMatchingCosts(Slab& slab) const {
    if (slab.matching_costs.data() != nullptr) return;  // Computed for the previous strip.
    const SlabLayout& layout = slab.layout;
    uint8_t* costs = slab.matching_costs.Reserve(layout.size_bytes());
    for (const SlabLayout::Tile& tile : layout.tiles) {
      cost_source_.ComputeCosts(tile.x, layout.y, tile.labels,
                                {costs + tile.offset, layout.row_stride});
      // Outside the image every label costs 0, so that paths restart at the image border.
      const int valid_width = cost_source_.GetGuideImage().width() - tile.x;
      for (int y = 0; valid_width < kTileSize && y < kTileSize; ++y) {
        uint8_t* slice = costs + y * layout.row_stride + tile.offset;
        for (int i = 0; i < tile.label_count(); ++i, slice += kTileSize) {
          std::memset(slice + valid_width, 0, kTileSize - valid_width);
        }
      }
    }
    for (int y = cost_source_.GetGuideImage().height() - layout.y; y < kTileSize; ++y) {
      std::memset(costs + y * layout.row_stride, 0, layout.row_stride);
    }
  }

  // Returns the state in which the path along `octant` enters slab `row`.
  PathCheckpoint GetEntryCheckpoint(int octant, int row) const {
    const int previous_row = row - GetPathDirection(octant).dy;
    if (previous_row < first_path_row_ || previous_row > last_path_row_) return {};
    return {&slabs_[previous_row].layout, slabs_[previous_row].checkpoints[octant].data()};
  }

  void ComputeCheckpoints(int octant, AggregationScratch& scratch) {
    for (int i = 0; i < last_path_row_ - first_path_row_; ++i) {
      const int row = GetPathDirection(octant).dy > 0 ? first_path_row_ + i : last_path_row_ - i;
      Slab& slab = slabs_[row];
      AggregateVerticalPath(parameters_, GetPathDirection(octant), slab.layout,
                            slab.matching_costs.data(), GetEntryCheckpoint(octant, row), scratch,
                            slab.checkpoints[octant].Reserve(slab.layout.row_stride), 0);
    }
  }

  void MatchStrip(const TileStrip& strip, const Image<int>* fixed_labels, LabelMap& label_map) {
    ParallelForWithWorkspace(strip.end_row - strip.begin_row, [&](int i, SlabWorkspace& workspace) {
      MatchSlab(strip.begin_row + i, fixed_labels, workspace, label_map);
    });
  }

  // Replaces the SGM labels of `strip`. The path costs are aggregated again for the subpixel fit.
  void ApplyGraphCut(const TileStrip& strip, LabelMap& label_map) {
    if (!mrf_) mrf_ = CreateGridMrf(parameters_, label_map.label.width(), label_map.label.height());
    std::vector<SlabCosts> slab_costs;
    for (int row = strip.begin_row; row < strip.end_row; ++row)
      slab_costs.push_back({&slabs_[row].layout, slabs_[row].matching_costs.data()});
    MinimizeMrfEnergy(parameters_, slab_costs, label_map.label, *mrf_);
    MatchStrip(strip, &mrf_->labels, label_map);
  }

  // Aggregates all paths through slab `row` and selects its labels.
  void MatchSlab(int row, const Image<int>* fixed_labels, SlabWorkspace& workspace,
                 LabelMap& label_map) {
    const SlabLayout& layout = slabs_[row].layout;
    SlabVolumes volumes{slabs_[row].matching_costs.data()};
    const auto allocate_path_volume = [&](int octant) {
      uint8_t* path_costs = workspace.path_costs[octant].Reserve(layout.size_bytes());
      volumes.path_costs[octant] = path_costs;
      return path_costs;
    };
    for (const int octant : vertical_octants_) {
      AggregateVerticalPath(parameters_, GetPathDirection(octant), layout, volumes.matching_costs,
                            GetEntryCheckpoint(octant, row), workspace.scratch,
                            allocate_path_volume(octant), layout.row_stride);
    }
    if (options_.method != MatchingMethod::kBlock) {
      AggregateHorizontalPaths(parameters_, layout, volumes.matching_costs, workspace.scratch,
                               allocate_path_volume(0), allocate_path_volume(4));
    }
    SelectLabels(cost_source_, layout, volumes, options_, priors_, fixed_labels, label_map);
  }

  const CostSource& cost_source_;
  const EngineOptions& options_;
  const MatchingPriors& priors_;
  AggregationParameters parameters_;
  std::vector<TileStrip> strips_;
  std::vector<std::optional<SlabWorkspace>> workspaces_;
  std::vector<Slab> slabs_;
  std::vector<int> vertical_octants_;  // The vertical and diagonal path directions.
  std::optional<GridMrf> mrf_;         // For `MatchingMethod::kGraphCut`.
  // The slabs of the current strip, including its overlap.
  int first_path_row_ = 0;
  int last_path_row_ = 0;
};

}  // namespace

LabelMap MatchLevel(const CostSource& cost_source, const TileSearchRanges& search_ranges,
                    const EngineOptions& options, const MatchingPriors& priors) {
  CheckEngineOptions(options);
  return LevelMatcher(cost_source, search_ranges, options, priors).Run();
}

int FindLevelForLabelCount(LabelRange range, int max_label_count) {
  int level = 0;
  while (range.ScaleToLevel(level).count() > max_label_count) ++level;
  return level;
}

TileSearchRanges SelectSearchRanges(const CostSource& cost_source, LabelRange range,
                                    const LabelMap* coarse, int min_confidence) {
  const int width = cost_source.GetGuideImage().width();
  const int height = cost_source.GetGuideImage().height();
  return coarse ? ComputeSearchRanges(*coarse, width, height, range, min_confidence)
                : MakeFullSearchRanges(width, height, range);
}

}  // namespace relievo
