#include "geo/raster/ortho_layers.h"

#include <utility>

#include "geo/raster/coverage.h"
#include "relievo/core/inplace_vector.h"

namespace relievo {
namespace {

// Assigns the cells of a `DsmWindow` to views, creating their layers on demand.
class OrthoLayerBuilder {
 public:
  OrthoLayerBuilder(const MapSource& source, const MapPlan& plan, const DsmWindow& window)
      : source_(source), plan_(plan), window_(window) {
    const int scale = plan.cells_per_coarse_cell;
    const Eigen::AlignedBox2i tile_box = window.tile_box.translated(window.box.min());
    const Eigen::AlignedBox2i coarse_box =
        ExpandBox({tile_box.min() / scale, tile_box.max() / scale}, 1)
            .intersection(plan.coarse_grid.GetCellBounds());
    for (int y = coarse_box.min().y(); y < coarse_box.max().y(); ++y) {
      for (int x = coarse_box.min().x(); x < coarse_box.max().x(); ++x) {
        const Eigen::Vector2i first_cell = scale * Eigen::Vector2i(x, y) - window.box.min();
        const Eigen::AlignedBox2i neighborhood(first_cell.array() - scale,
                                               first_cell.array() + 2 * scale);
        query_boxes_[plan.selected_views[GetCoarseIndex(x, y)]].extend(neighborhood);
        for (const ViewCandidate& candidate : plan.view_graph.candidates[GetCoarseIndex(x, y)])
          query_boxes_[candidate.view_index].extend(neighborhood);
      }
    }
  }

  // Blends bilinearly between the selected views of the 4 nearest coarse cells, excluding those in
  // which cell (`x`, `y`) is occluded.
  void AddCell(int x, int y) {
    const Eigen::Array2f coarse_position =
        ((window_.box.min() + Eigen::Vector2i(x, y)).cast<float>().array() + 0.5F) /
        plan_.cells_per_coarse_cell;
    const int coarse_index = GetCoarseIndex(static_cast<int>(coarse_position.x()),
                                            static_cast<int>(coarse_position.y()));
    if (plan_.selected_views[coarse_index] < 0) return;
    const Eigen::Array2i top_left = (coarse_position + 0.5F).cast<int>() - 1;
    const Eigen::Array2f fraction = coarse_position - 0.5F - top_left.cast<float>();
    InplaceVector<BlendTerm, 4> terms;
    for (int i = 0; i < 4; ++i) {
      const int neighbor_index = GetCoarseIndex(top_left.x() + i % 2, top_left.y() + i / 2);
      const int view_index = plan_.selected_views[neighbor_index];
      if (view_index < 0) continue;
      const float weight = (i % 2 == 1 ? fraction.x() : 1 - fraction.x()) *
                           (i / 2 == 1 ? fraction.y() : 1 - fraction.y());
      int term_index = 0;
      while (term_index < terms.count && terms[term_index].view_index != view_index) ++term_index;
      if (term_index == terms.count) terms.Add({view_index, IsVisible(view_index, x, y)});
      terms.items[term_index].weight += weight;
      terms.items[term_index].weighted_offset_sum += weight * plan_.color_offsets[neighbor_index];
    }
    float weight_sum = 0;
    for (const BlendTerm& term : terms) weight_sum += term.is_visible ? term.weight : 0;
    if (weight_sum == 0) return AddOccludedCell(x, y, coarse_index);
    for (const BlendTerm& term : terms) {
      if (term.is_visible && term.weight > 0)
        AddSample(term.view_index, x, y, term.weight / weight_sum,
                  term.weighted_offset_sum / term.weight);
    }
  }

  void AddFallbackCell(const Eigen::Vector2i& cell, int candidate_rank) {
    const Eigen::Vector2i coarse_cell = (window_.box.min() + cell) / plan_.cells_per_coarse_cell;
    const int coarse_index = GetCoarseIndex(coarse_cell.x(), coarse_cell.y());
    const int view_index = plan_.view_graph.candidates[coarse_index][candidate_rank].view_index;
    if (view_index >= 0 && IsVisible(view_index, cell.x(), cell.y()))
      AddSample(view_index, cell.x(), cell.y(), 1, ColorVector::Zero());
  }

  // Returns the layers that have samples. The builder must not be used afterward.
  OrthoLayers ReleaseLayers() {
    std::erase_if(layers_, [](const auto& entry) { return entry.second.samples.empty(); });
    return {std::move(layers_), std::move(occluded_cells_)};
  }

 private:
  // Smaller occlusion depths are attributed to surface roughness.
  static constexpr float kOcclusionThresholdCells = 5;
  static constexpr float kMaxToleratedDepthCells = 12;

  struct BlendTerm {
    int view_index = -1;
    bool is_visible = false;
    float weight = 0;
    ColorVector weighted_offset_sum = ColorVector::Zero();
  };

  // Returns the linear index of coarse cell (`x`, `y`), clamped to the grid.
  int GetCoarseIndex(int x, int y) const {
    return static_cast<int>(&plan_.max_heights.AtClamped(x, y) - plan_.max_heights.begin());
  }

  OrthoLayer& GetOrCreateLayer(int view_index) {
    if (view_index == cached_view_index_) return *cached_layer_;
    cached_view_index_ = view_index;
    const Eigen::AlignedBox2i query_box =
        query_boxes_.at(view_index).intersection(window_.tile_box);
    cached_layer_ =
        &layers_.try_emplace(view_index, source_, view_index, window_, query_box).first->second;
    return *cached_layer_;
  }

  bool IsVisible(int view_index, int x, int y) {
    return GetOrCreateLayer(view_index).ComputeOcclusionDepth(x, y) < kOcclusionThresholdCells;
  }

  void AddSample(int view_index, int x, int y, float weight, const ColorVector& color_offset) {
    OrthoSample sample{static_cast<int16_t>(x), static_cast<int16_t>(y), weight};
    Eigen::Array<int8_t, 4, 1>::Map(sample.color_offset.data()) =
        ((color_offset.min(127).max(-127) + 128.5F).cast<int>() - 128).cast<int8_t>();
    GetOrCreateLayer(view_index).samples.push_back(sample);
  }

  // Uses the best candidate view in which the cell is visible. A shallow occlusion is tolerated.
  void AddOccludedCell(int x, int y, int coarse_index) {
    int best_view_index = -1;
    float min_depth = INFINITY;
    for (const ViewCandidate& candidate : plan_.view_graph.candidates[coarse_index]) {
      // Adjacent occluders are ignored: a dilated roof would occlude the base of its wall in every
      // view.
      const float depth = GetOrCreateLayer(candidate.view_index)
                              .ComputeOcclusionDepth(x, y, OrthoLayer::kMaxIgnoredRadiusCells);
      if (depth < min_depth - kOcclusionThresholdCells) {
        best_view_index = candidate.view_index;
        min_depth = depth;
      }
      if (min_depth < kOcclusionThresholdCells) break;
    }
    if (best_view_index < 0) return;
    if (min_depth > kMaxToleratedDepthCells) return occluded_cells_.push_back({x, y});
    const bool is_selected_view = best_view_index == plan_.selected_views[coarse_index];
    AddSample(best_view_index, x, y, 1,
              is_selected_view ? plan_.color_offsets[coarse_index] : ColorVector::Zero());
  }

  const MapSource& source_;
  const MapPlan& plan_;
  const DsmWindow& window_;
  std::map<int, Eigen::AlignedBox2i> query_boxes_;  // The cells that each view may be assigned.
  std::map<int, OrthoLayer> layers_;
  std::vector<Eigen::Vector2i> occluded_cells_;
  int cached_view_index_ = -1;
  OrthoLayer* cached_layer_ = nullptr;
};

}  // namespace

OrthoLayers BuildOrthoLayers(const MapSource& source, const MapPlan& plan,
                             const DsmWindow& window) {
  const Image<uint8_t> is_covered = RasterizeCoverage(plan, window.box);
  OrthoLayerBuilder builder(source, plan, window);
  for (int y = window.tile_box.min().y(); y < window.tile_box.max().y(); ++y) {
    for (int x = window.tile_box.min().x(); x < window.tile_box.max().x(); ++x) {
      if (is_covered(x, y) != 0) builder.AddCell(x, y);
    }
  }
  return builder.ReleaseLayers();
}

std::map<int, OrthoLayer> BuildFallbackLayers(const MapSource& source, const MapPlan& plan,
                                              const DsmWindow& window,
                                              std::span<const Eigen::Vector2i> cells,
                                              int candidate_rank) {
  OrthoLayerBuilder builder(source, plan, window);
  for (const Eigen::Vector2i& cell : cells) builder.AddFallbackCell(cell, candidate_rank);
  return builder.ReleaseLayers().by_view_index;
}

}  // namespace relievo
