#include "device/cuda/scalar_highway.h"
// scalar_highway.h must precede the `-inl.h` headers.
#include "device/cuda/engine.h"
#include "device/cuda/packed_forest.h"
#include "device/cuda/pixel_cost_scanner.h"
#include "stereo/internal/ranking-inl.h"

namespace relievo::gpu {
namespace {

constexpr int kRowsPerBlock = 4;

// The pixel that the calling thread processes. A warp processes one pixel row of a tile.
struct ThreadPixel {
  __device__ ThreadPixel(const StripVolumes& volumes, const LabelMapView& output)
      : x(GetBlockColumn() * kTileSize + GetLaneIndex()),
        y(volumes.strip.begin_row * kTileSize + GetBlockRow() * kRowsPerBlock + GetWarpIndex()),
        is_inside_image(output.label.Contains(x, y)),
        tile(volumes.GetTile(GetBlockColumn(), y / kTileSize)),
        labels(volumes.GetLabels(GetBlockColumn(), y / kTileSize)),
        matching_costs(volumes.GetCosts(tile, GetLaneIndex(), y % kTileSize)) {}

  __device__ void WriteResult(const LabelMapView& output, float label, float second_best_label,
                              uint8_t confidence) const {
    if (!is_inside_image) return;
    output.label(x, y) = label;
    output.second_best_label(x, y) = second_best_label;
    output.confidence(x, y) = confidence;
  }

  template <typename CostDeltas>
  __device__ float ComputeSubpixelLabel(int label_index, CostDeltas deltas) const {
    return RefineSubpixel({labels[label_index]}, {deltas.lower}, {deltas.upper}).raw;
  }

  int x, y;
  bool is_inside_image;
  TileDescriptor tile;
  const int* labels;
  const uint8_t* matching_costs;
};

template <int kVolumeCount, typename CostDeltas>
__device__ void StoreUniquenessMargin(const PixelCostScanner<kVolumeCount>& scanner,
                                      CostDeltas deltas, uint8_t* output) {
  StoreWords(ComputeUniquenessMargin(SplatWord(scanner.min_sum()),
                                     SplatWord(scanner.FindSecondMinSum(deltas)), kVolumeCount),
             output);
}

// Selects the label that minimizes the sum of `kVolumeCount` path costs or, if `kVolumeCount` is 1,
// the matching cost.
template <int kVolumeCount>
struct MinimumCostKernel {
  static constexpr int kThreadCount = kRowsPerBlock * kWarpSize;

  StripVolumes volumes;
  LabelMapView output;

  __device__ void operator()() const {
    const ThreadPixel pixel(volumes, output);
    if (!pixel.is_inside_image || pixel.tile.label_count == 0)
      return pixel.WriteResult(output, NAN, NAN, 0);
    PixelCostScanner<kVolumeCount> scanner(
        pixel.matching_costs + (kVolumeCount == 1 ? 0 : volumes.GetPathOffset(0)),
        volumes.volume_bytes, 0, pixel.tile.label_count);
    scanner.FindMinima(nullptr);
    const auto deltas = scanner.ComputeCostDeltas(scanner.best_index(), scanner.min_sum());
    const float label = pixel.ComputeSubpixelLabel(scanner.best_index(), deltas);
    uint8_t margin = 0;
    StoreUniquenessMargin(scanner, deltas, &margin);
    pixel.WriteResult(output, label, label, margin);
  }
};

// Selects the candidate label to which the forest gives the highest score.
struct ForestKernel {
  static constexpr int kThreadCount = kRowsPerBlock * kWarpSize;
  using PathScanner = PixelCostScanner<kPathCount>;

  StripVolumes volumes;
  LabelMapView output;
  ConstLabelMapView coarse, right_view;
  ImageSpan<const uint8_t> guide;
  std::array<float, 3> epipole;
  PackedForest forest;
  const ConfidenceTable* confidence_table;

  __device__ void operator()() const {
    __shared__ Candidates row_candidates[kRowsPerBlock];
    Candidates& candidates = row_candidates[GetWarpIndex()];
    const int lane = GetLaneIndex();
    const ThreadPixel pixel(volumes, output);
    if (pixel.y >= output.label.height || pixel.tile.label_count == 0)
      return pixel.WriteResult(output, NAN, NAN, 0);
    const int epipole_octant =
        ComputeEpipoleOctant(epipole, pixel.x - lane, pixel.y / kTileSize * kTileSize);

    PathScanner scanner(pixel.matching_costs + volumes.GetPathOffset(0), volumes.volume_bytes,
                        epipole_octant, pixel.tile.label_count);
    uint32_t min_keys[kPathCount];
    for (uint32_t& key : min_keys) key = ~0U;
    scanner.FindMinima(min_keys);
    Bytes path_minima[kPathCount];
#pragma unroll
    for (int path = 0; path < kPathCount; ++path) {
      const uint32_t key = ReduceMinU16x2(min_keys[path]);
      candidates.proposal_indices[path][lane] = static_cast<uint8_t>(key);
      path_minima[path] = SplatByte(static_cast<int>(key >> 24));
    }
    PathScanner::CostDeltas deltas =
        scanner.ComputeCostDeltas(scanner.best_index(), scanner.min_sum());
    candidates.label_indices[0][lane] = static_cast<uint8_t>(scanner.best_index());
    StoreUniquenessMargin(scanner, deltas, &candidates.features[kSgmMargin][lane]);
    StoreBytes(ComputeMeanOf8(path_minima), &candidates.features[kMeanPathMinimum][lane]);
    candidates.features[kMinMatchingCost][lane] = FindMinMatchingCost(pixel);
    SelectAlternativeCandidates(lane, candidates);
    ComputeImageFeatures(guide.At(pixel.x, pixel.y), guide.stride, epipole_octant, lane,
                         candidates);
    ComputeCoarseFeatures(pixel, candidates);

    const Words min_score = SplatWord(INT16_MIN), sgm_index = SplatWord(scanner.best_index());
    TopTwoCandidates top_two{min_score, sgm_index, min_score, sgm_index};
#pragma unroll 1
    for (int rank = 0; rank < kCandidateCount; ++rank) {
      const int label_index = candidates.label_indices[rank][lane];
      if (__ballot_sync(kFullWarpMask, label_index != kInvalidLabelIndex) == 0) break;
      if (label_index != kInvalidLabelIndex)
        ComputeCandidateFeatures(pixel, scanner, path_minima, rank, label_index, candidates);
      __syncwarp();
      top_two.AddCandidate(SplatWord(forest.ComputeScore(candidates.features.data())),
                           SplatWord(label_index));
      __syncwarp();
    }
    const int best_index = top_two.best_index.raw;
    if (best_index != scanner.best_index())
      deltas = scanner.ComputeCostDeltas(best_index, scanner.SumCosts(best_index));
    const float label = pixel.ComputeSubpixelLabel(best_index, deltas);
    const bool has_second_best = top_two.second_score.raw > kSecondBestScoreThreshold;
    pixel.WriteResult(
        output, label,
        has_second_best ? static_cast<float>(pixel.labels[top_two.second_index.raw]) : label,
        (*confidence_table)(top_two.best_score.raw));
  }

  __device__ static uint8_t FindMinMatchingCost(const ThreadPixel& pixel) {
    uint32_t min_costs = ~0U;
    for (int first_index = 0; first_index < pixel.tile.label_count; first_index += 16) {
      const auto costs = WordVector<4>::Load(pixel.matching_costs + first_index);
      for (const uint32_t word : costs.words) {
        min_costs =
            __vimin3_u16x2(min_costs, U16x4::FromBytes(word).even, U16x4::FromBytes(word).odd);
      }
    }
    return static_cast<uint8_t>(ReduceMinU16x2(min_costs));
  }

  __device__ void ComputeCoarseFeatures(const ThreadPixel& pixel, Candidates& candidates) const {
    int label_index = kInvalidLabelIndex;
    uint8_t confidence = 0;
    if (!coarse.empty() && pixel.is_inside_image) {
      const int first_label = pixel.labels[0];
      const int upscaled_label =
          first_label + UpscaleCoarseLabel(coarse.label(pixel.x / 2, pixel.y / 2), first_label);
      label_index = min(FindLowerBound(pixel.labels, pixel.tile.label_count, upscaled_label),
                        kInvalidLabelIndex - 1);
      confidence = coarse.confidence(pixel.x / 2, pixel.y / 2);
    }
    candidates.coarse_index[GetLaneIndex()] = static_cast<uint8_t>(label_index);
    candidates.features[kCoarseConfidence][GetLaneIndex()] = confidence;
  }

  __device__ void ComputeCandidateFeatures(const ThreadPixel& pixel, const PathScanner& scanner,
                                           const Bytes* path_minima, int rank, int label_index,
                                           Candidates& candidates) const {
    Bytes path_excesses[kPathCount];
#pragma unroll
    for (int path = 0; path < kPathCount; ++path)
      path_excesses[path] = LoadBytes(scanner[path] + label_index) - path_minima[path];
    ComputeCostFeatures(LoadBytes(pixel.matching_costs + label_index), path_excesses, rank,
                        GetLaneIndex(), candidates);
    uint8_t offset = 128, confidence = 0;
    if (!right_view.empty() && pixel.is_inside_image) {
      ComputeRightViewFeatures(right_view, pixel.x, pixel.y, pixel.labels[label_index], offset,
                               confidence);
    }
    candidates.features[kOffsetFromRightView][GetLaneIndex()] = offset;
    candidates.features[kRightViewConfidence][GetLaneIndex()] = confidence;
  }
};

}  // namespace
}  // namespace relievo::gpu

namespace relievo {

void SelectLabels(const GpuCostSource& cost_source, const StripVolumes& volumes,
                  const EngineOptions& options, const BasicMatchingPriors<Gpu>& priors,
                  BasicLabelMap<Gpu>& label_map) {
  using namespace gpu;
  const LabelMapView output(&label_map);
  const auto launch = [&](const auto& kernel) {
    LaunchKernel(kernel, volumes.column_count,
                 (volumes.strip.end_row - volumes.strip.begin_row) * kTileSize / kRowsPerBlock);
  };
  if (options.method == MatchingMethod::kForest) {
    launch(
        ForestKernel{volumes, output, ConstLabelMapView(priors.coarse),
                     ConstLabelMapView(priors.right_view), cost_source.GetGuideImage().pixels(),
                     cost_source.GetEpipole(), PackedForest(*options.forest),
                     static_cast<const ConfidenceTable*>(Stream::GetCurrent().GetOrUploadConstant(
                         &ConfidenceTable::GetInstance(), sizeof(ConfidenceTable)))});
  } else if (options.method == MatchingMethod::kBlock) {
    launch(MinimumCostKernel<1>{volumes, output});
  } else if (options.path_count == 4) {
    launch(MinimumCostKernel<4>{volumes, output});
  } else {
    launch(MinimumCostKernel<8>{volumes, output});
  }
}

}  // namespace relievo
