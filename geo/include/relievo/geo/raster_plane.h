#pragma once

#include <Eigen/Core>
#include <array>
#include <span>

#include "relievo/core/image.h"
#include "relievo/core/map_grid.h"
#include "relievo/core/view.h"
#include "relievo/geo/map_frame.h"
#include "relievo/geo/output_frame.h"

// The plane onto which rasters are projected, and the conversion of rasters to CRS coordinates.

namespace relievo {

// Returns whether `views` are nadir or oblique enough for a top-down map: at least 40% of them are
// pitched more than 27 degrees below the horizon. The world frame must have z up.
bool IsNadirOrOblique(std::span<const View> views);

// Returns the frame of an orthophoto on an arbitrary plane. `plane_points` holds three points in
// the output coordinates of `output_frame`: the origin, a point on the x axis, and a point with
// positive y. The x axis is reversed if the image would be mirrored as seen from most `views`.
MapFrame ComputeOrthophotoFrame(const std::array<double, 9>& plane_points,
                                const OutputFrame& output_frame, std::span<const View> views);

// Convert from the map space of `frame` to the coordinates of its CRS.
MapGrid ConvertGridToCrs(const MapFrame& frame, const MapGrid& grid);
Image<float> ConvertHeightsToCrs(const MapFrame& frame, Image<float> heights);

}  // namespace relievo
