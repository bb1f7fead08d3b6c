#include "relievo/mvs/sweep.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mvs/src/sweep.cc"
#include <hwy/foreach_target.h>

#include "mvs/internal/warp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

void ProjectTile(const KernelPixelTransfer& transfer, int left, int top,
                 ImageSpan<const float> surface, TileWarper::Projections& projections) {
  for (int y = 0; y < kPaddedTileSize; ++y) {
    for (int unclamped_x = 0; unclamped_x < kPaddedTileSize; unclamped_x += kFloatLanes) {
      // The last vector of a row overlaps the previous one.
      const int x = std::min(unclamped_x, kPaddedTileSize - kFloatLanes);
      const Floats inverse_depth = LoadFloats(surface.At(left + x, top + y));
      const Floats3 point = ProjectToSource(transfer, GetColumnIndices(left + x),
                                            Splat(static_cast<float>(top + y)), inverse_depth);
      StoreFloats(point.x, &projections.coordinates[0][y * kPaddedTileSize + x]);
      StoreFloats(point.y, &projections.coordinates[1][y * kPaddedTileSize + x]);
      StoreFloats(point.z, &projections.coordinates[2][y * kPaddedTileSize + x]);
    }
  }
}

// Uses two loops, each short enough for out-of-order execution to overlap many iterations.
void SampleProjectedTile(const TileWarper::Projections& projections,
                         ImageSpan<const int32_t> source_quads, float inverse_depth_offset,
                         float* HWY_RESTRICT warped) {
  constexpr int kPixelCount = kPaddedTileSize * kPaddedTileSize;
  static_assert(kPixelCount % kFloatLanes == 0);
  const Floats3 translation = ScaleVector(Splat3(projections.epipole), Splat(inverse_depth_offset));
  const int width = source_quads.width;
  const int height = source_quads.height;
  alignas(64) int32_t quad_indices[kPixelCount];
  alignas(64) float fractions_x[kPixelCount];
  for (int i = 0; i < kPixelCount; i += kFloatLanes) {
    const QuadCoordinates sample({LoadFloats(&projections.coordinates[0][i]) + translation.x,
                                  LoadFloats(&projections.coordinates[1][i]) + translation.y,
                                  LoadFloats(&projections.coordinates[2][i]) + translation.z},
                                 width, height);
    hn::Store(sample.index, kI, quad_indices + i);
    StoreFloats(sample.fraction_x, fractions_x + i);
    StoreFloats(sample.fraction_y, warped + i);  // `warped` serves as scratch space.
  }
  const int32_t* quads = source_quads.data;
  for (int i = 0; i < kPixelCount; i += kFloatLanes) {
    const Ints quad = GatherLanes(kI, quads, hn::Load(kI, quad_indices + i));
    StoreFloats(InterpolateQuad(quad, LoadFloats(fractions_x + i), LoadFloats(warped + i)),
                warped + i);
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(ProjectTile);
HWY_EXPORT(SampleProjectedTile);

TileWarper::TileWarper(const SourceImageRef& source, int left, int top,
                       ImageSpan<const float> surface)
    : source_quads_(source.quads) {
  projections_.epipole = source.transfer.epipole;
  HWY_DYNAMIC_DISPATCH(ProjectTile)(source.transfer, left - kWindowRadius, top - kWindowRadius,
                                    surface, projections_);
}

PaddedTile TileWarper::WarpTile(float inverse_depth_offset) {
  HWY_DYNAMIC_DISPATCH(SampleProjectedTile)(projections_, source_quads_, inverse_depth_offset,
                                            warped_.data());
  return {warped_.data(), kPaddedTileSize};
}

void SweepCosts::ComputeCosts(int x, int y, std::span<const int> labels, TileCosts costs) const {
  const TileCorrelator correlator(GetPaddedTile(reference_.gray.pixels(), x, y));
  TileWarper warper(source_.ToRef(), x, y, surface_.pixels());
  for (size_t i = 0; i < labels.size(); ++i) {
    correlator.ComputeCosts(
        warper.WarpTile(static_cast<float>(labels[i]) * source_.inverse_depth_step),
        costs.GetSlice(i));
  }
}

int SweepCosts::GetEpipoleOctant(int x, int y) const {
  return ComputeEpipoleOctant(source_.transfer.ComputeReverseEpipole(), x, y);
}

}  // namespace relievo
#endif
