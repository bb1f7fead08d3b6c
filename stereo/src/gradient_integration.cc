#include "stereo/internal/gradient_integration.h"

namespace relievo {

template Image<float> IntegrateGradients(Image<WeightedGradient>);
template Image<float> UpsampleGrid(const Image<float>&, int, int, int);

}  // namespace relievo
