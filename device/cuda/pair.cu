#include "device/cuda/launch.h"
#include "device/cuda/pair.h"
#include "device/cuda/rectified_costs.h"
#include "stereo/internal/pair_matcher.h"
#include "stereo/internal/plane_prior.h"

namespace relievo {

BasicDisparities<Gpu> MatchPair(const Image<float, Gpu>& left, const Image<float, Gpu>& right,
                                const PairOptions& options) {
  return PairMatcher<Gpu>(left, right, options).Run();
}

}  // namespace relievo
