#pragma once

#include <span>
#include <vector>

#include "relievo/core/stereo_calibration.h"
#include "relievo/stereo/engine.h"
#include "relievo/stereo/rectified_costs.h"

// Prior surfaces for SGM with an orientation prior (SGM-P). Each is a disparity map, non-finite
// where it is undefined.

namespace relievo {

template <typename Backend>
using BasicPriorSurfaces = std::vector<Image<float, Backend>>;
using PriorSurfaces = BasicPriorSurfaces<Cpu>;

// Fits planes to `coarse` and renders them at the next finer level, of size `width` x `height`. The
// first surface holds the locally best plane; if `layer_count` is 2, another holds the second best.
template <typename Backend>
BasicPriorSurfaces<Backend> FitPlaneSurfaces(const BasicLabelMap<Backend>& coarse, int width,
                                             int height, int layer_count);

// A normal determines the gradient of log(disparity + offset), so a normal map integrates to a
// family of surfaces that differ in scale. Returns members of that family that cover `range`.
// `normals` holds (n + 1) * 127.5 with x right, y down and z forward; the sign of n is ignored.
// Black and mid-gray pixels are invalid.
PriorSurfaces IntegrateNormalMap(const ColorImage& normals, const StereoCalibration& calibration,
                                 LabelRange range);

// Downsamples full-resolution `surfaces` of the left image to pyramid `level`, and warps them into
// the right image if `side` is `kRight`.
PriorSurfaces WarpSurfaces(StereoSide side, int level, std::span<const Image<float>> surfaces);

// Sets `surfaces` to NaN in each tile where the slant of `coarse`, the next coarser level, is less
// than 10% of theirs. This limits the error that an incorrect prior causes.
void InvalidateInconsistentSurfaces(const LabelMap& coarse, PriorSurfaces& surfaces);

template <typename Backend>
BasicOrientationPrior<Backend> ToOrientationPrior(const BasicPriorSurfaces<Backend>& surfaces);

}  // namespace relievo
