#pragma once

#include <array>

#include "device/cuda/gpu.h"
#include "device/cuda/volume.h"
#include "stereo/internal/search_range_sampler.h"

// GPU overloads of the functions in relievo/stereo/engine.h, relievo/stereo/median_filter.h and
// stereo/internal/occlusion.h. Their results are identical to the CPU's.

namespace relievo {

inline constexpr int kMaxGpuPriorSurfaces = 12;
inline constexpr int kMaxGpuLabelCount = 1 << 16;

// The GPU counterpart of `CostSource`.
class GpuCostSource {
 public:
  virtual ~GpuCostSource() = default;

  virtual const PaddedImage<uint8_t, Gpu>& GetGuideImage() const = 0;
  // Writes the matching costs of every tile in `volumes`. No tile exceeds `max_label_count` labels.
  virtual void ComputeCosts(const StripVolumes& volumes, int max_label_count) const = 0;
  // Returns the epipole in the reference image, in homogeneous pixel coordinates.
  virtual std::array<float, 3> GetEpipole() const = 0;
};

// The GPU counterpart of `TileSearchRanges`. The offsets in `tiles` reserve `max_label_count`
// labels for every tile. Every gap in a tile's labels is at least 2 labels wide.
struct GpuSearchRanges {
  Image<TileDescriptor, Gpu> tiles;
  Image<int, Gpu> labels;  // One row per tile.
  int max_label_count;
};

GpuSearchRanges SelectSearchRanges(const GpuCostSource& cost_source, LabelRange range,
                                   const BasicLabelMap<Gpu>* coarse, int min_confidence);

BasicLabelMap<Gpu> MatchLevel(const GpuCostSource& cost_source,
                              const GpuSearchRanges& search_ranges, const EngineOptions& options,
                              const BasicMatchingPriors<Gpu>& priors = {});

void ApplyWeightedMedianFilter(const PaddedImage<uint8_t, Gpu>& guide,
                               BasicLabelMap<Gpu>& label_map);

void FillOcclusions(float fallback_disparity, BasicLabelMap<Gpu>& label_map);

// Implements `SelectSearchRanges` for a tile grid. `sampler.range` must already be validated.
GpuSearchRanges LaunchSearchRangeKernel(int column_count, int row_count,
                                        const SearchRangeSampler& sampler);

// The steps of `MatchLevel` that follow the cost computation, for one strip.
void AggregatePaths(const GpuCostSource& cost_source, const StripVolumes& volumes,
                    const EngineOptions& options, const BasicMatchingPriors<Gpu>& priors);
void SelectLabels(const GpuCostSource& cost_source, const StripVolumes& volumes,
                  const EngineOptions& options, const BasicMatchingPriors<Gpu>& priors,
                  BasicLabelMap<Gpu>& label_map);

}  // namespace relievo
