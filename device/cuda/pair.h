#pragma once

#include "device/cuda/gpu.h"
#include "relievo/stereo/pair.h"

namespace relievo {

// The GPU overload of `MatchPair`. `left` and `right` must have the same size.
BasicDisparities<Gpu> MatchPair(const Image<float, Gpu>& left, const Image<float, Gpu>& right,
                                const PairOptions& options);

}  // namespace relievo
