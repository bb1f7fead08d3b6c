#include "geo/raster/protrusions.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "relievo/core/cancellation.h"

namespace relievo {
namespace {

// Returns the maximum over `radius` steps of (`dx`, `dy`) to either side, in logarithmic time.
Image<float> DilateAlongLine(Image<float> heights, int dx, int dy, int radius) {
  ThrowIfCancelled();
  Image<float> dilated(heights.width(), heights.height());
  for (int covered = 0; covered < radius;) {
    const int shift = std::min(covered + 1, radius - covered);
    for (int y = 0; y < heights.height(); ++y) {
      const float *previous_row = &heights.AtClamped(0, y - shift * dy),
                  *next_row = &heights.AtClamped(0, y + shift * dy);
      const int last_x = heights.width() - 1, offset = shift * dx;
      for (int x = 0; x <= last_x; ++x)
        dilated(x, y) = std::max({previous_row[std::clamp(x - offset, 0, last_x)], heights(x, y),
                                  next_row[std::clamp(x + offset, 0, last_x)]});
    }
    std::swap(heights, dilated);
    covered += shift;
  }
  return heights;
}

// `scale` enlarges the octagon without changing its shape, which depends on rounding.
Image<float> OpenByOctagon(Image<float> heights, int radius_cells, int scale = 1) {
  // An octagon is the Minkowski sum of four line segments.
  const int diagonal_radius = (3 * radius_cells + 1) / 10,
            axial_radius = radius_cells - 2 * diagonal_radius;
  for (int pass = 0; pass < 2; ++pass) {  // An erosion is the dilation of the negated heights.
    std::ranges::transform(heights, heights.begin(), std::negate());
    for (const auto& [dx, dy] : {std::pair{1, 0}, {0, 1}, {1, 1}, {-1, 1}})
      heights = DilateAlongLine(std::move(heights), dx, dy,
                                scale * (dx * dy == 0 ? axial_radius : diagonal_radius));
  }
  return heights;
}

// Rounds down rather than up, since a window that is too large removes small stockpiles.
int ConvertRadiusToCells(const Image<float>& heights, double radius_m, double cell_size_m) {
  return static_cast<int>(
      std::min<double>(radius_m / cell_size_m + 0.3, heights.width() + heights.height()));
}

}  // namespace

Image<uint8_t> FindProtrusions(const Image<float>& heights, double cell_size_m,
                               const GroundFilterOptions& options) {
  // A morphological opening lowers a protrusion and a crest alike. Doubling its radius lowers a
  // crest by at least as much again, but a protrusion no further.
  constexpr float kMinProtrusionRatio = 1.5F;  // Of the first lowering to the second.
  // The radius at which a cone of `min_landform_size_m` has that ratio.
  const double radius_m = options.min_landform_size_m / 2 / (1 + 1 / kMinProtrusionRatio);
  const int radius_cells = ConvertRadiusToCells(heights, radius_m, cell_size_m);
  const Image<float> narrow_opening = OpenByOctagon(heights, radius_cells),
                     wide_opening = OpenByOctagon(heights, radius_cells, 2);
  Image<uint8_t> is_protrusion(heights.width(), heights.height());
  for (size_t i = 0; i < heights.size(); ++i) {
    const float min_height_m =
        std::max(static_cast<float>(options.min_object_height_m),
                 kMinProtrusionRatio * (narrow_opening[i] - wide_opening[i]));
    is_protrusion[i] = heights[i] - narrow_opening[i] > min_height_m ? 1 : 0;
  }
  return is_protrusion;
}

Image<uint8_t> FindElevatedCells(const Image<float>& heights, double cell_size_m,
                                 const GroundFilterOptions& options) {
  constexpr double kMaxConvexSlope = 0.15, kMaxToleranceM = 2;
  Image<uint8_t> is_elevated(heights.width(), heights.height(), 0);
  for (const double radius_m : {4, 12, 36}) {
    const Image<float> opening =
        OpenByOctagon(heights, ConvertRadiusToCells(heights, radius_m, cell_size_m));
    const double tolerance_m =
        options.min_object_height_m + std::min(kMaxConvexSlope * radius_m, kMaxToleranceM);
    for (size_t i = 0; i < heights.size(); ++i) {
      if (heights[i] > opening[i] + tolerance_m) is_elevated[i] = 1;
    }
  }
  return is_elevated;
}

}  // namespace relievo
