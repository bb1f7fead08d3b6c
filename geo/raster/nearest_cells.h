#pragma once

#include "relievo/core/image.h"

namespace relievo {

struct GridCell {
  int x, y;
};

// Returns, for each cell, the nearest cell that is not NaN. At least one height must be valid.
Image<GridCell> FindNearestValidCells(const Image<float>& heights);

}  // namespace relievo
