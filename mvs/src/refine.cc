#include <algorithm>

#include "mvs/internal/kernel_args.h"
#include "relievo/mvs/sweep.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mvs/src/refine.cc"
#include <hwy/foreach_target.h>

#include "mvs/internal/refine-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

void RefineTile(const RefineKernelArgs& args, int left, int top) {
  using Scores = TileCorrelator::Scores;
  const TileCorrelator correlator(GetPaddedTile(args.gray, left, top));
  alignas(64) Scores slope{}, curvature{}, max_ncc{}, ncc_minus, ncc_center, ncc_plus;
  const auto load_parabola = [&](int i) HWY_ATTR {
    return NccParabola{LoadFloats(&slope[i]), LoadFloats(&curvature[i]), LoadFloats(&max_ncc[i])};
  };
  for (const SourceImageRef& source : args.sources) {
    const float delta = kFiniteDifferencePx * source.inverse_depth_step;
    TileWarper warper(source, left, top, args.surface);
    correlator.ComputeCorrelations(warper.WarpTile(-delta), ncc_minus);
    correlator.ComputeCorrelations(warper.WarpTile(0), ncc_center);
    correlator.ComputeCorrelations(warper.WarpTile(delta), ncc_plus);
    const Floats deltas_per_unit = Splat(args.max_update / delta);
    for (int i = 0; i < kTileSize * kTileSize; i += kFloatLanes) {
      NccParabola parabola = load_parabola(i);
      parabola.AddSource(LoadFloats(&ncc_minus[i]), LoadFloats(&ncc_center[i]),
                         LoadFloats(&ncc_plus[i]), deltas_per_unit);
      StoreFloats(parabola.slope, &slope[i]);
      StoreFloats(parabola.curvature, &curvature[i]);
      StoreFloats(parabola.max_ncc, &max_ncc[i]);
    }
  }
  for (int y = 0; y < std::min(kTileSize, args.output.height - top); ++y) {
    for (int x = 0; x < std::min(kTileSize, args.output.width - left); x += kFloatLanes) {
      load_parabola(y * kTileSize + x).StoreNewtonStep(args, left + x, top + y);
    }
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(RefineTile);

void RunKernel(Cpu /*backend*/, const RefineKernelArgs& args) {
  ParallelFor(CountTiles(args.output.height), [&](int tile_row) {
    for (int x = 0; x < args.output.width; x += kTileSize) {
      HWY_DYNAMIC_DISPATCH(RefineTile)(args, x, tile_row * kTileSize);
    }
  });
}

}  // namespace relievo
#endif
